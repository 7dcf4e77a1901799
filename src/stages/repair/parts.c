#include "stages/repair/parts.h"

enum {
    DROP_STATS_BYTES = 56, // with as much room left, a stop would have written that record
    MIB = 1 << 20,
    LONGEST_USUAL_RECORD = 120,
};

void parts_init(struct parts *parts, struct heap *heap)
{
    parts->heap = heap;
    parts->current.cpu = SOME_CPU;
    parts_end(parts);
}

// All that precedes CPU 0's first record is in its ring.
static size_t last_possible_start(const struct ring_part *part)
{
    return part->cpu == 0 && part->starts[BOUNDARY_AFTER_TIMED] == 0 ? BOUNDARY_AFTER_TIMED
                                                                     : BOUNDARY_AT_TIMED;
}

// A ring's size is a power of two. Returns that, if the part could not have taken one more record.
static uint64_t ring_filled_by(const struct ring_part *part)
{
    if (part->end_offset == 0)
        return 0;
    for (size_t start = 0; start <= last_possible_start(part); start++) {
        // A header is in no other CPU's ring.
        if (part->cpu != 0 && part->cpu != SOME_CPU && part->starts[start] < part->header_end)
            continue;
        for (size_t end = BOUNDARIES; end-- > 0;) {
            const uint64_t size = part->ends[end] - part->starts[start];
            uint64_t ring = SMALLEST_RING;
            while (ring < size)
                ring *= 2;
            if (ring - size < DROP_STATS_BYTES)
                return ring;
        }
    }
    return 0;
}

static void close_part(struct parts *parts)
{
    struct ring_part *part = &parts->current;
    const bool has_opening = parts->first_opening >= part->ends[BOUNDARY_AFTER_TIMED];
    part->ends[BOUNDARY_AT_FIRST_OPENING] = has_opening ? parts->first_opening : parts->position;
    part->ends[BOUNDARY_AT_LAST_OPENING] = has_opening ? parts->last_opening : parts->position;
    part->ends[BOUNDARY_AT_TIMED] = parts->position;
}

// A ring that never names its CPU runs together with the part before it, unless the time falls.
// Returns whether the records after the last evidence of the CPU are such a ring, and a full one.
static bool rest_fills_ring(const struct parts *parts, struct ring_part *rest)
{
    const struct cpu_evidence *evidence = &parts->cpu_evidence;
    *rest = parts->current;
    if (parts->is_interleaved || rest->cpu == SOME_CPU || evidence->other_thread_at == 0 ||
        ring_filled_by(rest) != 0)
        return false;
    rest->cpu = SOME_CPU;
    rest->is_split_by_size = true;
    for (size_t start = 0; start < BOUNDARIES; start++)
        rest->starts[start] =
            start == BOUNDARY_AT_TIMED ? evidence->other_thread_at : evidence->position;
    return ring_filled_by(rest) != 0;
}

void parts_start_next(struct parts *parts, uint64_t ticks)
{
    struct ring_part *part = &parts->current;
    struct ring_part rest;
    uint64_t end = part->ends[BOUNDARY_AFTER_TIMED];
    close_part(parts);
    if (rest_fills_ring(parts, &rest)) {
        *(struct ring_part *)list_add_new(&parts->unnamed, parts->heap, sizeof rest) = rest;
        end = parts->cpu_evidence.position;
    }
    parts->largest = max_u64(parts->largest, end - part->starts[last_possible_start(part)]);
    if (part->cpu != SOME_CPU)
        parts->last_of_cpu[part->cpu] = *part;
    else if (ring_filled_by(part) != 0)
        *(struct ring_part *)list_add_new(&parts->unnamed, parts->heap, sizeof *part) = *part;
    memcpy(part->starts, part->ends, sizeof part->starts);
    part->header_end = parts->header_end;
    part->first_ticks = part->last_ticks = ticks;
    part->cpu = SOME_CPU;
    part->is_split_by_size = false;
}

static bool is_full_at(struct ring_part part, uint64_t position)
{
    for (size_t end = 0; end < BOUNDARIES; end++)
        part.ends[end] = position;
    return ring_filled_by(&part) != 0;
}

void parts_start_next_cpu(struct parts *parts, uint64_t ticks)
{
    struct ring_part *part = &parts->current;
    struct ring_part rest;
    close_part(parts);
    const bool has_next = ticks != UINT64_MAX;
    const bool owns_rest =
        ring_filled_by(part) != 0 && !(has_next && is_full_at(*part, parts->cpu_evidence.position));
    if (part->ends[BOUNDARY_AFTER_TIMED] > parts->cpu_evidence.position && !owns_rest &&
        !rest_fills_ring(parts, &rest)) {
        parts->cpu_evidence.other_thread_at = 0;
        part->ends[BOUNDARY_AFTER_TIMED] = parts->cpu_evidence.position;
        part->end_offset = parts->cpu_evidence.offset;
        part->last_ticks = parts->cpu_evidence.ticks;
    }
    parts_start_next(parts, ticks);
}

void parts_start_earlier(struct parts *parts, uint64_t ticks)
{
    const bool has_other_thread =
        parts->current.cpu != SOME_CPU && parts->cpu_evidence.other_thread_at != 0;
    (has_other_thread ? parts_start_next_cpu : parts_start_next)(parts, ticks);
}

void parts_start_named(struct parts *parts, size_t size, uint64_t ticks)
{
    close_part(parts);
    if (parts->is_interleaved || ring_filled_by(&parts->current) == 0 ||
        is_full_at(parts->current, parts->position + size))
        return;
    parts->current.is_split_by_size = true;
    parts_start_next(parts, ticks);
}

// Leaves a sentinel: the next timed record starts a new part.
void parts_end(struct parts *parts)
{
    parts_start_next(parts, UINT64_MAX);
    parts->current.ends[BOUNDARY_AFTER_TIMED] = parts->position;
    parts->current.end_offset = 0;
}

void parts_finish(struct parts *parts)
{
    if (parts->current.cpu != SOME_CPU && parts->current.end_offset != 0)
        parts_start_next_cpu(parts, UINT64_MAX);
    else
        parts_start_next(parts, UINT64_MAX);
}

// A start writes the magic record into the first ring, and the list of names into the caller's.
void parts_add_untimed(struct parts *parts, const struct fxt_record *record)
{
    if (record->kind == FXT_KIND_MAGIC || parts_is_list_of_names(record)) {
        if (parts->first_opening < parts->current.ends[BOUNDARY_AFTER_TIMED])
            parts->first_opening = parts->position;
        parts->last_opening = parts->position;
    }
    parts->position += record->size;
    if (record->kind == FXT_KIND_MAGIC)
        parts->header_end = parts->position;
}

void parts_find_full_rings(const struct parts *parts, uint64_t last_ticks, struct losses *losses)
{
    const bool has_drops = losses->has_kind[LOSS_OF_DROPS];
    for (size_t i = 0; i < REPAIR_MAX_CPUS + parts->unnamed.count; i++) {
        const struct ring_part *part = i < REPAIR_MAX_CPUS
                                           ? &parts->last_of_cpu[i]
                                           : parts->unnamed.items[i - REPAIR_MAX_CPUS];
        // No part is larger than a ring, unless those of two reads of a stream ran together.
        const uint64_t ring = ring_filled_by(part);
        if (ring == 0 || (ring < parts->largest && !has_drops) ||
            (part->is_split_by_size && parts->is_interleaved))
            continue;
        losses_add(losses, (struct repair_loss){{part->last_ticks, ORDER_NEVER},
                                                part->end_offset,
                                                LOSS_OF_FULL_RING,
                                                .cpu = part->cpu});
    }
    // Until 2025 all CPUs shared one buffer, of a whole number of MiB.
    if (!losses->has_kind[LOSS_OF_FULL_RING] && !has_drops &&
        parts->position > LONGEST_USUAL_RECORD &&
        (0 - parts->position) % MIB < LONGEST_USUAL_RECORD)
        losses_add(losses, (struct repair_loss){{last_ticks, ORDER_NEVER},
                                                parts->position,
                                                LOSS_OF_FULL_RING,
                                                .cpu = ALL_CPUS});
}

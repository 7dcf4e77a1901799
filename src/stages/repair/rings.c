#include "stages/repair/rings.h"

#include "base/format.h"
#include "base/hints.h"
#include "base/list.h"
#include "fxt/names.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

enum {
    SMALLEST_RING = 4096,
    DROP_STATS_BYTES = 56, // with as much room left, a stop would have written that record
    MIB = 1 << 20,
    LONGEST_USUAL_RECORD = 120,
    PAUSE_BUDGET = 1 << 20,
};

struct sighting {
    uint64_t tid; // 0 for none
    uint64_t ticks;
};

// Records in a row whose times of writing rise, and that name at most one CPU.
struct ring_part {
    uint64_t size;
    uint64_t end_offset;
    uint64_t first_ticks;
    uint64_t last_ticks;
    uint16_t cpu;
    struct sighting thread; // the last that logged, since a record last named the CPU
};

struct ring {
    struct ring_part last_part;
    struct fxt_koids idle;
    uint64_t anchor;   // the time of the last switch or drop; a note of the next thread goes there
    uint64_t incoming; // of that switch
    struct sighting thread; // the last that has logged since
    bool follows_switch;
    bool is_used;
};

// A start after a stop. The pause is the longest silence between these times.
struct restart {
    uint64_t after;
    uint64_t before;
    uint64_t offset;
};

struct rings {
    struct heap *heap;
    struct order *order;
    struct diagnostics *diagnostics;
    struct map by_cpu_thread;
    struct ring_part part;
    uint64_t untimed_bytes; // behind its last timed record
    uint64_t leading_bytes; // the last of those, from where a start's records begin
    uint64_t largest_part;
    uint64_t total_bytes;
    uint64_t first_ticks; // of writing
    uint64_t last_ticks;
    struct list unnamed_parts; // as large as a full ring, with no record that names their CPU
    struct list restarts;
    struct restart *open_restart; // no record of CPU 0 has followed it yet
    struct sorter *near_restarts; // times of writing
    bool has_started;
    uint64_t dropped_records;
    uint64_t first_drop_ticks;
    uint64_t first_drop_offset;
    uint64_t drops;
    uint64_t whole_until; // the first loss of any kind
    struct ring rings[SOME_CPU + 1];
};

struct rings *rings_new(struct scratch *scratch, struct order *order,
                        struct diagnostics *diagnostics)
{
    struct rings *rings = heap_alloc(scratch->heap, 1, sizeof *rings);
    rings->heap = scratch->heap;
    rings->order = order;
    rings->diagnostics = diagnostics;
    rings->part.cpu = SOME_CPU;
    rings->first_ticks = rings->first_drop_ticks = rings->whole_until = UINT64_MAX;
    rings->near_restarts = sorter_new(scratch, sizeof(uint64_t), PAUSE_BUDGET);
    map_init(&rings->by_cpu_thread, scratch->heap);
    return rings;
}

struct switch_side rings_side_of(const struct fxt_record *record, bool is_incoming)
{
    const struct fxt_koids koids = is_incoming ? record->incoming : record->thread;
    if (record->kind == FXT_KIND_LEGACY_SWITCH) {
        const uint8_t priority =
            is_incoming ? record->incoming_priority : record->outgoing_priority;
        return (struct switch_side){priority == 0 && koids.pid == 0 ? 0 : koids.tid, priority,
                                    true};
    }
    const struct fxt_decoded_arg *weight = fxt_switch_weight(record, is_incoming);
    if (weight == NULL)
        return (struct switch_side){koids.tid, 0, false};
    return (struct switch_side){weight->value == FXT_IDLE_WEIGHT ? 0 : koids.tid, weight->value,
                                true};
}

struct fxt_koids rings_idle_thread(const struct rings *rings, uint16_t cpu)
{
    for (size_t i = 0; i < REPAIR_MAX_CPUS; i++) {
        if (rings->rings[(cpu + i) % REPAIR_MAX_CPUS].idle.tid != 0)
            return rings->rings[(cpu + i) % REPAIR_MAX_CPUS].idle;
    }
    return (struct fxt_koids){0, 0};
}

static void add_loss(struct rings *rings, struct order_note loss)
{
    rings->whole_until = min_u64(rings->whole_until, loss.ticks);
    loss.kind = ORDER_LOSS_START;
    order_add_note(rings->order, loss);
    if (order_loss_has_end(loss.loss))
        order_add_note(rings->order,
                       (struct order_note){.kind = ORDER_LOSS_END,
                                           .loss = loss.loss,
                                           .cpu = loss.cpu,
                                           .ticks = max_u64(loss.until, loss.ticks + 1)});
}

// ---- Who runs next ----

// `ticks` is 0 if nothing shows who does.
static void note_next(struct rings *rings, struct ring *ring, struct switch_side next,
                      uint64_t ticks)
{
    order_add_note(rings->order,
                   (struct order_note){.kind = ring->follows_switch ? ORDER_RECORD
                                                                    : ORDER_NEXT_THREAD_AFTER_LOSS,
                                       .cpu = (uint16_t)(ring - rings->rings),
                                       .ticks = max_u64(ring->anchor, rings->order->base),
                                       .until = ticks,
                                       .next = next});
}

static void note_last_to_log(struct rings *rings, struct ring *ring)
{
    note_next(rings, ring, (struct switch_side){.tid = ring->thread.tid}, ring->thread.ticks);
    ring->thread = (struct sighting){0, 0};
}

static void see_switch(struct rings *rings, struct ring *ring, const struct fxt_record *record)
{
    const struct switch_side outgoing = rings_side_of(record, false);
    if (!ring->follows_switch || outgoing.tid != ring->incoming)
        note_next(rings, ring, outgoing, max_u64(record->ticks, 1));
    ring->incoming = rings_side_of(record, true).tid;
    if (outgoing.tid == 0 || ring->incoming == 0)
        ring->idle = outgoing.tid == 0 ? record->thread : record->incoming;
    ring->anchor = record->ticks;
    ring->follows_switch = true;
    ring->thread = (struct sighting){0, 0};
}

static void see_drops(struct rings *rings, uint16_t cpu, const struct fxt_record *record)
{
    const struct fxt_decoded_arg *count = fxt_find_arg(record, FXT_KEY_NUM_RECORDS);
    struct ring *ring = &rings->rings[cpu];
    if (cpu != SOME_CPU)
        note_last_to_log(rings, ring);
    ring->anchor = max_u64(record->extra, record->ticks + 1);
    ring->follows_switch = false;
    add_loss(rings, (struct order_note){.loss = LOSS_OF_DROPS,
                                        .cpu = cpu,
                                        .ticks = record->ticks,
                                        .until = record->extra,
                                        .count = count != NULL ? count->value : 0});
    rings->drops++;
    rings->dropped_records += count != NULL ? (uint32_t)count->value : 0;
    if (record->ticks < rings->first_drop_ticks) {
        rings->first_drop_ticks = record->ticks;
        rings->first_drop_offset = record->offset;
    }
}

// ---- Parts ----

// A ring's size is a power of two. Returns that, if the part could not have taken one more record.
static uint64_t ring_filled_by(uint64_t size)
{
    uint64_t ring = SMALLEST_RING;
    while (ring < size)
        ring *= 2;
    return ring - size < DROP_STATS_BYTES ? ring : 0;
}

static void credit_sighting(struct rings *rings)
{
    struct ring_part *part = &rings->part;
    if (part->cpu != SOME_CPU && part->thread.tid != 0)
        rings->rings[part->cpu].thread = part->thread;
    part->thread = (struct sighting){0, 0};
}

static NEVER_INLINE void end_part(struct rings *rings)
{
    struct ring_part *part = &rings->part;
    credit_sighting(rings);
    part->size += rings->untimed_bytes - rings->leading_bytes;
    rings->largest_part = max_u64(rings->largest_part, part->size);
    if (part->cpu != SOME_CPU)
        rings->rings[part->cpu].last_part = *part;
    else if (ring_filled_by(part->size) != 0)
        *(struct ring_part *)list_add_new(&rings->unnamed_parts, rings->heap, sizeof *part) = *part;
    *part = (struct ring_part){.cpu = SOME_CPU};
    rings->untimed_bytes = rings->leading_bytes;
    rings->open_restart = NULL;
}

// A start writes the magic record into the first ring, and the list of names into the caller's.
void rings_see_untimed(struct rings *rings, const struct fxt_record *record)
{
    const bool is_object = record->kind == FXT_KIND_KERNEL_OBJECT;
    const bool lists_names = is_object && record->type == FXT_OBJECT_PROCESS && record->id == 0;
    if (rings->leading_bytes > 0 || lists_names || record->kind == FXT_KIND_MAGIC)
        rings->leading_bytes += record->size;
    rings->untimed_bytes += record->size;
    rings->total_bytes += record->size;
    uint16_t cpu = 0;
    if (is_object && record->type == FXT_OBJECT_THREAD && fxt_parse_cpu_name(record->name, &cpu) &&
        cpu < REPAIR_MAX_CPUS && fxt_thread_object_koids(record).pid == 0)
        map_put(&rings->by_cpu_thread, record->id, &rings->rings[cpu]);
    if (record->kind != FXT_KIND_MAGIC)
        return;
    const struct restart *last =
        rings->restarts.count > 0 ? rings->restarts.items[rings->restarts.count - 1] : NULL;
    if (rings->has_started && (last == NULL || last->after < rings->last_ticks)) {
        rings->open_restart = list_add_new(&rings->restarts, rings->heap, sizeof(struct restart));
        *rings->open_restart = (struct restart){rings->last_ticks, UINT64_MAX, record->offset};
    }
    rings->has_started = true;
}

static size_t count_restarts_before(const struct rings *rings, uint64_t ticks)
{
    size_t low = 0;
    for (size_t high = rings->restarts.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (((const struct restart *)rings->restarts.items[middle])->after < ticks)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint64_t rings_last_ticks(const struct rings *rings)
{
    return rings->last_ticks;
}

bool rings_pause_between(const struct rings *rings, uint64_t from, uint64_t to)
{
    return count_restarts_before(rings, from) < count_restarts_before(rings, to);
}

// Only CPU 0's records are sure to have been written after the start that they follow.
static NEVER_INLINE void note_time_near_restart(struct rings *rings, uint16_t cpu, uint64_t ticks)
{
    if (rings->open_restart != NULL && cpu == 0) {
        rings->open_restart->before = ticks;
        rings->open_restart = NULL;
    }
    const size_t low = count_restarts_before(rings, ticks);
    if (low > 0 && ticks <= ((const struct restart *)rings->restarts.items[low - 1])->before)
        *(uint64_t *)sorter_add(rings->near_restarts, sizeof ticks) = ticks;
}

// A writer reads the clock before it has its place, so a ring's times can step back a little. That
// is never half of a part that could have filled a ring.
static bool steps_back(const struct ring_part *part, uint64_t ticks, uint64_t ticks_per_second)
{
    if (ticks >= part->last_ticks)
        return false;
    const uint64_t most_step =
        part->size >= SMALLEST_RING / 2 ? (part->last_ticks - part->first_ticks) / 2 : UINT64_MAX;
    return ticks + min_u64(ticks_per_second / 10000, most_step) < part->last_ticks;
}

// The record was written at `ticks`, on `cpu`.
static ALWAYS_INLINE void add_to_part(struct rings *rings, const struct fxt_record *record,
                                      uint64_t ticks, uint16_t cpu)
{
    struct ring_part *part = &rings->part;
    const bool is_earlier = steps_back(part, ticks, record->ticks_per_second);
    const bool changes_cpu = cpu != SOME_CPU && cpu != part->cpu && part->cpu != SOME_CPU;
    // Where two parts run together, the events in between can be of either.
    if (changes_cpu && !is_earlier)
        part->thread = (struct sighting){0, 0};
    if (is_earlier || changes_cpu)
        end_part(rings);
    if (cpu != SOME_CPU) {
        part->cpu = cpu;
        rings->rings[cpu].is_used = true;
        credit_sighting(rings);
    }
    part->first_ticks = part->size == 0 ? ticks : part->first_ticks;
    part->size += rings->untimed_bytes + record->size;
    part->end_offset = record->offset + record->size;
    part->last_ticks = max_u64(part->last_ticks, ticks);
    rings->untimed_bytes = rings->leading_bytes = 0;
    if (rings->restarts.count > 0)
        note_time_near_restart(rings, cpu, ticks);
    rings->first_ticks = min_u64(rings->first_ticks, ticks);
    rings->last_ticks = max_u64(rings->last_ticks, ticks);
    rings->total_bytes += record->size;
}

// A counter can describe another CPU than its own, so only a complete event names one.
static NEVER_INLINE void see_any_event(struct rings *rings, const struct fxt_record *event)
{
    const bool is_complete = event->type == FXT_COMPLETE;
    const uint64_t ticks = is_complete ? event->extra : event->ticks;
    const struct ring *of_thread =
        event->thread.pid == 0 ? map_get(&rings->by_cpu_thread, event->thread.tid) : NULL;
    const uint16_t cpu =
        of_thread != NULL && is_complete ? (uint16_t)(of_thread - rings->rings) : SOME_CPU;
    add_to_part(rings, event, ticks, cpu);
    if (is_complete && fxt_text_is(event->name, FXT_NAME_DROP_STATS) &&
        fxt_text_is(event->category, FXT_CATEGORY_META)) {
        rings->part.end_offset = 0;
        rings->first_ticks = min_u64(rings->first_ticks, event->ticks);
        see_drops(rings, cpu, event);
    } else if (of_thread == NULL) {
        rings->part.thread = (struct sighting){event->thread.tid, ticks};
    }
}

void rings_see_event(struct rings *rings, const struct fxt_record *event)
{
    if (event->type == FXT_COMPLETE || event->thread.pid == 0) {
        see_any_event(rings, event);
        return;
    }
    add_to_part(rings, event, event->ticks, SOME_CPU);
    rings->part.thread = (struct sighting){event->thread.tid, event->ticks};
}

// A wakeup names the CPU that it chose, not the one that wrote it.
void rings_see_scheduling(struct rings *rings, const struct fxt_record *record)
{
    const bool is_switch = record->kind != FXT_KIND_WAKEUP;
    add_to_part(rings, record, record->ticks, is_switch ? record->cpu : SOME_CPU);
    if (is_switch)
        see_switch(rings, &rings->rings[record->cpu], record);
}

// ---- The end ----

static struct formatted time_of(uint64_t ticks, uint64_t ticks_per_second)
{
    assert(ticks_per_second != 0);
    return format_trace_time(viewer_ns(&(struct viewer_clock){0}, ticks, ticks_per_second));
}

// What a message says of the first loss, whatever its kind.
struct ring_advice {
    char text[128];
};

static struct ring_advice advise(const struct rings *rings, uint64_t ticks_per_second)
{
    assert(ticks_per_second != 0);
    const uint64_t ns = viewer_ns(&(struct viewer_clock){0}, rings->whole_until, ticks_per_second);
    struct ring_advice advice;
    snprintf(advice.text, sizeof advice.text,
             "the trace is whole until %s, and --to %s keeps that part", format_trace_time(ns).text,
             format_trace_time(subtract_saturating(ns, 1)).text);
    return advice;
}

// Replaces each restart's two times with those of its pause.
static void find_pauses(struct rings *rings)
{
    const uint64_t *ticks = sorter_next(rings->near_restarts);
    for (size_t i = 0; i < rings->restarts.count; i++) {
        struct restart *restart = rings->restarts.items[i];
        const uint64_t next = i + 1 < rings->restarts.count
                                  ? ((struct restart *)rings->restarts.items[i + 1])->after
                                  : UINT64_MAX;
        uint64_t previous = restart->after;
        for (restart->before = restart->after; ticks != NULL && *ticks <= next;
             ticks = sorter_next(rings->near_restarts)) {
            if (previous != 0 && *ticks - previous > restart->before - restart->after)
                *restart = (struct restart){previous, *ticks, restart->offset};
            previous = *ticks;
        }
        if (restart->before > restart->after)
            add_loss(rings, (struct order_note){.loss = LOSS_OF_PAUSE,
                                                .cpu = ALL_CPUS,
                                                .ticks = restart->after,
                                                .until = restart->before});
    }
}

// Returns the ring that filled first, or NULL, and counts them all.
static const struct ring_part *find_full_rings(struct rings *rings, size_t *count)
{
    const struct ring_part *first = NULL;
    for (size_t i = 0; i < REPAIR_MAX_CPUS + rings->unnamed_parts.count; i++) {
        const struct ring_part *part = i < REPAIR_MAX_CPUS
                                           ? &rings->rings[i].last_part
                                           : rings->unnamed_parts.items[i - REPAIR_MAX_CPUS];
        // In a stream, the parts of two reads can run together.
        const uint64_t ring = part->end_offset != 0 ? ring_filled_by(part->size) : 0;
        if (ring == 0 || (ring < rings->largest_part && rings->drops == 0))
            continue;
        add_loss(rings, (struct order_note){.loss = LOSS_OF_FULL_RING,
                                            .cpu = part->cpu,
                                            .ticks = part->last_ticks});
        first = first == NULL || part->last_ticks < first->last_ticks ? part : first;
        ++*count;
    }
    // Until about 2023 all CPUs shared one buffer, of a whole number of MiB.
    if (first == NULL && rings->drops == 0 &&
        (0 - rings->total_bytes) % MIB < LONGEST_USUAL_RECORD) {
        rings->part = (struct ring_part){
            .cpu = ALL_CPUS, .last_ticks = rings->last_ticks, .end_offset = rings->total_bytes};
        add_loss(rings, (struct order_note){.loss = LOSS_OF_FULL_RING,
                                            .cpu = ALL_CPUS,
                                            .ticks = rings->last_ticks});
        first = &rings->part;
    }
    return first;
}

void rings_finish(struct rings *rings, uint64_t rate, bool ends_in_damage)
{
    if (rings->first_ticks == UINT64_MAX)
        return;
    rings->leading_bytes = 0;
    end_part(rings);
    order_add_note(
        rings->order,
        (struct order_note){.kind = ORDER_LOSS_END, .cpu = ALL_CPUS, .ticks = rings->first_ticks});
    for (size_t cpu = 0; cpu < REPAIR_MAX_CPUS; cpu++) {
        if (rings->rings[cpu].is_used)
            note_last_to_log(rings, &rings->rings[cpu]);
        // What is lost may hold more of any ring.
        if (rings->rings[cpu].is_used && ends_in_damage)
            add_loss(rings,
                     (struct order_note){.loss = LOSS_OF_DAMAGE,
                                         .cpu = (uint16_t)cpu,
                                         .ticks = max_u64(rings->rings[cpu].last_part.last_ticks,
                                                          rings->first_ticks)});
    }
    find_pauses(rings);
    size_t count = 0;
    const struct ring_part *full = find_full_rings(rings, &count);
    const struct ring_advice advice = advise(rings, rate);
    if (full != NULL) {
        char whose[48] = "the trace buffer";
        if (count > 1)
            snprintf(whose, sizeof whose, "the rings of %zu CPUs", count);
        else if (full->cpu != ALL_CPUS)
            snprintf(whose, sizeof whose,
                     full->cpu == SOME_CPU ? "a CPU's ring" : "the ring of CPU %u",
                     (unsigned)full->cpu);
        diagnostics_add(
            rings->diagnostics, DIAG_BUFFER_FULL, full->end_offset,
            "%s filled up, from byte %" PRIu64
            " on, and later events were lost; %s; raise ktrace.bufsize, or trace fewer groups",
            whose, full->end_offset, advice.text);
    }
    for (uint64_t i = 0; i < rings->drops; i++)
        diagnostics_add(
            rings->diagnostics, DIAG_RECORDS_DROPPED, rings->first_drop_offset,
            "the kernel dropped %s records for want of room, as it says first at byte %" PRIu64
            "; %s",
            format_count(rings->dropped_records).text, rings->first_drop_offset, advice.text);
    for (size_t i = 0; i < rings->restarts.count; i++) {
        const struct restart *pause = rings->restarts.items[i];
        if (pause->before > pause->after)
            diagnostics_add(rings->diagnostics, DIAG_PAUSED, pause->offset,
                            "tracing was paused from %s to %s, and started again at byte %" PRIu64
                            "; %s",
                            time_of(pause->after, rate).text, time_of(pause->before, rate).text,
                            pause->offset, advice.text);
    }
}

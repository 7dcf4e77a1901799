#include "stages/repair/rings.h"

#include "base/hints.h"
#include "base/interner.h"
#include "stages/repair/gaps.h"
#include "stages/repair/parts.h"

#include <stdio.h>

enum {
    // Providers start and stop one by one, and the kernel's reads nothing after the stop.
    PROVIDERS_APART_PER_SECOND = 10,
};

struct ring {
    struct fxt_koids idle;
    uint64_t last_switch_ticks; // the time of the last switch or drop; a note of the next thread
                                // goes there
    uint64_t incoming;          // of that switch
    uint64_t last_ticks;        // of the last record that is surely this ring's
    uint64_t switch_offset;
    uint64_t holes; // that had come by then
    bool follows_switch;
    bool is_named;
    bool is_used;
};

struct rings {
    struct order *order;
    struct map by_cpu_thread;
    struct time_span written; // but for the kernel's own notices of drops
    uint64_t first_offset;    // of a timed record
    uint64_t first_record;    // a digest of that
    uint64_t header_offset;   // of a later header, until a timed record follows it; else 0
    uint64_t last_header_offset;
    uint64_t last_string; // the index of the latest
    bool follows_magic;
    uint64_t leftover_ticks; // the latest time before the first header
    uint64_t padding_offset;

    uint64_t holes;
    uint64_t hole_offset;     // of the last,
    uint16_t cpu_before_hole; // and of the parts on its two sides
    uint16_t cpu_after_hole;
    uint16_t last_named;

    size_t cpu_count; // one more than the highest that is named or used
    struct gaps gaps;
    struct losses losses;
    struct parts parts;
    struct ring rings[SOME_CPU + 1];
};

struct rings *rings_new(struct scratch *scratch, struct order *order, uint64_t ticks_per_second,
                        const char *provider)
{
    struct rings *rings = heap_alloc(scratch->heap, 1, sizeof *rings);
    rings->order = order;
    rings->written.from = UINT64_MAX;
    rings->losses.heap = scratch->heap;
    snprintf(rings->losses.provider, sizeof rings->losses.provider, "%s",
             provider != NULL ? provider : "");
    parts_init(&rings->parts, scratch->heap);
    gaps_init(&rings->gaps, scratch, ticks_per_second, &rings->losses);
    map_init(&rings->by_cpu_thread, scratch->heap);
    return rings;
}

struct switch_side rings_side_of(const struct fxt_record *record, bool is_incoming)
{
    const struct fxt_koids koids = is_incoming ? record->incoming : record->thread;
    if (record->kind == FXT_KIND_LEGACY_SWITCH) {
        const uint8_t priority =
            is_incoming ? record->incoming_priority : record->outgoing_priority;
        return (struct switch_side){.tid = priority == 0 && koids.pid == 0 ? 0 : koids.tid,
                                    .weight = priority,
                                    .has_weight = true};
    }
    const struct fxt_decoded_arg *weight = fxt_switch_weight(record, is_incoming);
    if (weight == NULL)
        return (struct switch_side){.tid = koids.tid};
    return (struct switch_side){.tid = weight->value == FXT_IDLE_WEIGHT ? 0 : koids.tid,
                                .weight = (int32_t)weight->value,
                                .has_weight = true};
}

struct fxt_koids rings_idle_thread(const struct rings *rings, uint16_t cpu)
{
    for (size_t i = 0; i < REPAIR_MAX_CPUS; i++) {
        if (rings->rings[(cpu + i) % REPAIR_MAX_CPUS].idle.tid != 0)
            return rings->rings[(cpu + i) % REPAIR_MAX_CPUS].idle;
    }
    return (struct fxt_koids){0, 0};
}

// In a stream, a quiet ring's one record can be as late as the busy ones have come. After a pause
// or an earlier trace, it can be of any time before.
bool rings_may_have_time(const struct rings *rings, uint64_t ticks, uint64_t margin)
{
    const bool has_gap = rings->gaps.headers > 1 || rings->leftover_ticks != 0;
    if (has_gap && rings->gaps.awaits_bound)
        return true;
    return ticks <= add_saturating(rings->written.to, margin) &&
           (has_gap ||
            add_saturating(ticks, margin) >= min_u64(rings->written.from, rings->written.to));
}

const struct losses *rings_losses(const struct rings *rings)
{
    return &rings->losses;
}

static uint16_t number_of(const struct rings *rings, const struct ring *ring)
{
    return (uint16_t)(ring - rings->rings);
}

static void add_loss(struct rings *rings, enum loss_kind kind, uint16_t cpu, struct time_span span,
                     uint64_t offset)
{
    losses_add(&rings->losses, (struct repair_loss){span, offset, kind, .cpu = cpu});
}

// ---- Who runs next ----

// `ticks` is 0 if nothing shows who does.
static void note_next(struct rings *rings, const struct ring *ring, struct switch_side next,
                      uint64_t ticks)
{
    order_add_note(rings->order,
                   (struct order_note){
                       .kind = ring->follows_switch ? ORDER_RECORD : ORDER_NEXT_THREAD_AFTER_LOSS,
                       .cpu = number_of(rings, ring),
                       .ticks = max_u64(ring->last_switch_ticks, rings->order->base),
                       .until = ticks,
                       .next = next});
}

// Rings are read in the order of their CPUs, so a hole reaches from one into the next.
static bool may_lie_in_hole(const struct rings *rings, const struct ring *ring, bool goes_on)
{
    const uint16_t cpu = number_of(rings, ring);
    return ring->holes < rings->holes &&
           ((goes_on && ring->is_used) || rings->parts.is_interleaved ||
            ring->holes + 1 < rings->holes ||
            (cpu >= rings->cpu_before_hole % SOME_CPU && cpu <= rings->cpu_after_hole));
}

static void see_switch(struct rings *rings, struct ring *ring, const struct fxt_record *record)
{
    const struct switch_side outgoing = rings_side_of(record, false);
    const bool is_unbroken = ring->follows_switch && outgoing.tid == ring->incoming;
    rings->cpu_after_hole = rings->cpu_after_hole == SOME_CPU ? record->cpu : rings->cpu_after_hole;
    const bool is_after_hole = may_lie_in_hole(rings, ring, true);
    // A pause can lie only in a long run.
    if (!is_unbroken || is_after_hole ||
        record->ticks - ring->last_switch_ticks > SHORTEST_PAUSE * rings->gaps.silences.shortest)
        note_next(rings, ring, outgoing, max_u64(record->ticks, 1));
    if (is_after_hole)
        add_loss(rings, LOSS_OF_DAMAGE, record->cpu,
                 (struct time_span){min_u64(ring->last_ticks, record->ticks), record->ticks},
                 rings->hole_offset);
    else if (ring->follows_switch && !is_unbroken)
        gaps_see_broken_chain(&rings->gaps, record->cpu,
                              (struct time_span){ring->last_switch_ticks, record->ticks},
                              record->offset);
    ring->incoming = rings_side_of(record, true).tid;
    if (outgoing.tid == 0 || ring->incoming == 0)
        ring->idle = outgoing.tid == 0 ? record->thread : record->incoming;
    ring->last_switch_ticks = ring->last_ticks = record->ticks;
    ring->holes = rings->holes;
    ring->is_used = ring->follows_switch = rings->gaps.has_switches = true;
}

static void see_drops(struct rings *rings, uint16_t cpu, const struct fxt_record *record)
{
    const struct fxt_decoded_arg *count = fxt_find_arg(record, FXT_KEY_NUM_RECORDS);
    struct ring *ring = &rings->rings[cpu];
    if (cpu != SOME_CPU)
        note_next(rings, ring, (struct switch_side){0}, 0);
    ring->last_switch_ticks = max_u64(record->extra, record->ticks + 1);
    ring->follows_switch = false;
    rings->parts.current.end_offset = 0;
    losses_add(&rings->losses,
               (struct repair_loss){{record->ticks, record->extra},
                                    record->offset,
                                    LOSS_OF_DROPS,
                                    cpu,
                                    .records = count != NULL ? (uint32_t)count->value : 0});
}

// ---- Records without a time ----

// A start writes its header into CPU 0's ring, so any other CPU's part has ended. The one buffer of
// earlier kernels has no second magic record, but the strings again.
static void see_start(struct rings *rings, uint64_t offset, bool has_magic)
{
    if (has_magic && rings->parts.current.cpu != 0 && rings->parts.current.cpu != SOME_CPU)
        parts_end(&rings->parts);
    rings->header_offset = rings->last_header_offset =
        has_magic && rings->gaps.headers > 0 ? offset : 0;
    gaps_see_start(&rings->gaps, max_u64(rings->written.to, rings->leftover_ticks), offset,
                   !has_magic);
}

void rings_see_untimed(struct rings *rings, const struct fxt_record *record)
{
    const bool is_string = record->kind == FXT_KIND_STRING;
    if (record->kind == FXT_KIND_MAGIC)
        see_start(rings, record->offset, true);
    else if (is_string && record->id == 1 && rings->last_string > 1 && !rings->follows_magic &&
             rings->written.to != 0)
        see_start(rings, record->offset, false);
    else if (parts_is_list_of_names(record))
        gaps_see_names(&rings->gaps, record->offset);
    else if (record->kind == FXT_KIND_PADDING)
        rings->padding_offset = record->offset;
    rings->follows_magic = record->kind == FXT_KIND_MAGIC || (rings->follows_magic && !is_string);
    rings->last_string = is_string ? record->id : rings->last_string;
    parts_add_untimed(&rings->parts, record);
    uint16_t cpu = 0;
    if (record->kind == FXT_KIND_KERNEL_OBJECT && record->type == FXT_OBJECT_THREAD &&
        fxt_parse_cpu_name(record->name, &cpu) && cpu < REPAIR_MAX_CPUS &&
        fxt_thread_object_koids(record).pid == 0) {
        map_put(&rings->by_cpu_thread, record->id, &rings->rings[cpu]);
        rings->rings[cpu].is_named = true;
        rings->cpu_count = (size_t)max_u64(rings->cpu_count, cpu + 1U);
    }
}

void rings_see_leftovers(struct rings *rings, uint64_t size, uint64_t last_ticks)
{
    rings->parts.position = size;
    rings->leftover_ticks = last_ticks;
    if (last_ticks != 0)
        silences_see_time(&rings->gaps.silences, last_ticks);
}

void rings_see_bad_record(struct rings *rings, uint64_t offset)
{
    const uint64_t ticks =
        rings->parts.current.end_offset != 0 ? rings->parts.current.last_ticks : 0;
    add_loss(rings, LOSS_OF_RECORD, ALL_CPUS, (struct time_span){ticks, ticks}, offset);
}

void rings_see_hole(struct rings *rings, uint64_t offset)
{
    rings_see_bad_record(rings, offset);
    rings->holes++;
    rings->hole_offset = offset;
    rings->cpu_before_hole = rings->parts.current.cpu;
    rings->cpu_after_hole = SOME_CPU;
    rings->parts.current.end_offset = 0; // its size says nothing now
    parts_end(&rings->parts);
}

// ---- Records with a time ----

static uint64_t digest_of(const struct fxt_record *record)
{
    const uint64_t parts[] = {record->header, record->ticks, record->thread.tid,
                              record->incoming.tid};
    return hash_words(parts, COUNT_OF(parts), 0);
}

// After a true pause the time can fall too, where the next ring starts. But no CPU's own can, nor
// can the strings differ, nor the first record come again.
uint64_t rings_find_join(struct rings *rings, const struct fxt_record *record,
                         bool has_other_strings)
{
    const uint64_t ticks = fxt_record_end_ticks(record);
    const bool is_switch =
        record->kind == FXT_KIND_SWITCH || record->kind == FXT_KIND_LEGACY_SWITCH;
    const uint64_t margin = rings->gaps.silences.shortest;
    const bool is_first = rings->header_offset != 0;
    rings->header_offset = 0;
    if (is_first && ticks <= rings->written.to &&
        (has_other_strings || digest_of(record) == rings->first_record))
        return rings->last_header_offset;
    const struct ring *ring =
        is_switch && record->cpu < REPAIR_MAX_CPUS ? &rings->rings[record->cpu] : NULL;
    if (ring == NULL || !ring->follows_switch || ring->switch_offset > rings->last_header_offset)
        return 0;
    return ticks + margin < ring->last_switch_ticks ? rings->last_header_offset : 0;
}

// Whether it is the thread that the part's CPU last switched to.
static bool runs_on_this_cpu(const struct rings *rings, uint64_t tid)
{
    const struct ring *ring = &rings->rings[rings->parts.current.cpu];
    return ring->follows_switch && ring->incoming == tid;
}

static NEVER_INLINE void name_part(struct rings *rings, uint16_t cpu)
{
    rings->parts.current.cpu = cpu;
    rings->parts.is_interleaved |= rings->rings[cpu].is_used &&
                                   rings->rings[cpu].holes == rings->holes &&
                                   cpu != rings->last_named;
    rings->last_named = cpu;
    rings->cpu_count = (size_t)max_u64(rings->cpu_count, cpu + 1U);
}

// The record was written at `ticks`, on `cpu`.
static ALWAYS_INLINE void add_to_part(struct rings *rings, const struct fxt_record *record,
                                      uint64_t ticks, uint16_t cpu)
{
    struct ring_part *part = &rings->parts.current;
    if (parts_time_falls(&rings->parts, ticks, record->ticks_per_second))
        parts_start_earlier(&rings->parts, ticks);
    else if (cpu != SOME_CPU && cpu != part->cpu && part->cpu != SOME_CPU)
        parts_start_next_cpu(&rings->parts, ticks);
    else if (cpu != SOME_CPU && cpu != part->cpu)
        parts_start_named(&rings->parts, record->size, ticks);
    if (cpu != SOME_CPU && cpu != part->cpu)
        name_part(rings, cpu);
    const bool shows_cpu = cpu != SOME_CPU || (record->kind == FXT_KIND_EVENT &&
                                               runs_on_this_cpu(rings, record->thread.tid));
    if (!shows_cpu && record->kind == FXT_KIND_EVENT)
        parts_see_other_thread(&rings->parts);
    parts_add_timed(&rings->parts, record->offset, record->size, ticks, shows_cpu);
    struct ring *ring = &rings->rings[part->cpu];
    if (shows_cpu && record->kind == FXT_KIND_EVENT && ring->holes == rings->holes) {
        ring->last_ticks = ticks;
        ring->is_used = true;
    }
    rings->written.to = max_u64(rings->written.to, ticks);
    gaps_see_time(&rings->gaps, cpu, ticks);
}

static ALWAYS_INLINE void see_written(struct rings *rings, uint64_t ticks,
                                      const struct fxt_record *record)
{
    if (ticks >= rings->written.from)
        return;
    if (rings->written.from == UINT64_MAX) {
        rings->first_record = digest_of(record);
        rings->first_offset = record->offset;
    }
    rings->written.from = ticks;
}

// A counter can describe another CPU than its own, so only a complete event names one. A notice of
// drops is written later than it ends, perhaps in the next trace.
static NEVER_INLINE void see_any_event(struct rings *rings, const struct fxt_record *event)
{
    const bool is_complete = event->type == FXT_COMPLETE;
    const uint64_t ticks = is_complete ? event->extra : event->ticks;
    const struct ring *of_thread =
        event->thread.pid == 0 ? map_get(&rings->by_cpu_thread, event->thread.tid) : NULL;
    const uint16_t cpu = of_thread != NULL && is_complete ? number_of(rings, of_thread) : SOME_CPU;
    const bool is_notice = rings_is_notice_of_drops(event);
    // Tracing was on when the first record was refused.
    if (is_notice)
        gaps_see_time(&rings->gaps, cpu, event->ticks);
    add_to_part(rings, event, ticks, cpu);
    if (is_notice)
        see_drops(rings, cpu, event);
    else
        see_written(rings, ticks, event);
}

void rings_see_event(struct rings *rings, const struct fxt_record *event)
{
    if (event->type == FXT_COMPLETE) {
        see_any_event(rings, event);
        return;
    }
    add_to_part(rings, event, event->ticks, SOME_CPU);
    see_written(rings, event->ticks, event);
}

// Without switches, the thread may have moved to another ring unseen. Another thread's event can be
// the first of the next part.
bool rings_is_quiet_inside(const struct rings *rings, const struct fxt_record *event)
{
    const struct ring_part *part = &rings->parts.current;
    const struct ring *ring = &rings->rings[part->cpu];
    return ring->follows_switch && part->last_ticks < event->ticks &&
           (ring->incoming == event->thread.tid ||
            map_get(&rings->by_cpu_thread, event->thread.tid) == ring);
}

uint64_t rings_streak_step(const struct rings *rings, const struct fxt_record *event)
{
    return event->ticks == rings->parts.current.last_ticks ? rings->gaps.silences.shortest : 0;
}

void rings_see_streak(struct rings *rings, const struct fxt_record *event, size_t size,
                      uint64_t ticks)
{
    struct ring *ring = &rings->rings[rings->parts.current.cpu];
    const bool shows_cpu = runs_on_this_cpu(rings, event->thread.tid);
    parts_add_timed(&rings->parts, rings->parts.current.end_offset, size, ticks, shows_cpu);
    if (shows_cpu && ring->holes == rings->holes)
        ring->last_ticks = ticks;
    rings->written.to = max_u64(rings->written.to, ticks);
    silences_see_streak(&rings->gaps.silences, ticks);
}

// A wakeup names the CPU that it chose, not the one that wrote it.
void rings_see_scheduling(struct rings *rings, const struct fxt_record *record)
{
    const bool is_switch = record->kind != FXT_KIND_WAKEUP;
    add_to_part(rings, record, record->ticks, is_switch ? record->cpu : SOME_CPU);
    see_written(rings, record->ticks, record);
    if (is_switch) {
        see_switch(rings, &rings->rings[record->cpu], record);
        rings->rings[record->cpu].switch_offset = record->offset;
    }
}

// ---- At the end ----

// What is lost may hold more of any ring.
static void end_rings(struct rings *rings, enum loss_kind kind, bool is_of_all, uint64_t offset)
{
    bool has_ended = false;
    for (struct ring *ring = rings->rings; ring < rings->rings + rings->cpu_count; ring++) {
        if ((!ring->is_used && !(ring->is_named && rings->gaps.has_switches)) ||
            (!is_of_all && !may_lie_in_hole(rings, ring, false)))
            continue;
        add_loss(rings, kind, number_of(rings, ring),
                 (struct time_span){ring->last_ticks, ORDER_NEVER}, offset);
        has_ended = true;
    }
    if (is_of_all && !has_ended)
        add_loss(rings, kind, ALL_CPUS, (struct time_span){rings->written.to, ORDER_NEVER}, offset);
}

// A circular buffer has padding where it wrapped, and a circular provider says nothing at all. But
// a kernel that logs its switches cannot be silent while programs run.
static void find_lost_edges(struct rings *rings, struct time_span trace, struct rings_ending ending)
{
    const uint64_t apart = ending.ticks_per_second / PROVIDERS_APART_PER_SECOND;
    const bool has_others = rings->gaps.has_switches && ending.others.from <= ending.others.to;
    if (has_others && add_saturating(ending.others.from, apart) < trace.from)
        add_loss(rings, LOSS_OF_EARLY_RECORDS, ALL_CPUS,
                 (struct time_span){max_u64(ending.others_start, rings->order->base), trace.from},
                 0);
    else if (rings->padding_offset != 0)
        add_loss(rings, LOSS_OF_EARLY_RECORDS, ALL_CPUS,
                 (struct time_span){max_u64(subtract_saturating(trace.from, 1), rings->order->base),
                                    trace.from},
                 rings->padding_offset);
    // The notice heads the last section, and a provider that is not streaming has just one.
    const bool has_one_section = ending.overflow_offset < rings->first_offset;
    rings->losses.has_unplaced = rings->gaps.has_overflow && !has_one_section;
    const bool ends_early = has_others && ending.others.to > trace.to + apart;
    if (rings->gaps.has_overflow &&
        (ends_early || has_one_section || !rings->losses.has_kind[LOSS_OF_PROVIDER]))
        end_rings(rings, LOSS_OF_PROVIDER, true, rings->gaps.overflow_offset);
    else if (ends_early)
        add_loss(rings, LOSS_OF_LATE_RECORDS, ALL_CPUS, (struct time_span){trace.to, ORDER_NEVER},
                 0);
}

struct time_span rings_finish(struct rings *rings, struct rings_ending ending,
                              struct diagnostics *diagnostics)
{
    if (rings->written.to == 0)
        return (struct time_span){0, 0};
    struct time_span trace = {min_u64(rings->written.from, rings->written.to), rings->written.to};
    parts_finish(&rings->parts);
    for (struct ring *ring = rings->rings; ring < rings->rings + rings->cpu_count; ring++) {
        if (ring->is_used)
            note_next(rings, ring, (struct switch_side){0}, 0);
    }
    if (rings->padding_offset == 0)
        parts_find_full_rings(&rings->parts, trace.to, &rings->losses);
    rings->gaps.has_overflow = ending.overflow_offset != 0;
    rings->gaps.overflow_offset = ending.overflow_offset;
    trace.from = gaps_find(&rings->gaps, trace, diagnostics);
    end_rings(rings, LOSS_OF_DAMAGE, ending.is_damaged, rings->hole_offset);
    find_lost_edges(rings, trace, ending);
    if (diagnostics_have_damage(diagnostics) && !rings->losses.has_kind[LOSS_OF_DAMAGE] &&
        !rings->losses.has_kind[LOSS_OF_RECORD])
        add_loss(rings, LOSS_OF_RECORD, ALL_CPUS, (struct time_span){trace.from, trace.from}, 0);
    losses_settle(&rings->losses, trace.from);
    if (rings->order->span != 0) {
        order_add_note(
            rings->order,
            (struct order_note){.kind = ORDER_LOSS_END, .cpu = ALL_CPUS, .ticks = trace.from});
        losses_note(&rings->losses, rings->order);
    }
    losses_warn(&rings->losses, ending.ticks_per_second, diagnostics);
    return trace;
}

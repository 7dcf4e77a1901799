#include "stages/repair/rings.h"

#include "base/hints.h"
#include "fxt/names.h"
#include "stages/repair/parts.h"
#include "stages/repair/pauses.h"

struct sighting {
    uint64_t tid; // 0 for none
    uint64_t ticks;
};

struct ring {
    struct fxt_koids idle;
    uint64_t anchor;   // the time of the last switch or drop; a note of the next thread goes there
    uint64_t incoming; // of that switch
    struct sighting thread; // the last that has logged since
    bool follows_switch;
    bool is_used;
};

struct rings {
    struct order *order;
    struct map by_cpu_thread;
    struct sighting thread; // the last that logged in this part, since a record named its CPU
    uint64_t first_ticks;   // of writing
    uint64_t last_ticks;
    uint64_t cpu_0_filled;
    size_t cpu_count; // one more than the highest that has a switch
    struct pauses pauses;
    struct losses losses;
    struct parts parts;
    struct ring rings[SOME_CPU + 1];
};

struct rings *rings_new(struct scratch *scratch, struct order *order, uint64_t ticks_per_second)
{
    struct rings *rings = heap_alloc(scratch->heap, 1, sizeof *rings);
    rings->order = rings->losses.order = order;
    rings->first_ticks = UINT64_MAX;
    parts_init(&rings->parts, scratch->heap);
    pauses_init(&rings->pauses, scratch, ticks_per_second);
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
                                .weight = weight->value,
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

uint64_t rings_last_ticks(const struct rings *rings)
{
    return rings->last_ticks;
}

uint64_t rings_cpu_0_filled(const struct rings *rings)
{
    return rings->cpu_0_filled;
}

bool rings_pause_between(const struct rings *rings, uint64_t from, uint64_t to)
{
    return pauses_lie_between(&rings->pauses, from, to);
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
    note_next(rings, ring, (struct switch_side){.tid = ring->thread.tid, .is_only_sighted = true},
              ring->thread.ticks);
    ring->thread = (struct sighting){0, 0};
}

static void see_switch(struct rings *rings, struct ring *ring, const struct fxt_record *record)
{
    const struct switch_side outgoing = rings_side_of(record, false);
    if (!ring->follows_switch || outgoing.tid != ring->incoming) {
        note_next(rings, ring, outgoing, max_u64(record->ticks, 1));
        if (ring->follows_switch)
            pauses_see_missing_switch(
                &rings->pauses, (struct time_span){ring->anchor, record->ticks}, record->offset);
    }
    ring->incoming = rings_side_of(record, true).tid;
    if (outgoing.tid == 0 || ring->incoming == 0)
        ring->idle = outgoing.tid == 0 ? record->thread : record->incoming;
    rings->cpu_count = (size_t)max_u64(rings->cpu_count, record->cpu + 1U);
    ring->anchor = record->ticks;
    ring->follows_switch = rings->pauses.has_switches = true;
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
    if (cpu == 0)
        silences_see_refusal(&rings->pauses.silences,
                             (struct time_span){record->ticks, ring->anchor});
    losses_add(&rings->losses,
               (struct repair_loss){.kind = LOSS_OF_DROPS,
                                    .cpu = cpu,
                                    .ticks = record->ticks,
                                    .until = record->extra,
                                    .offset = record->offset,
                                    .records = count != NULL ? (uint32_t)count->value : 0});
}

static NEVER_INLINE bool runs_on_a_cpu(const struct rings *rings, struct sighting thread)
{
    for (const struct ring *ring = rings->rings; ring < rings->rings + rings->cpu_count; ring++) {
        if (ring->follows_switch && ring->incoming == thread.tid && ring->anchor <= thread.ticks)
            return true;
    }
    return false;
}

// Two parts can run together with no sign, so a switch says more of a thread than its place does.
static void credit_sighting(struct rings *rings)
{
    const struct sighting thread = rings->thread;
    struct ring *ring = &rings->rings[rings->parts.current.cpu];
    rings->thread = (struct sighting){0, 0};
    if (rings->parts.current.cpu != SOME_CPU && thread.tid != 0 &&
        (thread.tid == ring->incoming || thread.tid == ring->thread.tid ||
         !runs_on_a_cpu(rings, thread)))
        ring->thread = thread;
}

// ---- Whose record it is ----

// A start writes its header into CPU 0's ring, so any other CPU's part has ended.
static void see_start(struct rings *rings, uint64_t offset)
{
    if (rings->parts.current.cpu != 0 && rings->parts.current.cpu != SOME_CPU) {
        credit_sighting(rings);
        parts_end(&rings->parts);
    }
    pauses_see_start(&rings->pauses, rings->last_ticks, offset);
}

void rings_see_untimed(struct rings *rings, const struct fxt_record *record)
{
    if (record->kind == FXT_KIND_MAGIC)
        see_start(rings, record->offset);
    else if (parts_is_list_of_names(record))
        pauses_see_names(&rings->pauses, record->offset);
    parts_add_untimed(&rings->parts, record);
    uint16_t cpu = 0;
    if (record->kind == FXT_KIND_KERNEL_OBJECT && record->type == FXT_OBJECT_THREAD &&
        fxt_parse_cpu_name(record->name, &cpu) && cpu < REPAIR_MAX_CPUS &&
        fxt_thread_object_koids(record).pid == 0)
        map_put(&rings->by_cpu_thread, record->id, &rings->rings[cpu]);
}

// Whether it is the thread that the part's CPU last switched to.
static bool runs_on_this_cpu(const struct rings *rings, uint64_t tid)
{
    const struct ring *ring = &rings->rings[rings->parts.current.cpu];
    return ring->follows_switch && ring->incoming == tid;
}

// The record was written at `ticks`, on `cpu`.
static ALWAYS_INLINE void add_to_part(struct rings *rings, const struct fxt_record *record,
                                      uint64_t ticks, uint16_t cpu)
{
    struct ring_part *part = &rings->parts.current;
    if (parts_time_falls(&rings->parts, ticks, record->ticks_per_second)) {
        credit_sighting(rings);
        parts_start_next(&rings->parts, ticks);
    } else if (cpu != SOME_CPU && cpu != part->cpu && part->cpu != SOME_CPU) {
        rings->thread = (struct sighting){0, 0};
        parts_start_next_cpu(&rings->parts, ticks);
    }
    if (cpu != SOME_CPU) {
        part->cpu = cpu;
        rings->rings[cpu].is_used = true;
        credit_sighting(rings);
    }
    parts_add_timed(&rings->parts, record->offset, record->size, ticks,
                    cpu != SOME_CPU || (record->kind == FXT_KIND_EVENT &&
                                        runs_on_this_cpu(rings, record->thread.tid)));
    rings->first_ticks = min_u64(rings->first_ticks, ticks);
    rings->last_ticks = max_u64(rings->last_ticks, ticks);
    pauses_see_time(&rings->pauses, cpu, ticks);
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
        rings->parts.current.end_offset = 0;
        rings->first_ticks = min_u64(rings->first_ticks, event->ticks);
        see_drops(rings, cpu, event);
    } else if (of_thread == NULL) {
        rings->thread = (struct sighting){event->thread.tid, ticks};
    }
}

void rings_see_event(struct rings *rings, const struct fxt_record *event)
{
    if (event->type == FXT_COMPLETE || event->thread.pid == 0) {
        see_any_event(rings, event);
        return;
    }
    add_to_part(rings, event, event->ticks, SOME_CPU);
    rings->thread = (struct sighting){event->thread.tid, event->ticks};
}

uint64_t rings_streak_step(const struct rings *rings, const struct fxt_record *event)
{
    return event->thread.pid != 0 && event->ticks == rings->parts.current.last_ticks
               ? rings->pauses.silences.shortest
               : 0;
}

void rings_see_streak(struct rings *rings, size_t size, uint64_t ticks)
{
    parts_add_timed(&rings->parts, rings->parts.current.end_offset, size, ticks,
                    runs_on_this_cpu(rings, rings->thread.tid));
    rings->last_ticks = max_u64(rings->last_ticks, ticks);
    rings->thread.ticks = ticks;
    silences_see_streak(&rings->pauses.silences, ticks);
}

// A wakeup names the CPU that it chose, not the one that wrote it.
void rings_see_scheduling(struct rings *rings, const struct fxt_record *record)
{
    const bool is_switch = record->kind != FXT_KIND_WAKEUP;
    add_to_part(rings, record, record->ticks, is_switch ? record->cpu : SOME_CPU);
    if (is_switch)
        see_switch(rings, &rings->rings[record->cpu], record);
}

void rings_finish(struct rings *rings, uint64_t rate, bool ends_in_damage,
                  struct diagnostics *diagnostics)
{
    if (rings->first_ticks == UINT64_MAX)
        return;
    credit_sighting(rings);
    parts_end(&rings->parts);
    order_add_note(
        rings->order,
        (struct order_note){.kind = ORDER_LOSS_END, .cpu = ALL_CPUS, .ticks = rings->first_ticks});
    for (size_t cpu = 0; cpu < REPAIR_MAX_CPUS; cpu++) {
        if (!rings->rings[cpu].is_used)
            continue;
        note_last_to_log(rings, &rings->rings[cpu]);
        // What is lost may hold more of any ring.
        if (ends_in_damage)
            losses_add(&rings->losses,
                       (struct repair_loss){.kind = LOSS_OF_DAMAGE,
                                            .cpu = (uint16_t)cpu,
                                            .ticks = rings->parts.last_of_cpu[cpu].last_ticks});
    }
    rings->cpu_0_filled = parts_find_full_rings(&rings->parts, rings->last_ticks, &rings->losses);
    if (rings->cpu_0_filled != UINT64_MAX)
        silences_see_refusal(&rings->pauses.silences,
                             (struct time_span){rings->cpu_0_filled + 1, UINT64_MAX});
    pauses_find(&rings->pauses, rings->last_ticks, &rings->losses);
    losses_warn(&rings->losses, rate, diagnostics);
}

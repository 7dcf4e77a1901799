#include "analysis/ledger.h"

#include "base/hints.h"
#include "model/filter/filter.h"

struct ledger {
    const struct trace *trace;
    struct ledger_observer observer;
    struct ledger_track *tracks;
    uint32_t *cpu_tracks; // by CPU: the track of its interrupts, or IDLE_TRACK
    struct coverage coverage;
    uint64_t last_switch_ns;
    uint64_t last_ns;
};

const struct ledger_track *ledger_track(const struct ledger *ledger, uint32_t track)
{
    return &ledger->tracks[track];
}

const struct coverage *ledger_coverage(const struct ledger *ledger)
{
    return &ledger->coverage;
}

// ---- Slices ----

// The thread's time on a CPU up to `ns`, which is not before its latest switch.
static uint64_t cpu_clock(const struct ledger_track *track, uint64_t ns)
{
    return track->cpu_ns + (track->is_on_cpu ? subtract_saturating(ns, track->run.start_ns) : 0);
}

static ALWAYS_INLINE void hand_over(const struct ledger *ledger, const struct ledger_track *track,
                                    struct ledger_slice *slice, size_t depth)
{
    slice->around = track->stack;
    slice->depth = depth;
    slice->is_chosen = track->is_chosen || slice->label->role == ROLE_LOSS;
    ledger->observer.on_slice(ledger->observer.context, slice);
}

static ALWAYS_INLINE void pop(const struct ledger *ledger, struct ledger_track *track)
{
    const struct ledger_level *level = &track->stack[--track->depth];
    struct ledger_slice slice;
    slice.start = &level->start;
    slice.label = level->label;
    slice.length_ns = level->end_ns - level->start.ns;
    slice.on_cpu_ns =
        min_u64(subtract_saturating(cpu_clock(track, level->end_ns), level->cpu_clock_at_start),
                slice.length_ns);
    slice.self_ns = subtract_saturating(slice.length_ns, level->inner_ns);
    slice.is_async = false;
    if (track->depth > 0)
        track->stack[track->depth - 1].inner_ns += slice.length_ns;
    hand_over(ledger, track, &slice, track->depth);
}

// A span stays on its track's stack until something later happens there.
static ALWAYS_INLINE void pop_ended(const struct ledger *ledger, struct ledger_track *track,
                                    uint64_t now)
{
    while (track->depth > 0 && track->stack[track->depth - 1].end_ns <= now)
        pop(ledger, track);
}

static ALWAYS_INLINE void start_slice(const struct ledger *ledger, const struct item *item,
                                      const struct event_label *label)
{
    struct ledger_track *track = &ledger->tracks[item->track];
    pop_ended(ledger, track, item->ns);
    if (item->type == ITEM_SPAN && item->end_ns == item->ns) {
        hand_over(ledger, track, &(struct ledger_slice){.start = item, .label = label},
                  track->depth);
        return;
    }
    track->stack = list_make_room(ledger->trace->heap, track->stack, track->depth, &track->capacity,
                                  sizeof *track->stack);
    track->stack[track->depth++] =
        (struct ledger_level){*item, label, item->type == ITEM_SPAN ? item->end_ns : NOT_ENDED,
                              cpu_clock(track, item->ns), 0};
}

static void end_slice(const struct ledger *ledger, const struct item *end)
{
    struct ledger_track *track = &ledger->tracks[end->track];
    while (track->depth > 0 && track->stack[track->depth - 1].end_ns != NOT_ENDED)
        pop(ledger, track);
    if (track->depth == 0) // its begin had a time that Perfetto drops
        return;
    struct ledger_level *level = &track->stack[track->depth - 1];
    level->start.marks |= end->marks;
    level->start.detail = end->detail != 0 ? end->detail : level->start.detail;
    level->end_ns = max_u64(end->ns, level->start.ns);
    pop(ledger, track);
}

static void end_async(const struct ledger *ledger, const struct item *end)
{
    struct item start = *end;
    start.ns = end->type == ITEM_ASYNC_END ? end->start_ns : end->ns;
    const uint64_t length_ns = end->ns - start.ns;
    hand_over(ledger, &ledger->tracks[end->track],
              &(struct ledger_slice){.start = &start,
                                     .label = trace_label(ledger->trace, end),
                                     .length_ns = length_ns,
                                     .self_ns = length_ns,
                                     .is_async = true},
              0);
}

// ---- Runs and waits ----

// Where records were lost meanwhile, the thread may have run and blocked again unseen. Returns
// whether the wait is known to have lasted until `ns`.
static bool end_wait(const struct ledger *ledger, uint32_t number, uint64_t ns)
{
    struct ledger_track *track = &ledger->tracks[number];
    if (track->ready_ns == NOT_ENDED)
        return false;
    const struct item *loss = coverage_mark(&ledger->coverage, track->next_loss);
    const uint64_t end_ns = loss == NULL ? ns : min_u64(ns, loss->ns);
    if (end_ns > track->ready_ns && ledger->observer.on_wait != NULL)
        ledger->observer.on_wait(ledger->observer.context, number,
                                 (struct ledger_wait){track->ready_ns, end_ns - track->ready_ns});
    track->ready_ns = NOT_ENDED;
    return loss == NULL;
}

static void start_wait(const struct ledger *ledger, uint32_t number, uint64_t ns)
{
    struct ledger_track *track = &ledger->tracks[number];
    if (track->ready_ns != NOT_ENDED && coverage_mark(&ledger->coverage, track->next_loss) == NULL)
        return;
    end_wait(ledger, number, ns);
    track->ready_ns = ns;
    track->next_loss = coverage_next_loss(&ledger->coverage, ns);
}

static void end_run(const struct ledger *ledger, struct ledger_track *track, uint64_t ns,
                    bool is_runnable)
{
    pop_ended(ledger, track, ns);
    if (!track->is_on_cpu)
        return;
    track->run.length_ns = subtract_saturating(ns, track->run.start_ns);
    track->run.ended_runnable = is_runnable;
    track->cpu_ns += track->run.length_ns;
    track->is_on_cpu = false;
    if (ledger->observer.on_run != NULL)
        ledger->observer.on_run(ledger->observer.context, &track->run);
    track->run.was_woken = false;
}

static void add_switch(struct ledger *ledger, const struct item *item)
{
    ledger->last_switch_ns = item->ns;
    if (item->track != IDLE_TRACK) {
        struct ledger_track *out = &ledger->tracks[item->track];
        end_run(ledger, out, item->ns, item->state <= FXT_THREAD_RUNNING);
        out->ready_ns = NOT_ENDED;
        out->is_blocked = item->state > FXT_THREAD_RUNNING;
        if (out->is_blocked)
            out->next_loss = coverage_next_loss(&ledger->coverage, item->ns);
        else
            start_wait(ledger, item->track, item->ns);
    }
    if (item->incoming == IDLE_TRACK)
        return;
    struct ledger_track *in = &ledger->tracks[item->incoming];
    end_run(ledger, in, item->ns, false);
    in->run.has_untimed_wake = in->is_blocked && in->ready_ns == NOT_ENDED &&
                               coverage_mark(&ledger->coverage, in->next_loss) == NULL;
    in->is_blocked = false;
    in->run.was_woken &= end_wait(ledger, item->incoming, item->ns);
    in->run.waker = in->run.was_woken ? in->run.waker : IDLE_TRACK;
    in->run.latency_ns = in->run.was_woken ? item->ns - in->woken_ns : 0;
    in->run.cpu = item->cpu;
    in->run.start_ns = item->ns;
    in->is_on_cpu = true;
}

// A wakeup in an interrupt names the thread that was interrupted.
static bool is_interrupted(const struct ledger *ledger, uint32_t number, uint64_t ns)
{
    const struct ledger_track *track = &ledger->tracks[number];
    if (!track->is_on_cpu || ledger->cpu_tracks[track->run.cpu] == IDLE_TRACK)
        return false;
    const struct ledger_track *cpu = &ledger->tracks[ledger->cpu_tracks[track->run.cpu]];
    return cpu->depth > 0 && cpu->stack[0].end_ns > ns &&
           trace_label(ledger->trace, &cpu->stack[0].start)->role == ROLE_INTERRUPT;
}

static void add_wakeup(const struct ledger *ledger, const struct item *item)
{
    struct ledger_track *track = &ledger->tracks[item->track];
    if (track->is_on_cpu)
        return;
    start_wait(ledger, item->track, item->ns);
    // One that a cut has added only says that the thread was waiting.
    if ((item->marks & MARK_CLIPPED) != 0)
        return;
    const bool has_waker =
        item->incoming != IDLE_TRACK && !is_interrupted(ledger, item->incoming, item->ns);
    track->run.waker = has_waker ? item->incoming : IDLE_TRACK;
    track->run.was_woken = true;
    track->woken_ns = item->ns;
}

// ---- The sink ----

static void on_loss(void *context, const struct loss_span *loss)
{
    const struct ledger *ledger = context;
    if (ledger->observer.on_loss != NULL)
        ledger->observer.on_loss(ledger->observer.context, loss);
}

static void on_unknown_cpu(void *context, uint32_t cpu, uint64_t from_ns, uint64_t to_ns)
{
    const struct ledger *ledger = context;
    if (ledger->observer.on_unknown_cpu != NULL)
        ledger->observer.on_unknown_cpu(ledger->observer.context, cpu, from_ns, to_ns);
}

static NEVER_INLINE void put_any(struct ledger *ledger, const struct item *item)
{
    if (item_is_flow(item))
        return;
    const struct event_label *label =
        item_is_scheduling(item) ? NULL : trace_label(ledger->trace, item);
    coverage_add(&ledger->coverage, item, label);
    if (item->type == ITEM_SPAN || item->type == ITEM_BEGIN)
        start_slice(ledger, item, trace_label(ledger->trace, item));
    else if (item->type == ITEM_END)
        end_slice(ledger, item);
    else if (item->type == ITEM_SWITCH)
        add_switch(ledger, item);
    else if (item->type == ITEM_WAKEUP)
        add_wakeup(ledger, item);
    else if (item->type == ITEM_ASYNC_INSTANT || item->type == ITEM_ASYNC_END)
        end_async(ledger, item);
    if (ledger->observer.on_item != NULL &&
        (label == NULL || item->type == ITEM_COUNTER || label->is_watched))
        ledger->observer.on_item(ledger->observer.context, ledger, item, label);
}

static void put(void *context, const struct item *item, const struct item_form *form)
{
    (void)form;
    struct ledger *ledger = context;
    if (item->type == ITEM_SPAN || item->type == ITEM_BEGIN) {
        const struct event_label *label = trace_label(ledger->trace, item);
        if (!label->is_watched && ledger->coverage.open_count == 0) {
            start_slice(ledger, item, label);
            return;
        }
    }
    put_any(ledger, item);
}

static bool put_arrow(void *context, const struct arrow_end *from, const struct arrow_end *to)
{
    const struct ledger *ledger = context;
    if (ledger->observer.on_arrow != NULL)
        ledger->observer.on_arrow(ledger->observer.context, from, to);
    return true;
}

// Other events can go on long after the last switch, as in a merged trace, and say nothing of
// waits.
static void finish(void *context)
{
    struct ledger *ledger = context;
    for (uint32_t number = 0; number < trace_track_count(ledger->trace); number++) {
        struct ledger_track *track = &ledger->tracks[number];
        pop_ended(ledger, track, NOT_ENDED - 1);
        end_run(ledger, track, ledger->last_ns, false);
        end_wait(ledger, number, ledger->last_switch_ns);
    }
    coverage_finish(&ledger->coverage);
}

static struct item_sink new_sink(const struct trace *trace, const struct ledger_observer *observer,
                                 uint64_t last_ns)
{
    struct ledger *ledger = heap_alloc(trace->heap, 1, sizeof *ledger);
    *ledger = (struct ledger){
        .trace = trace,
        .observer = *observer,
        .tracks = heap_alloc(trace->heap, trace_track_count(trace), sizeof(struct ledger_track)),
        .cpu_tracks = heap_alloc(trace->heap, trace->extent.cpus, sizeof(uint32_t)),
        .coverage = {.trace = trace,
                     .on_end = on_loss,
                     .on_unknown_cpu = on_unknown_cpu,
                     .context = ledger},
        .last_ns = last_ns,
    };
    coverage_count_cpus(&ledger->coverage);
    memset(ledger->cpu_tracks, 0xff, trace->extent.cpus * sizeof(uint32_t));
    for (uint32_t number = 0; number < trace_track_count(trace); number++) {
        const struct trace_thread *thread = trace_thread(trace, number);
        const bool is_chosen = selection_keeps_thread(thread);
        uint16_t cpu = 0;
        ledger->tracks[number] =
            (struct ledger_track){.is_chosen = is_chosen,
                                  .ready_ns = NOT_ENDED,
                                  .run = {.track = number, .is_chosen = is_chosen}};
        if (event_thread_is_cpu(thread, &cpu) && cpu < trace->extent.cpus)
            ledger->cpu_tracks[cpu] = number;
    }
    return (struct item_sink){put, put_arrow, finish, ledger};
}

const struct coverage *ledger_play_all(struct trace *trace, struct item_source source,
                                       const struct ledger_observer *observer)
{
    const struct item_sink sink = new_sink(trace, observer, trace->extent.last_ns);
    source.play(source.context, &sink);
    return ledger_coverage(sink.context);
}

const struct coverage *ledger_play_kept(struct trace *trace, struct item_source source,
                                        const struct ledger_observer *observer)
{
    struct item_sink sink =
        new_sink(trace, observer, selection_clip(&trace->selection, trace->extent.last_ns));
    const struct ledger *ledger = sink.context;
    if (options_have_filter(trace->selection.options))
        sink = filter_new(trace, sink);
    source.play(source.context, &sink);
    return &ledger->coverage;
}

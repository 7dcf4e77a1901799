#include "analysis/compare/stalls.h"

#include "base/sorter.h"

// An idle CPU wakes within a millisecond. A busy one is interrupted at the end of each time slice,
// of 10 to 16 ms.
enum {
    LONGEST_WAKING_NS = 2000000,
    LONGEST_SILENCE_NS = 20000000,
    SORTER_BUDGET = 1 << 20,
};

#define NEVER UINT64_MAX

struct watched_cpu {
    uint64_t idle_since; // NEVER unless it is known to be idle
    uint64_t busy_since; // the same for busy; each interrupt starts it again
    uint64_t partial_ns; // the start of the latest interrupt whose entry was not logged
    uint64_t counted_until;
    bool has_ticks; // it has been interrupted while it was busy
};

struct stall {
    _Alignas(8) uint64_t from_ns;
    uint64_t to_ns;
    struct watched_cpu *cpu;
};

struct watcher {
    struct stalls *stalls;
    const struct trace *trace;
    struct item_source source;
    const struct item_sink *next;
    struct sorter *found; // one stall can show in several signs
    struct watched_cpu *cpus;
    struct watched_cpu **cpu_of; // by track: where it runs, or whose interrupts it holds; or NULL
    bool *is_cpu_track;
    uint64_t *woken_ns; // by track; NEVER unless it waits for a CPU
    uint64_t lost_ns;   // of the latest loss
};

static void consider(const struct watcher *watcher, struct watched_cpu *cpu, uint64_t from_ns,
                     uint64_t to_ns, uint64_t longest_ns)
{
    const uint64_t length_ns = subtract_saturating(to_ns, from_ns);
    const struct selection *selection = &watcher->trace->selection;
    struct stalls *stalls = watcher->stalls;
    if (length_ns <= SHORTEST_STALL_NS || from_ns < watcher->lost_ns)
        return;
    from_ns = selection_clip(selection, from_ns);
    to_ns = selection_clip(selection, to_ns);
    if (length_ns <= longest_ns) {
        stalls->doubtful_ns = max_u64(stalls->doubtful_ns, subtract_saturating(to_ns, from_ns));
        return;
    }
    stalls->outside_ns =
        add_saturating(stalls->outside_ns, length_ns - subtract_saturating(to_ns, from_ns));
    stalls->longest_ns = max_u64(stalls->longest_ns, subtract_saturating(to_ns, from_ns));
    *(struct stall *)sorter_add(watcher->found, sizeof(struct stall)) =
        (struct stall){from_ns, to_ns, cpu};
}

static void end_silence(const struct watcher *watcher, struct watched_cpu *cpu, uint64_t ns)
{
    if (cpu->has_ticks)
        consider(watcher, cpu, cpu->busy_since, ns, LONGEST_SILENCE_NS);
    cpu->busy_since = cpu->busy_since != NEVER ? max_u64(cpu->busy_since, ns) : NEVER;
}

static void see_switch(const struct watcher *watcher, const struct item *item)
{
    struct watched_cpu *cpu = &watcher->cpus[item->cpu];
    const bool is_busy = item->incoming != IDLE_TRACK;
    end_silence(watcher, cpu, item->ns);
    if (item->track != IDLE_TRACK) {
        watcher->cpu_of[item->track] = NULL;
        watcher->woken_ns[item->track] = NEVER;
    }
    if (is_busy) {
        consider(watcher, cpu, max_u64(cpu->idle_since, watcher->woken_ns[item->incoming]),
                 item->ns, LONGEST_WAKING_NS);
        watcher->cpu_of[item->incoming] = cpu;
    }
    cpu->idle_since = is_busy ? NEVER : item->ns;
    cpu->busy_since = is_busy ? item->ns : NEVER;
}

static void see_event(struct watcher *watcher, const struct item *item)
{
    const enum role role = trace_label(watcher->trace, item)->role;
    struct watched_cpu *cpu = watcher->cpu_of[item->track];
    if (role == ROLE_LOSS)
        watcher->lost_ns = item->ns + 1;
    if (cpu == NULL)
        return;
    // An end is no item of its own if the slice comes whole.
    if (item->type != ITEM_END)
        end_silence(watcher, cpu, item->ns);
    if (role != ROLE_INTERRUPT)
        return;
    watcher->stalls->is_known = watcher->stalls->has_interrupts = true;
    cpu->has_ticks |= cpu->busy_since != NEVER;
    const bool is_partial =
        (item->marks & (MARK_UNFINISHED | MARK_BEGAN_BEFORE_TRACE | MARK_CONTINUED)) != 0;
    if (is_partial && item->type == ITEM_BEGIN)
        cpu->partial_ns = item->ns;
    // On a thread's own track, an interrupt may enclose the time for which it was preempted.
    if (is_partial || !watcher->is_cpu_track[item->track])
        return;
    if (item->type == ITEM_SPAN)
        consider(watcher, cpu, item->ns, item->end_ns, SHORTEST_STALL_NS);
    else if (item->type == ITEM_END && item->start_ns != cpu->partial_ns)
        consider(watcher, cpu, item->start_ns, item->ns, SHORTEST_STALL_NS);
}

static void put(void *context, const struct item *item, const struct item_form *form)
{
    struct watcher *watcher = context;
    if (item->type == ITEM_SWITCH)
        see_switch(watcher, item);
    else if (item->type == ITEM_WAKEUP)
        watcher->woken_ns[item->track] = item->ns;
    else if (item->type <= ITEM_END)
        see_event(watcher, item);
    sink_put(watcher->next, item, form);
}

static bool put_arrow(void *context, const struct arrow_end *from, const struct arrow_end *to)
{
    const struct item_sink *next = ((const struct watcher *)context)->next;
    return next->put_arrow(next->context, from, to);
}

static void finish(void *context)
{
    const struct watcher *watcher = context;
    struct stalls *stalls = watcher->stalls;
    for (const struct stall *stall = NULL; (stall = sorter_next(watcher->found)) != NULL;) {
        const uint64_t from_ns = max_u64(stall->from_ns, stall->cpu->counted_until);
        stalls->total_ns =
            add_saturating(stalls->total_ns, subtract_saturating(stall->to_ns, from_ns));
        stall->cpu->counted_until = max_u64(from_ns, stall->to_ns);
    }
    watcher->next->finish(watcher->next->context);
}

static void play(void *context, const struct item_sink *sink)
{
    struct watcher *watcher = context;
    watcher->next = sink;
    watcher->source.play(watcher->source.context,
                         &(struct item_sink){put, put_arrow, finish, watcher});
}

struct item_source stalls_watch(struct stalls *stalls, const struct trace *trace,
                                struct item_source source)
{
    const size_t tracks = trace_track_count(trace);
    const size_t cpus = trace->extent.cpus;
    struct watcher *watcher = heap_alloc(trace->heap, 1, sizeof *watcher);
    *stalls = (struct stalls){.is_known = trace->has_switches};
    *watcher = (struct watcher){
        .stalls = stalls,
        .trace = trace,
        .source = source,
        .found = sorter_new(trace->scratch, sizeof(struct stall), SORTER_BUDGET),
        .cpus = heap_alloc(trace->heap, cpus + 1, sizeof(struct watched_cpu)),
        .cpu_of = (struct watched_cpu **)heap_alloc(trace->heap, tracks, sizeof(void *)),
        .is_cpu_track = heap_alloc(trace->heap, tracks, sizeof(bool)),
        .woken_ns = heap_alloc(trace->heap, tracks, sizeof(uint64_t)),
    };
    for (size_t i = 0; i <= cpus; i++)
        watcher->cpus[i] =
            (struct watched_cpu){.idle_since = NEVER, .busy_since = NEVER, .partial_ns = NEVER};
    for (size_t i = 0; i < tracks; i++) {
        uint16_t cpu = 0;
        watcher->woken_ns[i] = NEVER;
        watcher->is_cpu_track[i] = event_thread_is_cpu(trace_thread(trace, i), &cpu);
        // The last stands for the CPUs that never switch.
        if (watcher->is_cpu_track[i])
            watcher->cpu_of[i] = &watcher->cpus[min_size(cpu, cpus)];
    }
    return (struct item_source){play, watcher};
}

#include "analysis/compare/measure.h"

#include "analysis/ledger.h"
#include "analysis/rows.h"
#include "analysis/why/activity.h"
#include "base/durations.h"
#include "fxt/names.h"

struct wait_sum {
    struct durations lengths;
    uint64_t squares; // of each wait, in microseconds
};

// Of a thread, a pool or a process.
struct thread_sums {
    struct named_thread *named;
    size_t members;
    bool is_active;
    struct durations bursts; // the CPU time from each block to the next
    struct durations cpu_waits;
    uint64_t busiest_ns;
    // One wait may show as either of a pair, or as both.
    struct wait_sum mutexes;
    struct wait_sum mutex_queues;
    struct wait_sum futex_syscalls;
    struct wait_sum futex_slices;
    struct example longest_lock_wait;
    struct example longest_cpu_wait;
};

// Of one label on one of those.
struct slice_sums {
    struct thread_sums *thread;
    const struct event_label *label;
    uint64_t count;
    struct durations lengths; // of those that are seen whole
    struct example slowest;   // of those, and of the ones that the window cuts
    struct example hanging;
};

enum slice_use {
    USE_NONE,
    USE_MIRROR, // counted, in case there are no syscalls
    USE_WAIT,   // counted; its length is not the thread's doing
    USE_TIMED,
};

struct track_sums {
    struct thread_sums *scopes[SCOPES]; // all NULL unless it is chosen
    uint64_t burst_ns;                  // so far
    uint64_t busy_ns;
};

struct measurer {
    struct comparison *comparison;
    struct figure_table *table;
    struct compared_run *run;
    bool is_new;
    struct trace *trace;
    struct heap *heap; // the run's
    struct track_sums *tracks;
    const struct activity *activities; // by label
    enum slice_use *uses;              // by label
    struct list threads;
    struct map slices_by_owner;
    struct list slices;
};

static bool is_among(const char *text, const char *const *texts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(text, texts[i]) == 0)
            return true;
    }
    return false;
}

static bool is_lock_wait(const struct activity *activity)
{
    return activity->is_wait && reason_is_lock(activity->reason);
}

static bool is_futex_syscall(const struct event_label *label)
{
    return label->role == ROLE_SYSCALL && strncmp(label->name->text, "futex_", 6) == 0;
}

// Interrupts and the scheduler's events follow the machine and the clock, not the software.
static enum slice_use use_of(const struct activity *activity)
{
    const struct event_label *label = activity->label;
    static const char *const unused[] = {FXT_CATEGORY_SCHED, FXT_CATEGORY_META, FXT_CATEGORY_MARKER,
                                         FXT_CATEGORY_CONTENTION};
    static const char *const mirrors[] = {FXT_CATEGORY_IPC, FXT_CATEGORY_CHANNEL,
                                          FXT_CATEGORY_TASKS, FXT_CATEGORY_LIFECYCLE};
    if (label->role == ROLE_INTERRUPT || activity->is_annotation ||
        is_among(label->category->text, unused, COUNT_OF(unused)))
        return USE_NONE;
    if (is_among(label->category->text, mirrors, COUNT_OF(mirrors)))
        return USE_MIRROR;
    return activity->is_wait ? USE_WAIT : USE_TIMED;
}

static void keep_longest(struct example *example, const struct measurer *measurer, uint32_t track,
                         uint64_t start_ns, uint64_t length_ns)
{
    const struct trace *trace = measurer->trace;
    if (length_ns > example->length_ns) {
        *example = (struct example){trace_thread(trace, track)->tid,
                                    selection_clip(&trace->selection, start_ns), length_ns};
    }
}

static void keep_longest_slice(struct example *example, const struct measurer *measurer,
                               const struct ledger_slice *slice)
{
    keep_longest(example, measurer, slice->start->track, slice->start->ns, slice->length_ns);
}

// Where a wait for a lock is added up, or NULL if the slice is none.
static struct wait_sum *lock_sum(struct thread_sums *thread, const struct activity *activity,
                                 const struct ledger_slice *slice)
{
    if (is_lock_wait(activity) && activity->reason == WAIT_FUTEX)
        return slice->label->role == ROLE_SYSCALL ? &thread->futex_syscalls : &thread->futex_slices;
    if (is_lock_wait(activity))
        return &thread->mutexes;
    const bool is_in_futex_call =
        ledger_parent(slice) != NULL && is_futex_syscall(ledger_parent(slice));
    return (slice->start->marks & MARKS_OF_REASON) != 0 && !is_in_futex_call ? &thread->mutex_queues
                                                                             : NULL;
}

static const struct wait_sum *longer(const struct wait_sum *a, const struct wait_sum *b)
{
    return a->lengths.total_ns > b->lengths.total_ns ? a : b;
}

static void count_slice(struct measurer *measurer, struct thread_sums *thread,
                        const struct ledger_slice *slice)
{
    const uint64_t key = join_words(thread->named->index, slice->label->index);
    struct slice_sums *sums =
        rows_find(&measurer->slices, &measurer->slices_by_owner, key, sizeof *sums);
    sums->thread = thread;
    sums->label = slice->label;
    sums->count++;
    // A process's threads do different jobs, so only their sums mean anything.
    if (measurer->uses[slice->label->index] != USE_TIMED || thread->named->scope == SCOPE_PROCESS ||
        measurer->comparison->rules.counts_only)
        return;
    const unsigned marks = slice->start->marks;
    if (activity_may_hang(&measurer->activities[slice->label->index], measurer->trace, marks,
                          (marks & MARK_CLIPPED) != 0 ? UINT64_MAX
                                                      : slice->start->ns + slice->length_ns))
        keep_longest_slice(&sums->hanging, measurer, slice);
    if ((marks & (MARK_UNFINISHED | MARK_BEGAN_BEFORE_TRACE | MARK_CONTINUED)) != 0)
        return;
    keep_longest_slice(&sums->slowest, measurer, slice);
    if ((marks & MARK_CLIPPED) == 0)
        durations_add(&sums->lengths, measurer->trace->scratch, slice->length_ns);
}

static void add_slice(struct measurer *measurer, struct thread_sums *thread,
                      const struct ledger_slice *slice)
{
    struct wait_sum *waits = lock_sum(thread, &measurer->activities[slice->label->index], slice);
    if (waits != NULL) {
        const uint64_t us = min_u64(slice->length_ns / 1000, UINT32_MAX);
        durations_add(&waits->lengths, measurer->trace->scratch, slice->length_ns);
        waits->squares = add_saturating(waits->squares, us * us);
        keep_longest_slice(&thread->longest_lock_wait, measurer, slice);
        thread->is_active = true;
    }
    if (measurer->uses[slice->label->index] != USE_NONE) {
        count_slice(measurer, thread, slice);
        thread->is_active = true;
    }
}

// The order of the slices does not matter, so a capture and its FXT have one fingerprint.
static void add_to_fingerprint(struct compared_run *run, uint64_t start_ns, uint64_t length_ns)
{
    const uint64_t times[] = {start_ns, length_ns};
    run->fingerprint += hash_words(times, COUNT_OF(times), 0);
}

static void on_slice(void *context, const struct ledger_slice *slice)
{
    struct measurer *measurer = context;
    const struct track_sums *track = &measurer->tracks[slice->start->track];
    add_to_fingerprint(measurer->run, slice->start->ns, slice->length_ns);
    for (size_t i = 0; i < SCOPES; i++) {
        if (track->scopes[i] != NULL)
            add_slice(measurer, track->scopes[i], slice);
    }
}

static void add_busy_time(struct measurer *measurer, uint32_t number, uint64_t ns)
{
    struct track_sums *track = &measurer->tracks[number];
    track->busy_ns = add_saturating(track->busy_ns, ns);
    for (size_t i = 0; i < SCOPES; i++) {
        struct thread_sums *thread = track->scopes[i];
        if (thread == NULL)
            continue;
        thread->is_active = true;
        if (track->busy_ns > thread->busiest_ns) {
            thread->busiest_ns = track->busy_ns;
            thread->named->tid = trace_thread(measurer->trace, number)->tid;
        }
    }
}

static void end_burst(const struct measurer *measurer, struct track_sums *track)
{
    for (size_t i = 0; i < SCOPES && track->burst_ns > 0; i++) {
        if (track->scopes[i] != NULL)
            durations_add(&track->scopes[i]->bursts, measurer->trace->scratch, track->burst_ns);
    }
    track->burst_ns = 0;
}

static void on_run(void *context, const struct ledger_run *run)
{
    struct measurer *measurer = context;
    struct track_sums *track = &measurer->tracks[run->track];
    add_to_fingerprint(measurer->run, run->cpu, run->length_ns);
    add_busy_time(measurer, run->track, run->length_ns);
    track->burst_ns = add_saturating(track->burst_ns, run->length_ns);
    if (!run->ended_runnable)
        end_burst(measurer, track);
}

static void on_wait(void *context, uint32_t track, struct ledger_wait wait)
{
    struct measurer *measurer = context;
    add_busy_time(measurer, track, wait.length_ns);
    for (size_t i = 0; i < SCOPES; i++) {
        struct thread_sums *thread = measurer->tracks[track].scopes[i];
        if (thread == NULL)
            continue;
        durations_add(&thread->cpu_waits, measurer->trace->scratch, wait.length_ns);
        keep_longest(&thread->longest_cpu_wait, measurer, track, wait.start_ns, wait.length_ns);
    }
}

static void on_loss(void *context, const struct loss_span *loss)
{
    const struct measurer *measurer = context;
    const struct trace *trace = measurer->trace;
    struct compared_run *run = measurer->run;
    const uint64_t whole_ns = subtract_saturating(loss->mark.ns, trace->extent.first_ns);
    if (run->loss != NULL && run->whole_ns <= whole_ns)
        return;
    run->loss = figures_name(measurer->table, trace_label(trace, &loss->mark)->name->text)->text;
    run->whole_ns = whole_ns;
}

static void add_member(struct thread_sums *sums, const struct trace_thread *thread)
{
    struct named_thread *named = sums->named;
    const struct interned *process = thread->process->name;
    const bool is_first = sums->members++ == 0;
    named->tid = thread->tid;
    named->is_one_thread = is_first && strcmp(named->name->text, thread->name->text) == 0 &&
                           strcmp(named->process->text, process->text) == 0;
    named->has_own_names =
        (is_first || named->has_own_names) &&
        options_name_fits(named->process->text, process->text, process->length) &&
        options_name_fits(named->name->text, thread->name->text, thread->name->length);
}

static void match_threads(struct measurer *measurer)
{
    const struct trace *trace = measurer->trace;
    struct map by_index;
    map_init(&by_index, measurer->heap);
    for (size_t i = 0; i < trace_track_count(trace); i++) {
        const struct trace_thread *thread = trace_thread(trace, i);
        if (!selection_keeps_thread(thread))
            continue;
        struct named_thread *const *wider = figures_thread(measurer->table, thread)->wider;
        for (size_t scope = 0; scope < SCOPES; scope++) {
            if (wider[scope] == NULL)
                continue;
            struct thread_sums *sums =
                rows_find(&measurer->threads, &by_index, wider[scope]->index, sizeof *sums);
            sums->named = wider[scope];
            add_member(measurer->tracks[i].scopes[scope] = sums, thread);
        }
    }
}

static struct trace_group *note_group(struct measurer *measurer, const char *name)
{
    struct trace_group *group = figures_group(measurer->table, name);
    group->runs += group->last_run != measurer->comparison->run_count;
    group->last_run = measurer->comparison->run_count;
    group->file = measurer->run->file;
    return group;
}

// Returns the group that this run's waits for locks are known from.
static struct trace_group *note_groups(struct measurer *measurer)
{
    const struct trace *trace = measurer->trace;
    struct trace_group *of_syscalls = NULL;
    struct trace_group *of_locks = NULL;
    bool has_faults = false;
    bool has_irqs = false;
    bool is_todays = false;
    for (size_t i = 0; i < trace->labels.all.count; i++) {
        const struct event_label *label = trace->labels.all.items[i];
        measurer->uses[i] = use_of(&measurer->activities[i]);
        if (!label->is_kept)
            continue;
        struct trace_group *group = note_group(measurer, label->category->text);
        has_faults |= label->role == ROLE_PAGE_FAULT;
        has_irqs |= label->role == ROLE_INTERRUPT;
        is_todays |= label->is_any_vector;
        if (label->role == ROLE_SYSCALL)
            of_syscalls = group;
        if (label->role != ROLE_SYSCALL && is_lock_wait(&measurer->activities[i])) {
            of_locks = group;
            group->is_used |= !measurer->comparison->rules.counts_only;
        }
    }
    // Older kernels log faults with their interrupts, so there none means none.
    if (has_faults || (has_irqs && !is_todays))
        note_group(measurer, GROUP_FAULTS);
    if (trace->has_switches && trace->selection.keeps_scheduling)
        note_group(measurer, GROUP_SWITCHES);
    if (of_syscalls != NULL && of_locks != NULL)
        of_locks->adds_lock_waits = true;
    return of_syscalls != NULL ? of_syscalls : of_locks;
}

static void record(struct measurer *measurer, const struct thread_sums *thread, struct gauge *gauge,
                   struct reading reading, struct example example)
{
    struct figure *figure = figures_find(measurer->table, thread->named, gauge);
    reading.run = measurer->comparison->run_count - 1;
    figures_record(measurer->table, figure, measurer->is_new, reading);
    figure->example = example;
}

static uint64_t total_at_percentile(const struct durations *times, uint64_t percent)
{
    const uint64_t ns = durations_percentile(times, percent);
    return ns < times->total_ns / times->count ? ns * times->count : times->total_ns;
}

static struct reading total_of(const struct durations *times)
{
    const bool are_few = times->count < FEWEST_FOR_QUARTILE;
    return (struct reading){
        .value = times->total_ns,
        .samples = times->count,
        .longest_ns = times->max_ns,
        .steady_ns = are_few ? times->total_ns : total_at_percentile(times, 25),
        .middle_ns = are_few ? times->total_ns : total_at_percentile(times, 50),
    };
}

static struct reading lock_waits_of(const struct thread_sums *thread)
{
    const struct wait_sum *futexes = longer(&thread->futex_syscalls, &thread->futex_slices);
    const struct wait_sum *mutexes = longer(&thread->mutexes, &thread->mutex_queues);
    const struct reading a = total_of(&futexes->lengths);
    const struct reading b = total_of(&mutexes->lengths);
    return (struct reading){
        .value = add_saturating(a.value, b.value),
        .samples = max_u64(a.samples, b.samples),
        .steady_ns = add_saturating(a.steady_ns, b.steady_ns),
        .middle_ns = add_saturating(a.middle_ns, b.middle_ns),
        .squares = add_saturating(futexes->squares, mutexes->squares),
    };
}

static void record_thread(struct measurer *measurer, const struct thread_sums *thread,
                          struct trace_group *of_locks)
{
    struct figure_table *table = measurer->table;
    struct named_thread *named = thread->named;
    *(measurer->is_new ? &named->is_in_new : &named->is_in_old) = true;
    *(measurer->is_new ? &named->is_active_in_new : &named->is_active_in_old) |= thread->is_active;
    measurer->run->is_active |= thread->is_active;
    if (!thread->is_active || measurer->comparison->rules.counts_only)
        return;
    if (thread->bursts.total_ns > 0 || thread->cpu_waits.total_ns > 0) {
        struct trace_group *group = figures_group(table, GROUP_SWITCHES);
        group->is_used = true;
        record(measurer, thread, figures_gauge(table, METRIC_CPU, group, ""),
               total_of(&thread->bursts), (struct example){0});
        record(measurer, thread, figures_gauge(table, METRIC_RUNNABLE, group, ""),
               total_of(&thread->cpu_waits), thread->longest_cpu_wait);
    }
    if (of_locks != NULL)
        record(measurer, thread, figures_gauge(table, METRIC_LOCK_WAIT, of_locks, ""),
               lock_waits_of(thread), thread->longest_lock_wait);
}

static void record_length(struct measurer *measurer, const struct slice_sums *sums,
                          struct trace_group *group, enum metric metric, uint64_t ns)
{
    record(measurer, sums->thread,
           figures_gauge(measurer->table, metric, group, sums->label->name->text),
           (struct reading){.value = ns, .samples = sums->lengths.count},
           metric == METRIC_HANG ? sums->hanging : sums->slowest);
}

static void record_lengths(struct measurer *measurer, const struct slice_sums *sums,
                           struct trace_group *group)
{
    const struct durations *lengths = &sums->lengths;
    const uint64_t slowest_ns = sums->slowest.length_ns;
    // A hang in NEW is held against the longest that an OLD run waited, whether that ended or not.
    const uint64_t hang_ns = max_u64(sums->hanging.length_ns, measurer->is_new ? 0 : slowest_ns);
    if (hang_ns > 0)
        record_length(measurer, sums, group, METRIC_HANG, hang_ns);
    if (slowest_ns == 0)
        return;
    record_length(measurer, sums, group, METRIC_MAX, measurer->is_new ? slowest_ns : hang_ns);
    struct named_thread *named = sums->thread->named;
    named->old_longest_ns = max_u64(named->old_longest_ns, measurer->is_new ? 0 : slowest_ns);
    if (lengths->count < FEWEST_FOR_ANY_MEDIAN)
        return;
    const uint64_t median_ns = durations_percentile(lengths, 50);
    record_length(measurer, sums, group, METRIC_P50, median_ns);
    if (sums->label->role == ROLE_SYSCALL && median_ns < SHORTEST_STALL_NS &&
        measurer->activities[sums->label->index].reason == WAIT_OTHER)
        measurer->run->jitter_ns = max_u64(measurer->run->jitter_ns, slowest_ns - median_ns);
    if (lengths->count >= FEWEST_FOR_P99)
        record_length(measurer, sums, group, METRIC_P99, durations_percentile(lengths, 99));
}

static void record_slices(struct measurer *measurer, const struct slice_sums *sums)
{
    const struct event_label *label = sums->label;
    const enum slice_use use = measurer->uses[label->index];
    const bool is_fault = label->role == ROLE_PAGE_FAULT;
    struct trace_group *group =
        figures_group(measurer->table, is_fault ? GROUP_FAULTS : label->category->text);
    group->is_used |= use != USE_MIRROR;
    group->has_counts |= use != USE_MIRROR && !is_fault;
    struct gauge *gauge =
        figures_gauge(measurer->table, is_fault ? METRIC_PAGE_FAULTS : METRIC_COUNT, group,
                      is_fault ? "" : label->name->text);
    gauge->is_syscall = label->role == ROLE_SYSCALL;
    gauge->is_waiting = measurer->activities[label->index].is_wait || is_futex_syscall(label);
    gauge->mirrors_syscalls = use == USE_MIRROR;
    record(measurer, sums->thread, gauge, (struct reading){.value = sums->count},
           (struct example){0});
    record_lengths(measurer, sums, group);
}

// A run's sums are those of the time for which its CPUs are known.
static void settle_losses(struct compared_run *run, const struct coverage *coverage,
                          const struct diagnostics *diagnostics)
{
    const uint32_t cpus = (uint32_t)max_u64(coverage->trace->extent.cpus, 1);
    const unsigned unmarked = coverage_unmarked_losses(coverage->trace, diagnostics);
    if (unmarked != 0) {
        run->loss = loss_name((unmarked & LOSS_DAMAGE) != 0 ? LOSS_DAMAGE : LOSS_BUFFER_FULL);
        run->whole_ns = 0;
    }
    if (coverage->count == 0)
        return;
    run->duration_ns = 0;
    for (uint32_t cpu = 0; cpu < cpus; cpu++)
        run->duration_ns += coverage_known_ns(coverage, cpu) / cpus;
}

void measure_run(struct comparison *comparison, struct trace *trace, struct item_source items,
                 const struct diagnostics *diagnostics)
{
    struct heap *heap = trace->heap;
    struct measurer measurer = {
        .comparison = comparison,
        .table = &comparison->table,
        .run = &comparison->runs[comparison->run_count - 1],
        .is_new = comparison->run_count == comparison->rules.runs,
        .trace = trace,
        .heap = heap,
        .tracks = heap_alloc(heap, trace_track_count(trace), sizeof(struct track_sums)),
        .activities = activity_table(trace),
        .uses = heap_alloc(heap, trace->labels.all.count, sizeof(enum slice_use)),
    };
    map_init(&measurer.slices_by_owner, heap);
    match_threads(&measurer);
    struct trace_group *of_locks = note_groups(&measurer);
    const struct coverage *coverage = ledger_play_kept(
        trace, stalls_watch(&measurer.run->stalls, trace, items),
        &(struct ledger_observer){&measurer, on_slice, on_run, on_wait, NULL, on_loss, NULL, NULL});
    settle_losses(measurer.run, coverage, diagnostics);
    for (size_t i = 0; i < trace_track_count(trace); i++)
        end_burst(&measurer, &measurer.tracks[i]);
    for (size_t i = 0; i < measurer.threads.count; i++)
        record_thread(&measurer, measurer.threads.items[i], of_locks);
    for (size_t i = 0; i < measurer.slices.count; i++)
        record_slices(&measurer, measurer.slices.items[i]);
}

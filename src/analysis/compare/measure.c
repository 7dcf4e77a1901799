#include "analysis/compare/measure.h"

#include "analysis/ledger.h"
#include "analysis/rows.h"
#include "analysis/why/activity.h"
#include "base/durations.h"
#include "fxt/names.h"

// With fewer, the median is chance, and the 99th percentile is one of the two slowest.
enum {
    MIN_P50_SAMPLES = 20,
    MIN_P99_SAMPLES = 200,
};

#define GROUP_SWITCHES "context switches"
#define GROUP_FAULTS "page faults" // whose category depends on the kernel

struct wait_sum {
    uint64_t ns;
    uint64_t squares; // of each wait, in microseconds
};

struct thread_sums {
    struct named_thread *named;
    size_t members;
    bool is_active;
    uint64_t cpu_ns;
    uint64_t runnable_ns;
    uint64_t busiest_ns;
    // One wait may show as either of a pair, or as both.
    struct wait_sum mutexes;
    struct wait_sum mutex_queues;
    struct wait_sum futex_syscalls;
    struct wait_sum futex_slices;
    struct example longest_lock_wait;
};

// Of one label on one named thread.
struct slice_sums {
    struct thread_sums *thread;
    const struct event_label *label;
    uint64_t count;
    struct durations lengths; // of those that are seen whole
    struct example slowest;
};

enum slice_use {
    USE_NONE,
    USE_MIRROR, // counted, in case there are no syscalls
    USE_WAIT,   // counted; its length is not the thread's doing
    USE_TIMED,
};

struct track_sums {
    struct thread_sums *thread; // NULL unless it is chosen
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
    return activity->is_wait && activity->reason >= WAIT_FUTEX;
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

static void keep_longest(struct example *example, const struct measurer *measurer,
                         const struct ledger_slice *slice)
{
    const struct trace *trace = measurer->trace;
    if (slice->length_ns > example->length_ns) {
        *example =
            (struct example){trace_thread(trace, slice->start->track)->tid,
                             selection_clip(&trace->selection, slice->start->ns), slice->length_ns};
    }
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
    return a->ns > b->ns ? a : b;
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
    const unsigned partial =
        MARK_UNFINISHED | MARK_BEGAN_BEFORE_TRACE | MARK_CONTINUED | MARK_CLIPPED;
    if (measurer->uses[slice->label->index] != USE_TIMED || (slice->start->marks & partial) != 0 ||
        measurer->comparison->rules.counts_only)
        return;
    durations_add(&sums->lengths, measurer->trace->scratch, slice->length_ns);
    keep_longest(&sums->slowest, measurer, slice);
}

static void on_slice(void *context, const struct ledger_slice *slice)
{
    struct measurer *measurer = context;
    struct thread_sums *thread = measurer->tracks[slice->start->track].thread;
    measurer->run->fingerprint += slice->start->ns * 3 + slice->length_ns;
    if (thread == NULL)
        return;
    struct wait_sum *waits = lock_sum(thread, &measurer->activities[slice->label->index], slice);
    if (waits != NULL) {
        const uint64_t us = min_u64(slice->length_ns / 1000, UINT32_MAX);
        waits->ns = add_saturating(waits->ns, slice->length_ns);
        waits->squares = add_saturating(waits->squares, us * us);
        keep_longest(&thread->longest_lock_wait, measurer, slice);
        thread->is_active = true;
    }
    if (measurer->uses[slice->label->index] != USE_NONE) {
        count_slice(measurer, thread, slice);
        thread->is_active = true;
    }
}

// Returns NULL unless the thread is chosen.
static struct thread_sums *add_busy_time(struct measurer *measurer, uint32_t number, uint64_t ns)
{
    struct track_sums *track = &measurer->tracks[number];
    struct thread_sums *thread = track->thread;
    if (thread == NULL)
        return NULL;
    thread->is_active = true;
    track->busy_ns = add_saturating(track->busy_ns, ns);
    if (track->busy_ns > thread->busiest_ns && measurer->is_new) {
        thread->busiest_ns = track->busy_ns;
        thread->named->tid = trace_thread(measurer->trace, number)->tid;
    }
    return thread;
}

static void on_run(void *context, const struct ledger_run *run)
{
    struct thread_sums *thread = add_busy_time(context, run->track, run->length_ns);
    ((struct measurer *)context)->run->fingerprint += run->length_ns * run->length_ns;
    if (thread != NULL)
        thread->cpu_ns = add_saturating(thread->cpu_ns, run->length_ns);
}

static void on_wait(void *context, uint32_t track, struct ledger_wait wait)
{
    struct thread_sums *thread = add_busy_time(context, track, wait.length_ns);
    if (thread != NULL)
        thread->runnable_ns = add_saturating(thread->runnable_ns, wait.length_ns);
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

static void match_threads(struct measurer *measurer)
{
    const struct trace *trace = measurer->trace;
    struct map by_index;
    map_init(&by_index, measurer->heap);
    for (size_t i = 0; i < trace_track_count(trace); i++) {
        const struct trace_thread *thread = trace_thread(trace, i);
        if (!selection_keeps_thread(thread))
            continue;
        struct named_thread *named = figures_thread(measurer->table, thread);
        struct thread_sums *sums =
            rows_find(&measurer->threads, &by_index, named->index, sizeof *sums);
        sums->named = named;
        measurer->tracks[i].thread = sums;
        named->tid = thread->tid;
        named->needs_ids = ++sums->members > 1 ||
                           strcmp(named->name->text, thread->name->text) != 0 ||
                           strcmp(named->process->text, thread->process->name->text) != 0;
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
    return of_syscalls != NULL ? of_syscalls : of_locks;
}

static struct figure *record(struct measurer *measurer, const struct thread_sums *thread,
                             enum metric metric, struct trace_group *group, const char *name,
                             uint64_t value)
{
    struct gauge *gauge = figures_gauge(measurer->table, metric, group, name);
    struct figure *figure = figures_find(measurer->table, thread->named, gauge);
    figures_record(figure, measurer->is_new, value);
    return figure;
}

static void record_thread(struct measurer *measurer, const struct thread_sums *thread,
                          struct trace_group *of_locks)
{
    struct named_thread *named = thread->named;
    *(measurer->is_new ? &named->is_in_new : &named->is_in_old) = true;
    *(measurer->is_new ? &named->is_active_in_new : &named->is_active_in_old) |= thread->is_active;
    measurer->run->is_active |= thread->is_active;
    if (!thread->is_active || measurer->comparison->rules.counts_only)
        return;
    if (thread->cpu_ns > 0) {
        struct trace_group *group = figures_group(measurer->table, GROUP_SWITCHES);
        group->is_used = true;
        record(measurer, thread, METRIC_CPU, group, "", thread->cpu_ns);
        record(measurer, thread, METRIC_RUNNABLE, group, "", thread->runnable_ns);
    }
    if (of_locks == NULL)
        return;
    const struct wait_sum *futexes = longer(&thread->futex_syscalls, &thread->futex_slices);
    const struct wait_sum *mutexes = longer(&thread->mutexes, &thread->mutex_queues);
    struct figure *figure = record(measurer, thread, METRIC_LOCK_WAIT, of_locks, "",
                                   add_saturating(futexes->ns, mutexes->ns));
    uint64_t *variance = measurer->is_new ? &figure->new_variance : &figure->old_variance;
    *variance = max_u64(*variance, add_saturating(futexes->squares, mutexes->squares));
    figure->example = thread->longest_lock_wait;
}

static void record_percentile(struct measurer *measurer, const struct slice_sums *sums,
                              struct trace_group *group, enum metric metric, uint64_t percent)
{
    struct figure *figure = record(measurer, sums->thread, metric, group, sums->label->name->text,
                                   durations_percentile(&sums->lengths, percent));
    figure->samples = min_u64(figure->samples, sums->lengths.count);
    figure->example = sums->slowest;
}

static void record_slices(struct measurer *measurer, const struct slice_sums *sums)
{
    const struct event_label *label = sums->label;
    const enum slice_use use = measurer->uses[label->index];
    struct trace_group *group = figures_group(
        measurer->table, label->role == ROLE_PAGE_FAULT ? GROUP_FAULTS : label->category->text);
    group->is_used |= use != USE_MIRROR;
    if (label->role == ROLE_PAGE_FAULT) {
        record(measurer, sums->thread, METRIC_PAGE_FAULTS, group, "", sums->count);
    } else {
        struct gauge *gauge =
            record(measurer, sums->thread, METRIC_COUNT, group, label->name->text, sums->count)
                ->gauge;
        gauge->is_syscall = label->role == ROLE_SYSCALL;
        gauge->is_waiting = measurer->activities[label->index].is_wait || is_futex_syscall(label);
        gauge->mirrors_syscalls = use == USE_MIRROR;
    }
    // An instant has no length to compare.
    if (sums->lengths.count >= MIN_P50_SAMPLES && sums->slowest.length_ns > 0)
        record_percentile(measurer, sums, group, METRIC_P50, 50);
    if (sums->lengths.count >= MIN_P99_SAMPLES && sums->slowest.length_ns > 0)
        record_percentile(measurer, sums, group, METRIC_P99, 99);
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
        trace, items,
        &(struct ledger_observer){&measurer, on_slice, on_run, on_wait, NULL, on_loss, NULL});
    settle_losses(measurer.run, coverage, diagnostics);
    for (size_t i = 0; i < measurer.threads.count; i++)
        record_thread(&measurer, measurer.threads.items[i], of_locks);
    for (size_t i = 0; i < measurer.slices.count; i++)
        record_slices(&measurer, measurer.slices.items[i]);
}

#include "analysis/stats/stats.h"

static int compare_cpus(const void *left, const void *right)
{
    const struct cpu_stats *a = row_at(left);
    const struct cpu_stats *b = row_at(right);
    return ascending(a->cpu, b->cpu);
}

static int compare_loads(const void *left, const void *right)
{
    const struct cpu_stats *a = row_at(left);
    const struct cpu_stats *b = row_at(right);
    return or_else(ascending(b->runs.total_ns + b->idle_irq_ns, a->runs.total_ns + a->idle_irq_ns),
                   compare_cpus(left, right));
}

static int compare_threads(const void *left, const void *right)
{
    const struct thread_stats *a = row_at(left);
    const struct thread_stats *b = row_at(right);
    return or_else(ascending(b->runs.total_ns, a->runs.total_ns),
                   or_else(ascending(b->page_faults.count, a->page_faults.count),
                           ascending(a->thread->tid, b->thread->tid)));
}

static int compare_slices(const void *left, const void *right)
{
    const struct slice_stats *a = row_at(left);
    const struct slice_stats *b = row_at(right);
    return or_else(or_else(ascending(b->slices.total_ns, a->slices.total_ns),
                           ascending(b->slices.count, a->slices.count)),
                   or_else(strcmp(a->label->category->text, b->label->category->text),
                           strcmp(a->label->name->text, b->label->name->text)));
}

static int compare_channels(const void *left, const void *right)
{
    const struct channel_stats *a = row_at(left);
    const struct channel_stats *b = row_at(right);
    return or_else(ascending(b->messages.count, a->messages.count),
                   or_else(ascending(a->sender->pid, b->sender->pid),
                           ascending(a->receiver->pid, b->receiver->pid)));
}

static int compare_locks(const void *left, const void *right)
{
    const struct lock_stats *a = row_at(left);
    const struct lock_stats *b = row_at(right);
    return or_else(or_else(ascending(b->waits.total_ns, a->waits.total_ns),
                           ascending(a->lock.address, b->lock.address)),
                   or_else(ascending(a->process->pid, b->process->pid),
                           ascending(b->lock.kind, a->lock.kind)));
}

static int compare_processes(const void *left, const void *right)
{
    const struct process_stats *a = row_at(left);
    const struct process_stats *b = row_at(right);
    return or_else(ascending(b->cpu_ns, a->cpu_ns),
                   or_else(ascending(b->page_faults, a->page_faults),
                           ascending(a->process->pid, b->process->pid)));
}

static int compare_calls(const void *left, const void *right)
{
    const struct call_stats *a = row_at(left);
    const struct call_stats *b = row_at(right);
    return or_else(or_else(ascending(b->lengths.total_ns, a->lengths.total_ns),
                           ascending(a->caller->pid, b->caller->pid)),
                   or_else(ascending(a->server->pid, b->server->pid),
                           strcmp(a->method != NULL ? a->method->name->text : "",
                                  b->method != NULL ? b->method->name->text : "")));
}

static int compare_wakers(const void *left, const void *right)
{
    const struct waker_stats *a = row_at(left);
    const struct waker_stats *b = row_at(right);
    return or_else(ascending(b->wakeups.total_ns, a->wakeups.total_ns),
                   or_else(ascending(a->woken->tid, b->woken->tid),
                           ascending(a->waker != NULL ? a->waker->tid : UINT64_MAX,
                                     b->waker != NULL ? b->waker->tid : UINT64_MAX)));
}

static int compare_on_cpu(const void *left, const void *right)
{
    const struct slice_stats *a = row_at(left);
    const struct slice_stats *b = row_at(right);
    return or_else(ascending(b->on_cpu_ns, a->on_cpu_ns), compare_slices(left, right));
}

void stats_rank_by_cpu_time(const struct list *slices)
{
    rows_sort(slices, compare_on_cpu);
}

void stats_rank_cpus(const struct stats *stats, size_t usual)
{
    const struct list shown = {stats->cpus.items, stats_rows_shown(stats, &stats->cpus, usual), 0};
    rows_sort(&stats->cpus, compare_loads);
    rows_sort(&shown, compare_cpus);
}

void stats_rank_wakers(const struct stats *stats, const struct list *wakers, size_t usual)
{
    rows_sort_first(wakers, stats_rows_shown(stats, wakers, usual), compare_wakers);
}

void stats_rank(struct stats *stats)
{
    rows_sort(&stats->processes, compare_processes);
    rows_sort(&stats->calls, compare_calls);
    rows_sort(&stats->threads, compare_threads);
    rows_sort(&stats->syscalls, compare_slices);
    rows_sort(&stats->irqs, compare_slices);
    rows_sort(&stats->other_slices, compare_slices);
    rows_sort(&stats->channels, compare_channels);
    rows_sort(&stats->locks, compare_locks);
}

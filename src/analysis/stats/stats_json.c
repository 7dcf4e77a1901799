#include "analysis/stats/stats.h"

#include "base/json.h"

typedef void row_fn(struct json *json, const struct recorded *recorded, const void *item);

static void put_cpu(struct json *json, const struct recorded *recorded, const void *item)
{
    const struct cpu_stats *row = item;
    json_number(json, "cpu", row->cpu);
    json_number_if(json, row->known_ns > 0 || row->runs.count > 0, "busy_ns", row->runs.total_ns);
    json_number_if(json, recorded->irqs, "irq_ns", row->irq_ns);
    json_number_if(json, recorded->switches, "switches", row->runs.count);
    json_number_if(json, recorded->switches, "known_ns", row->known_ns);
}

static void put_thread(struct json *json, const struct recorded *recorded, const void *item)
{
    const struct thread_stats *row = item;
    json_number(json, "tid", row->thread->tid);
    json_text(json, "name", row->thread->name->text);
    json_number(json, "pid", row->thread->process->pid);
    json_text(json, "process", row->thread->process->name->text);
    json_number_if(json, recorded->switches && !row->is_unplaced, "cpu_ns", row->runs.total_ns);
    json_number_if(json, recorded->switches, "runs", row->runs.count);
    json_number_if(json, recorded->switches, "preemptions", row->preemptions);
    json_number_if(json, recorded->page_faults, "page_faults", row->page_faults.count);
    json_number_if(json, recorded->page_faults, "page_fault_ns", row->page_faults.total_ns);
    json_number_if(json, recorded->wakeups, "wakeups", row->wakeups->count);
    json_number_if(json, recorded->wakeups, "wakeup_latency_total_ns", row->wakeups->total_ns);
    json_number_if(json, recorded->wakeups, "wakeup_latency_max_ns", row->wakeups->max_ns);
    json_number_if(json, recorded->switches, "runnable_ns", row->runnable_ns);
    json_number_if(json, row->wakeups->count > 0, "wakeup_latency_p99_ns",
                   durations_percentile(row->wakeups, 99));
    json_number_if(json, recorded->switches, "untimed_wakes", row->untimed_wakes);
}

static void put_slices(struct json *json, const struct recorded *recorded, const void *item)
{
    const struct slice_stats *row = item;
    const enum role role = row->label->role;
    if (role != ROLE_SYSCALL && role != ROLE_INTERRUPT)
        json_text(json, "category", row->label->category->text);
    json_text(json, "name", row->label->name->text);
    json_number(json, "count", row->slices.count);
    json_number(json, "total_ns", row->slices.total_ns);
    if (role == ROLE_SYSCALL)
        json_number_if(json, recorded->switches, "on_cpu_ns", row->on_cpu_ns);
    else if (role != ROLE_INTERRUPT)
        json_number(json, "self_ns", row->self_ns);
    if (role != ROLE_INTERRUPT) {
        json_number(json, "p50_ns", durations_percentile(&row->lengths, 50));
        json_number(json, "p99_ns", durations_percentile(&row->lengths, 99));
    }
    json_number(json, "max_ns", row->slices.max_ns);
    json_number(json, "unfinished", row->unfinished);
    json_number(json, "began_before_trace", row->began_before_trace);
    json_number(json, "clipped", row->clipped);
    if (role != ROLE_SYSCALL)
        json_number(json, "continued", row->continued);
    if (role == ROLE_INTERRUPT)
        json_number(json, "on_threads", row->slices.count - row->on_cpu_tracks);
}

static void put_channel(struct json *json, const struct recorded *recorded, const void *item)
{
    (void)recorded;
    const struct channel_stats *row = item;
    json_number(json, "sender_pid", row->sender->pid);
    json_text(json, "sender", row->sender->name->text);
    json_number(json, "receiver_pid", row->receiver->pid);
    json_text(json, "receiver", row->receiver->name->text);
    json_number(json, "messages", row->messages.count);
    json_number_if(json, !row->lacks_sizes, "bytes", row->bytes);
    json_number(json, "queue_total_ns", row->messages.total_ns);
    json_number(json, "queue_max_ns", row->messages.max_ns);
    json_number(json, "inferred", row->inferred);
}

static void put_lock(struct json *json, const struct recorded *recorded, const void *item)
{
    (void)recorded;
    const struct lock_stats *row = item;
    lock_put_fields(json, &row->lock);
    json_text(json, "process", row->process->name->text);
    json_number(json, "waits", row->waits.count);
    json_number(json, "threads", row->threads);
    json_number(json, "total_ns", row->waits.total_ns);
    json_number(json, "max_ns", row->waits.max_ns);
    json_number(json, "timeouts", row->timeouts);
}

static void put_process(struct json *json, const struct recorded *recorded, const void *item)
{
    const struct process_stats *row = item;
    json_number(json, "pid", row->process->pid);
    json_text(json, "name", row->process->name->text);
    json_number(json, "threads", row->threads);
    json_number_if(json, recorded->switches, "cpu_ns", row->cpu_ns);
    json_number_if(json, recorded->page_faults, "page_faults", row->page_faults);
    json_number_if(json, recorded->page_faults, "page_fault_ns", row->page_fault_ns);
}

static void put_call(struct json *json, const struct recorded *recorded, const void *item)
{
    (void)recorded;
    const struct call_stats *row = item;
    json_number(json, "caller_pid", row->caller->pid);
    json_text(json, "caller", row->caller->name->text);
    json_number(json, "server_pid", row->server->pid);
    json_text(json, "server", row->server->name->text);
    json_number(json, "calls", row->lengths.count);
    json_number(json, "total_ns", row->lengths.total_ns);
    json_number(json, "p50_ns", durations_percentile(&row->lengths, 50));
    json_number(json, "p99_ns", durations_percentile(&row->lengths, 99));
    json_number(json, "max_ns", row->lengths.max_ns);
    json_text_or_null(json, "method", row->method != NULL ? row->method->name->text : NULL);
}

static void put_waker(struct json *json, const struct recorded *recorded, const void *item)
{
    (void)recorded;
    const struct waker_stats *row = item;
    json_number_if(json, row->waker != NULL, "waker_tid", row->waker != NULL ? row->waker->tid : 0);
    json_text_or_null(json, "waker", row->waker != NULL ? row->waker->name->text : NULL);
    json_number(json, "tid", row->woken->tid);
    json_text(json, "name", row->woken->name->text);
    json_number(json, "wakeups", row->wakeups.count);
    json_number(json, "latency_total_ns", row->wakeups.total_ns);
    json_number(json, "latency_max_ns", row->wakeups.max_ns);
}

static void put_value(struct json *json, const char *key, double value)
{
    print(json_item(json, key), "%.17g", value);
}

static void put_counter(struct json *json, const struct recorded *recorded, const void *item)
{
    (void)recorded;
    const struct counter_stats *row = item;
    const struct counter_series *series = row->series;
    json_text(json, "category", series->label->category->text);
    json_text(json, "name", series->label->name->text);
    json_text(json, "argument", series->argument->text);
    json_number(json, "id", series->id);
    json_number(json, "pid", series->pid);
    json_number(json, "samples", row->samples);
    put_value(json, "min", row->min);
    put_value(json, "max", row->max);
    put_value(json, "last", row->last);
}

static void put_rows(struct json *json, const struct stats *stats, const char *key,
                     const struct list *rows, row_fn *put_row)
{
    json_open_table(json, key);
    for (size_t i = 0; i < stats_rows_shown(stats, rows, 0) && !json->out->failed; i++) {
        json_open_row(json);
        put_row(json, &stats->recorded, rows->items[i]);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_recorded(struct json *json, const struct recorded *recorded)
{
    json->line_break = "\n ";
    json_open(json, "recorded", '{');
    json_flag(json, "switches", recorded->switches);
    json_flag(json, "syscalls", recorded->syscalls);
    json_flag(json, "irqs", recorded->irqs);
    json_flag(json, "page_faults", recorded->page_faults);
    json_flag(json, "wakeups", recorded->wakeups);
    json_flag(json, "channels", recorded->channels);
    json_flag(json, "locks", recorded->locks);
    json_close(json, '}');
}

static void put_latency(struct json *json, const struct stats *stats)
{
    const struct durations *all = &stats->latency->all;
    const struct bucket_range used = histogram_used_buckets(&stats->latency->histogram);
    json->line_break = "\n ";
    json_open(json, "latency", '{');
    json_number_if(json, stats->recorded.wakeups, "count", all->count);
    json_number_if(json, all->count > 0, "p50_ns", durations_percentile(all, 50));
    json_number_if(json, all->count > 0, "p90_ns", durations_percentile(all, 90));
    json_number_if(json, all->count > 0, "p99_ns", durations_percentile(all, 99));
    json_number_if(json, all->count > 0, "max_ns", all->max_ns);
    json_open_table(json, "histogram");
    for (size_t i = used.first; i < used.end; i++) {
        json_open_row(json);
        json_number(json, "below_ns", histogram_bucket_end(i));
        json_number(json, "count", stats->latency->histogram.counts[i]);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}

void stats_print_json(struct printer *out, const struct stats *stats)
{
    struct json document = json_begin(out);
    struct json *json = &document;
    if (stats->file != NULL)
        json_text(json, "file", stats->file);
    json_number(json, "duration_ns", stats->duration_ns);
    losses_put_fields(json, stats->losses);
    json_flag(json, "filtered", stats->is_filtered);
    json_number_if(json, stats->has_message_counts, "channel_writes", stats->channel_writes);
    json_number_if(json, stats->has_message_counts, "channel_reads", stats->channel_reads);
    json_text(json, "generation", stats->generation);
    json_number(json, "ticks_per_second", stats->ticks_per_second);
    json_number(json, "start_ns", stats->start_ns);
    put_recorded(json, &stats->recorded);
    stats_rank_cpus(stats, 0);
    put_rows(json, stats, "cpus", &stats->cpus, put_cpu);
    put_rows(json, stats, "threads", &stats->threads, put_thread);
    put_rows(json, stats, "syscalls", &stats->syscalls, put_slices);
    put_rows(json, stats, "irqs", &stats->irqs, put_slices);
    put_rows(json, stats, "channels", &stats->channels, put_channel);
    put_rows(json, stats, "locks", &stats->locks, put_lock);
    put_rows(json, stats, "other_slices", &stats->other_slices, put_slices);
    put_rows(json, stats, "processes", &stats->processes, put_process);
    put_rows(json, stats, "calls", &stats->calls, put_call);
    stats_rank_wakers(stats, &stats->wakers, 0);
    put_rows(json, stats, "wakers", &stats->wakers, put_waker);
    put_rows(json, stats, "counters", &stats->counters, put_counter);
    put_latency(json, stats);
    json_end(json);
}

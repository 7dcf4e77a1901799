#include "inspect/stats.h"

#include <inttypes.h>

// A JSON object that is being printed on one line.
struct object {
    struct printer *out;
    const struct recorded *recorded;
    size_t fields;
};

typedef void row_fn(struct object *object, const void *item);

static void put_key(struct object *object, const char *key)
{
    print(object->out, "%s\"%s\": ", object->fields++ > 0 ? ", " : "{", key);
}

static void put_if(struct object *object, bool is_known, const char *key, uint64_t number)
{
    put_key(object, key);
    if (is_known)
        print(object->out, "%" PRIu64, number);
    else
        print(object->out, "null");
}

static void put(struct object *object, const char *key, uint64_t number)
{
    put_if(object, true, key, number);
}

static void put_flag(struct object *object, const char *key, bool flag)
{
    put_key(object, key);
    print(object->out, "%s", flag ? "true" : "false");
}

static void put_name(struct object *object, const char *key, const struct name *name)
{
    put_key(object, key);
    print_quoted(object->out, name->text, name->length);
}

static void put_cpu(struct object *object, const void *item)
{
    const struct cpu_stats *row = item;
    put(object, "cpu", row->cpu);
    put_if(object, object->recorded->switches, "busy_ns", row->runs.total_ns);
    put_if(object, object->recorded->irqs, "irq_ns", row->irq_ns);
    put_if(object, object->recorded->switches, "switches", row->runs.count);
}

static void put_thread(struct object *object, const void *item)
{
    const struct thread_stats *row = item;
    const struct recorded *recorded = object->recorded;
    put(object, "tid", row->thread->tid);
    put_name(object, "name", row->thread->name);
    put(object, "pid", row->thread->process->pid);
    put_name(object, "process", row->thread->process->name);
    put_if(object, recorded->switches, "cpu_ns", row->runs.total_ns);
    put_if(object, recorded->switches, "runs", row->runs.count);
    put_if(object, recorded->switches, "preemptions", row->preemptions);
    put_if(object, recorded->page_faults, "page_faults", row->page_faults.count);
    put_if(object, recorded->page_faults, "page_fault_ns", row->page_faults.total_ns);
    put_if(object, recorded->wakeups, "wakeups", row->wakeups.count);
    put_if(object, recorded->wakeups, "wakeup_latency_total_ns", row->wakeups.total_ns);
    put_if(object, recorded->wakeups, "wakeup_latency_max_ns", row->wakeups.max_ns);
}

static void put_slices(struct object *object, const void *item)
{
    const struct slice_stats *row = item;
    const enum role role = row->label->role;
    if (role != ROLE_SYSCALL && role != ROLE_INTERRUPT)
        put_name(object, "category", row->label->category);
    put_name(object, "name", row->label->name);
    put(object, "count", row->slices.count);
    put(object, "total_ns", row->slices.total_ns);
    if (role == ROLE_SYSCALL) {
        put_if(object, object->recorded->switches, "on_cpu_ns", row->on_cpu_ns);
        put(object, "p50_ns", row->p50_ns);
        put(object, "p99_ns", row->p99_ns);
    }
    put(object, "max_ns", row->slices.max_ns);
    put(object, "unfinished", row->unfinished);
    put(object, "began_before_trace", row->began_before_trace);
    put(object, "clipped", row->clipped);
    if (role != ROLE_SYSCALL)
        put(object, "continued", row->continued);
    if (role == ROLE_INTERRUPT)
        put(object, "on_threads", row->slices.count - row->on_cpu_tracks);
}

static void put_channel(struct object *object, const void *item)
{
    const struct channel_stats *row = item;
    put(object, "sender_pid", row->sender->pid);
    put_name(object, "sender", row->sender->name);
    put(object, "receiver_pid", row->receiver->pid);
    put_name(object, "receiver", row->receiver->name);
    put(object, "messages", row->messages.count);
    put(object, "bytes", row->bytes);
    put(object, "queue_total_ns", row->messages.total_ns);
    put(object, "queue_max_ns", row->messages.max_ns);
    put(object, "inferred", row->inferred);
}

static void put_lock(struct object *object, const void *item)
{
    const struct lock_stats *row = item;
    put_key(object, "kind");
    print(object->out, "\"%s\"", row->is_futex ? "futex" : "kernel_mutex");
    put_key(object, "address");
    print(object->out, "\"0x%" PRIx64 "\"", row->address);
    put(object, "pid", row->process->pid);
    put_name(object, "process", row->process->name);
    put(object, "waits", row->waits.count);
    put(object, "threads", row->threads);
    put(object, "total_ns", row->waits.total_ns);
    put(object, "max_ns", row->waits.max_ns);
}

static void print_rows(struct printer *out, const struct stats *stats, const char *key,
                       const struct list *rows, row_fn *put_row)
{
    print(out, ",\n \"%s\": [", key);
    for (size_t i = 0; i < rows->count && !out->failed; i++) {
        print(out, "%s\n  ", i > 0 ? "," : "");
        put_row(&(struct object){out, &stats->recorded, 0}, rows->items[i]);
        print(out, "}");
    }
    print(out, "]");
}

static void print_recorded(struct printer *out, const struct recorded *recorded)
{
    struct object object = {out, recorded, 0};
    print(out, ",\n \"recorded\": ");
    put_flag(&object, "switches", recorded->switches);
    put_flag(&object, "syscalls", recorded->syscalls);
    put_flag(&object, "irqs", recorded->irqs);
    put_flag(&object, "page_faults", recorded->page_faults);
    put_flag(&object, "wakeups", recorded->wakeups);
    put_flag(&object, "channels", recorded->channels);
    put_flag(&object, "locks", recorded->locks);
    print(out, "}");
}

void stats_print_json(struct printer *out, const struct stats *stats)
{
    struct object top = {out, &stats->recorded, 0};
    put(&top, "schema", 1);
    put(&top, "duration_ns", stats->duration_ns);
    put_flag(&top, "complete", stats->losses == 0);
    put_key(&top, "losses");
    print(out, "[");
    for (unsigned loss = 1, listed = 0; loss <= LOSS_DAMAGE; loss <<= 1) {
        if ((stats->losses & loss) != 0)
            print(out, "%s\"%s\"", listed++ > 0 ? ", " : "", stats_loss_name((enum loss)loss));
    }
    print(out, "]");
    put_flag(&top, "filtered", stats->is_filtered);
    put_if(&top, stats->recorded.channels, "channel_writes", stats->channel_writes);
    put_if(&top, stats->recorded.channels, "channel_reads", stats->channel_reads);
    print_recorded(out, &stats->recorded);
    print_rows(out, stats, "cpus", &stats->cpus, put_cpu);
    print_rows(out, stats, "threads", &stats->threads, put_thread);
    print_rows(out, stats, "syscalls", &stats->syscalls, put_slices);
    print_rows(out, stats, "irqs", &stats->irqs, put_slices);
    print_rows(out, stats, "channels", &stats->channels, put_channel);
    print_rows(out, stats, "locks", &stats->locks, put_lock);
    print_rows(out, stats, "other_slices", &stats->other_slices, put_slices);
    print(out, "}\n");
}

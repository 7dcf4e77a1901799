#include "analysis/stats/traffic.h"

// In the id of a message's flow, as today's kernel makes it.
#define FLOW_IS_CALL (UINT64_C(1) << 31)

struct open_call {
    uint64_t start_ns;
    uint64_t flow_id; // 0 in a converted capture, where each half has a flow of its own
    bool is_calling;
    const struct event_label *method; // or NULL
    uint64_t sent_in; // 1 more than the start of the channel_call whose request has been counted
};

// Arrows have a waker only where one is sure, so records count only in a trace with no arrows.
struct wakeup_sums {
    struct list rows;
    struct map by_threads;
    struct latency latency;
};

struct traffic {
    struct stats *stats;
    struct trace *trace;
    struct thread_stats *threads; // by track
    struct open_call *callers;    // the same
    struct map channels;          // by both processes
    struct map calls;             // the same
    struct wakeup_sums of_arrows;
    struct wakeup_sums of_records;
    bool has_wakeup_arrows;
    bool has_message_flows;
};

struct traffic *traffic_new(struct stats *stats, struct trace *trace, struct thread_stats *threads)
{
    struct heap *heap = trace->heap;
    struct traffic *traffic = heap_alloc(heap, 1, sizeof *traffic);
    traffic->stats = stats;
    traffic->trace = trace;
    traffic->threads = threads;
    traffic->callers = heap_alloc(heap, trace_track_count(trace), sizeof(struct open_call));
    map_init(&traffic->channels, heap);
    map_init(&traffic->calls, heap);
    map_init(&traffic->of_arrows.by_threads, heap);
    map_init(&traffic->of_records.by_threads, heap);
    traffic->of_arrows.latency.by_track =
        heap_alloc(heap, trace_track_count(trace), sizeof(struct durations));
    traffic->of_records.latency.by_track =
        heap_alloc(heap, trace_track_count(trace), sizeof(struct durations));
    return traffic;
}

static const struct trace_process *process_at(const struct traffic *traffic,
                                              const struct arrow_end *end)
{
    return traffic->threads[end->flow.track].thread->process;
}

static bool is_syscall(const struct event_label *label, const char *prefix)
{
    return label != NULL && label->role == ROLE_SYSCALL &&
           strncmp(label->name->text, prefix, strlen(prefix)) == 0;
}

// Today's kernel logs one kind of slice for writes and reads, and tools rename it.
static void count_by_syscall(struct traffic *traffic, const struct ledger_slice *slice)
{
    bool is_write = is_syscall(ledger_parent(slice), "channel_write");
    if (is_syscall(ledger_parent(slice), "channel_call")) {
        struct open_call *caller = &traffic->callers[slice->start->track];
        const struct item *call = &slice->around[slice->depth - 1].start;
        const bool was_under_way =
            (call->marks & (MARK_BEGAN_BEFORE_TRACE | MARK_CONTINUED)) != 0 ||
            ((call->marks & MARK_CLIPPED) != 0 &&
             call->ns ==
                 selection_clip(&traffic->trace->selection, traffic->trace->extent.first_ns));
        is_write = caller->sent_in != call->ns + 1 && !was_under_way &&
                   strstr(ledger_parent(slice)->name->text, "_finish") == NULL;
        caller->sent_in = call->ns + 1;
    }
    if (is_syscall(ledger_parent(slice), "channel_"))
        *(is_write ? &traffic->stats->channel_writes : &traffic->stats->channel_reads) += 1;
}

void traffic_add_slice(struct traffic *traffic, const struct ledger_slice *slice)
{
    const enum role role = slice->label->role;
    struct open_call *caller = &traffic->callers[slice->start->track];
    if (role == ROLE_CALL)
        *caller = (struct open_call){.start_ns = slice->start->ns, .is_calling = true};
    else if (role == ROLE_SYSCALL && caller->start_ns <= slice->start->ns + slice->length_ns &&
             caller->flow_id == 0)
        caller->is_calling = false;
    if (!slice->is_chosen)
        return;
    traffic->stats->channel_writes += role == ROLE_CHANNEL_WRITE;
    traffic->stats->channel_reads += role == ROLE_CHANNEL_READ;
    if (role == ROLE_MESSAGE || label_is_method(slice->label, slice->start->detail)) {
        traffic->has_message_flows = true;
        count_by_syscall(traffic, slice);
    }
}

static void count_wakeup(const struct traffic *traffic, struct wakeup_sums *sums, uint32_t waker,
                         uint32_t woken, uint64_t ns)
{
    struct waker_stats *row =
        rows_find(&sums->rows, &sums->by_threads, join_words(waker, woken), sizeof *row);
    const bool is_thread = waker != IDLE_TRACK && traffic->threads[waker].cpu == NULL;
    row->waker = is_thread ? traffic->threads[waker].thread : NULL;
    row->woken = traffic->threads[woken].thread;
    stats_add_time(&row->wakeups, ns);
    latency_add(&sums->latency, traffic->trace->scratch, woken, ns);
}

void traffic_add_run(struct traffic *traffic, const struct ledger_run *run)
{
    traffic->stats->recorded.wakeups |= run->was_woken;
    if (run->was_woken && run->is_chosen && !traffic->has_wakeup_arrows)
        count_wakeup(traffic, &traffic->of_records, run->waker, run->track, run->latency_ns);
}

static void count_message(struct traffic *traffic, const struct arrow_end *write,
                          const struct arrow_end *read)
{
    if (!write->is_chosen || !read->is_chosen)
        return;
    const struct trace_process *sender = process_at(traffic, write);
    const struct trace_process *receiver = process_at(traffic, read);
    struct channel_stats *row = rows_find(&traffic->stats->channels, &traffic->channels,
                                          join_words(sender->index, receiver->index), sizeof *row);
    row->sender = sender;
    row->receiver = receiver;
    stats_add_time(&row->messages, read->flow.ns - write->flow.ns);
    row->bytes += write->detail;
    row->lacks_sizes |= write->label->role != ROLE_CHANNEL_WRITE;
    row->inferred += (read->marks & MARK_INFERRED) != 0;
}

static void count_call(struct traffic *traffic, const struct arrow_end *answer,
                       const struct arrow_end *reply, uint64_t flow_id)
{
    struct open_call *caller = &traffic->callers[reply->flow.track];
    if (!caller->is_calling || caller->flow_id != flow_id || !reply->is_chosen)
        return;
    caller->is_calling = false;
    const struct trace_process *server = process_at(traffic, answer);
    const uint64_t parts[] = {process_at(traffic, reply)->index, server->index,
                              (uintptr_t)caller->method};
    struct call_stats *row =
        rows_find(&traffic->stats->calls, &traffic->calls,
                  hash_words(parts, COUNT_OF(parts), (uintptr_t)traffic), sizeof *row);
    row->method = caller->method;
    row->caller = process_at(traffic, reply);
    row->server = server;
    durations_add(&row->lengths, traffic->trace->scratch, reply->flow.ns - caller->start_ns);
}

// A call's flow has four stops: the request's write and read, then the reply's. One that lost its
// first is told by its syscall, where there is one.
static void add_message_arrow(struct traffic *traffic, const struct arrow_end *from,
                              const struct arrow_end *to)
{
    const uint64_t id = from->flow.id;
    const bool starts_at_read =
        from->outermost != NULL && from->outermost->is_kept && from->outermost->role == ROLE_SYSCALL
            ? is_syscall(from->outermost, "channel_read")
            : from->stop == 1;
    if (!starts_at_read)
        count_message(traffic, from, to);
    if ((id & FLOW_IS_CALL) == 0)
        return;
    if (from->stop == 0) {
        // Its message has a name of its own only if ffx gave it the method's.
        const struct event_label *method = from->anchor->role == ROLE_IPC ? from->anchor : NULL;
        struct open_call *caller = &traffic->callers[from->flow.track];
        *caller = (struct open_call){from->flow.ns, id, true, method, caller->sent_in};
    } else if (!starts_at_read) {
        count_call(traffic, from, to, id);
    }
}

void traffic_add_arrow(struct traffic *traffic, const struct arrow_end *from,
                       const struct arrow_end *to)
{
    const enum role source = from->label->role;
    const enum role target = to->label->role;
    if (trace_label(traffic->trace, &from->flow)->role == ROLE_MESSAGE_FLOW) {
        traffic->has_message_flows = true;
        add_message_arrow(traffic, from, to);
    } else if (source == ROLE_CHANNEL_WRITE && target == ROLE_CHANNEL_READ) {
        count_message(traffic, from, to);
    } else if (source == ROLE_CHANNEL_WRITE && target == ROLE_REPLY) {
        count_call(traffic, from, to, 0);
    } else if (arrow_is_wake(from, to)) {
        traffic->stats->recorded.wakeups = traffic->has_wakeup_arrows = true;
        if (to->is_chosen)
            count_wakeup(traffic, &traffic->of_arrows,
                         traffic->threads[from->flow.track].cpu != NULL ? IDLE_TRACK
                                                                        : from->flow.track,
                         to->flow.track, to->flow.ns - from->flow.ns);
    }
}

void traffic_finish(struct traffic *traffic)
{
    struct stats *stats = traffic->stats;
    const struct wakeup_sums *sums =
        traffic->has_wakeup_arrows ? &traffic->of_arrows : &traffic->of_records;
    stats->wakers = sums->rows;
    // With a row for each pair of threads, these can be the largest tables of all.
    map_free(&traffic->of_arrows.by_threads);
    map_free(&traffic->of_records.by_threads);
    stats->latency = &sums->latency;
    for (size_t i = 0; i < trace_track_count(traffic->trace); i++)
        traffic->threads[i].wakeups = &sums->latency.by_track[i];
    const bool has_counts = stats->channel_writes + stats->channel_reads > 0;
    stats->recorded.channels = has_counts || stats->channels.count > 0;
    stats->has_message_counts =
        has_counts || (stats->recorded.channels && !traffic->has_message_flows);
    stats->channels_include_calls = traffic->has_message_flows;
}

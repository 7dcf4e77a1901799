#include "import/common/cut_lane.h"

enum {
    PENDING_THREADS = 128,
    PENDING_DEPTH = 4,
    PENDING_ARGS = 3,
};

// A begin before the window. It matters only if its end does not come before the window too.
struct pending_begin {
    struct label *label;
    uint64_t ticks;
    struct fxt_arg args[PENDING_ARGS];
    uint8_t arg_count;
    struct sources sources;
};

struct pending_begins {
    struct fxt_thread thread;
    uint32_t depth;
    struct pending_begin stack[PENDING_DEPTH];
};

struct lane_cpu {
    struct fxt_switch last;
    bool is_news;  // the filter has not seen `last`
    bool has_idle; // the filter knows its idle thread
};

struct cut_lane {
    struct producer *producer;
    struct selection *selection;
    struct fxt_writer *writer;
    struct cut_counts *counts;
    struct tick_window inside;   // what lies in here needs no clipping
    struct tick_window touching; // what lies outside this is left out
    uint64_t
        loss_until; // the filter must see what ends a loss; 0 if none is open before the window
    bool is_open;   // the filter has seen a switch inside the window
    bool has_news;
    struct lane_cpu cpus[KTRACE_MAX_CPUS];
    struct pending_begins pending[PENDING_THREADS];
};

struct cut_lane *cut_lane_new(struct producer *producer, struct trace *trace,
                              struct fxt_writer *writer, struct cut_counts *counts)
{
    struct cut_lane *lane = heap_alloc(writer->strings->heap, 1, sizeof *lane);
    lane->producer = producer;
    lane->selection = &trace->selection;
    lane->writer = writer;
    lane->counts = counts;
    lane->touching.to = UINT64_MAX;
    return lane;
}

// Several ticks can share the nanosecond of an edge.
struct tick_window cut_lane_start(struct cut_lane *lane)
{
    const uint64_t rate = lane->writer->ticks_per_second;
    const uint64_t from_ns = min_u64(lane->selection->from_ns, VIEWER_MAX_NS);
    const uint64_t to_ns = min_u64(lane->selection->to_ns, VIEWER_MAX_NS);
    lane->inside =
        (struct tick_window){viewer_first_tick(from_ns + 1, rate), viewer_first_tick(to_ns, rate)};
    lane->touching =
        (struct tick_window){viewer_first_tick(from_ns, rate), viewer_first_tick(to_ns + 1, rate)};
    return lane->selection->has_names ? (struct tick_window){0, 0} : lane->inside;
}

// ---- Events ----

static void leave_out(const struct cut_lane *lane, struct sources sources)
{
    lane->counts->offered[sources.start]++;
    lane->counts->offered[sources.end]++;
}

static void offer_pending(struct cut_lane *lane, struct pending_begins *pending)
{
    for (uint32_t i = 0; i < pending->depth; i++) {
        const struct pending_begin *begin = &pending->stack[i];
        const struct fxt_event event = {FXT_BEGIN,
                                        &pending->thread,
                                        &begin->label->fxt,
                                        begin->ticks,
                                        begin->args,
                                        begin->arg_count,
                                        0};
        produce_event(lane->producer, &event, begin->label, begin->sources);
    }
    pending->depth = 0;
}

static NEVER_INLINE void offer(struct cut_lane *lane, const struct fxt_event *event,
                               struct label *label, struct sources sources)
{
    const struct event_label *meaning = producer_meaning(lane->producer, label);
    const uint64_t nanosecond = lane->writer->ticks_per_second / NS_PER_SECOND + 1;
    offer_pending(lane, &lane->pending[event->thread->tid % PENDING_THREADS]);
    if (meaning->role == ROLE_LOSS && event->ticks < lane->inside.from)
        lane->loss_until = event->ticks + 2 * nanosecond;
    else if (meaning->is_of_kernel && event->ticks > lane->loss_until)
        lane->loss_until = 0;
    produce_event(lane->producer, event, label, sources);
}

// Returns whether the filter can do without the event, for now.
static bool absorb_early(struct cut_lane *lane, const struct fxt_event *event, struct label *label,
                         struct sources sources)
{
    struct pending_begins *pending = &lane->pending[event->thread->tid % PENDING_THREADS];
    const bool is_own = pending->thread.tid == event->thread->tid;
    if (event->type == FXT_END) {
        const bool is_pending = is_own && pending->depth > 0;
        pending->depth -= is_pending;
        return is_pending;
    }
    if (event->type != FXT_BEGIN)
        return event->type != FXT_COUNTER;
    if (event->arg_count > PENDING_ARGS || !fxt_has_free_refs(lane->writer))
        return false;
    if (!is_own || pending->depth == PENDING_DEPTH)
        offer_pending(lane, pending);
    struct pending_begin *begin = &pending->stack[pending->depth++];
    pending->thread = *event->thread;
    begin->label = label;
    begin->ticks = event->ticks;
    begin->arg_count = (uint8_t)event->arg_count;
    begin->sources = sources;
    for (size_t i = 0; i < event->arg_count; i++)
        begin->args[i] = event->args[i];
    return true;
}

static NEVER_INLINE void write_event(struct cut_lane *lane, const struct fxt_event *event,
                                     struct label *label)
{
    lane->selection->has_kept = label->is_passed = true;
    if (!fxt_write_event_fast(lane->writer, event))
        fxt_write_event(lane->writer, event);
}

static NEVER_INLINE void take_other(struct cut_lane *lane, const struct fxt_event *event,
                                    struct label *label, struct sources sources)
{
    const struct event_label *meaning = producer_meaning(lane->producer, label);
    const struct tick_window span = cut_lane_span(event->type, event->ticks, event->extra);
    const bool is_plain =
        event->type <= FXT_COMPLETE && meaning->role != ROLE_LOSS && lane->loss_until == 0;
    const bool is_wanted = meaning->is_kept && producer_chooses(lane->producer, *event->thread);
    if (is_plain && is_wanted && cut_lane_holds(lane->inside, span)) {
        write_event(lane, event, label);
        return;
    }
    leave_out(lane, sources);
    if (!is_plain ||
        (is_wanted && span.from < lane->touching.to &&
         (span.to >= lane->touching.from || !absorb_early(lane, event, label, sources))))
        offer(lane, event, label, sources);
}

void cut_lane_event(struct cut_lane *lane, const struct fxt_event *event, struct label *label,
                    struct sources sources)
{
    const struct event_label *meaning = label->meaning;
    const struct tick_window span = cut_lane_span(event->type, event->ticks, event->extra);
    const bool is_plain = meaning != NULL && meaning->role != ROLE_LOSS && lane->loss_until == 0 &&
                          event->type <= FXT_COMPLETE;
    if (is_plain && (!meaning->is_kept || span.from >= lane->touching.to ||
                     (span.to < lane->touching.from &&
                      (event->type == FXT_INSTANT || event->type == FXT_COMPLETE)) ||
                     producer_is_known_unchosen(lane->producer, event->thread->tid)))
        leave_out(lane, sources);
    else
        take_other(lane, event, label, sources);
}

bool cut_lane_arrow(struct cut_lane *lane, struct anchor *from, struct anchor *to,
                    const struct arrow_meaning *meaning, uint64_t id)
{
    struct producer *producer = lane->producer;
    if (cut_lane_holds(lane->inside, (struct tick_window){from->ticks, to->ticks}))
        return producer_meaning(producer, meaning->flow)->is_kept &&
               producer_meaning(producer, meaning->from)->is_kept &&
               producer_meaning(producer, meaning->to)->is_kept &&
               producer_chooses(producer, from->thread) && producer_chooses(producer, to->thread);
    if (from->ticks >= lane->touching.from && to->ticks < lane->touching.to)
        produce_arrow(producer, from, to, meaning, id);
    return false;
}

// ---- Scheduling ----

// The filter ends each CPU's last run at the window's end.
static void tell_news(struct cut_lane *lane)
{
    for (size_t i = 0; i < COUNT_OF(lane->cpus) && lane->has_news; i++) {
        if (lane->cpus[i].is_news)
            produce_written_switch(lane->producer, &lane->cpus[i].last);
        lane->cpus[i].is_news = false;
    }
    lane->has_news = false;
}

bool cut_lane_scheduling(struct cut_lane *lane, enum item_type type,
                         const struct fxt_switch *change, enum ktrace_kind source)
{
    const struct selection *selection = lane->selection;
    struct lane_cpu *cpu = &lane->cpus[change->cpu];
    const bool is_switch = type == ITEM_SWITCH;
    const bool is_inside = change->ticks >= lane->inside.from && change->ticks < lane->inside.to;
    if (is_inside && lane->is_open && cpu->has_idle) {
        const bool has_out = is_switch && !fxt_is_idle(change->out, change->out_priority);
        const bool has_in = !is_switch || !fxt_is_idle(change->in, change->in_priority);
        const bool keeps_out = has_out && producer_chooses(lane->producer, change->out);
        const bool keeps_in = has_in && producer_chooses(lane->producer, change->in);
        if (!selection->keeps_scheduling || (selection->has_names && !keeps_out && !keeps_in)) {
            leave_out(lane, sources_of(source));
            return false;
        }
        if (keeps_out == has_out && keeps_in == has_in && selection->has_kept) {
            if (is_switch) {
                cpu->last = *change;
                cpu->is_news = lane->has_news = true;
            }
            return true;
        }
    }
    if (change->ticks >= lane->inside.to)
        tell_news(lane);
    cpu->is_news &= !is_switch;
    cpu->has_idle |= is_switch && (fxt_is_idle(change->out, change->out_priority) ||
                                   fxt_is_idle(change->in, change->in_priority));
    lane->is_open |= is_inside;
    leave_out(lane, sources_of(source));
    produce_scheduling(lane->producer, type, change, source);
    return false;
}

void cut_lane_finish(struct cut_lane *lane)
{
    tell_news(lane);
}

#include "import/channels/channel_tracker.h"

#include "import/channels/message_arrows.h"

enum {
    PREFETCHED_STEPS = 4
};

struct channel_tracker {
    struct slice_tracker *slices;
    struct track_resolver *resolver;
    struct message_arrows arrows;
    struct end_table ends;
    struct message_window window;
    struct call_tracker calls;
};

struct channel_tracker *channel_tracker_new(const struct label_table *labels,
                                            struct slice_tracker *slices,
                                            struct flow_tracker *flows,
                                            struct track_resolver *resolver)
{
    const struct import_context *context = slices->context;
    struct channel_tracker *channels = heap_alloc(context->heap, 1, sizeof(struct channel_tracker));
    channels->slices = slices;
    channels->resolver = resolver;
    channels->arrows = (struct message_arrows){context,          labels,          flows,
                                               &slices->emitter, &channels->ends, &channels->calls};
    end_table_init(&channels->ends, context, labels, &slices->emitter);
    call_tracker_init(&channels->calls, slices, &channels->window);
    return channels;
}

struct call_tracker *channel_tracker_calls(struct channel_tracker *channels)
{
    return &channels->calls;
}

// ---- The window ----

static void take_step(struct channel_tracker *channels)
{
    const struct channel_step *step =
        &channels->window.steps[channels->window.taken++ % WINDOW_STEPS];
    // What entered the window so long ago has left the cache.
    const struct channel_step *soon =
        &channels->window.steps[(channels->window.taken + PREFETCHED_STEPS) % WINDOW_STEPS];
    PREFETCH(soon->message);
    PREFETCH(soon->end);
    PREFETCH(
        &channels->window.steps[(channels->window.taken + 2 * PREFETCHED_STEPS) % WINDOW_STEPS]);
    step->end->steps_in_window--;
    if (step->message == NULL)
        end_table_delete(&channels->ends, step->end);
    else if (step->is_write)
        message_arrows_take_write(&channels->arrows, step);
    else
        message_arrows_take_read(&channels->arrows, step);
}

// Taking a step can release ends, so room is made before any is looked up.
static void make_room(struct channel_tracker *channels)
{
    if (channels->window.added >= channels->calls.due_step)
        call_join_returned(&channels->calls, false);
    if (channels->window.added - channels->window.taken == WINDOW_STEPS)
        take_step(channels);
}

static void add_step(struct channel_tracker *channels, struct channel_step step)
{
    assert(channels->window.added - channels->window.taken < WINDOW_STEPS);
    step.end->steps_in_window++;
    channels->window.steps[channels->window.added++ % WINDOW_STEPS] = step;
}

// ---- Records ----

void channel_note_creation(struct channel_tracker *channels, const struct ktrace_event *event)
{
    struct channel_end *first = end_table_find(&channels->ends, event, event->a);
    struct channel_end *second = end_table_find(&channels->ends, event, event->b);
    if (first == NULL || second == NULL || first == second || first->peer != NULL ||
        second->peer != NULL)
        return;
    first->peer = second;
    second->peer = first;
    first->rests_on_guess = second->rests_on_guess = false;
}

static struct channel_message describe_message(struct channel_tracker *channels,
                                               const struct ktrace_event *event)
{
    struct thread *thread = resolver_thread(channels->resolver, event);
    struct track *track =
        thread != NULL ? &thread->track : resolver_fallback_track(channels->resolver, event);
    const uint64_t ticks = slice_place(track, event->ticks);
    slice_reserve(channels->slices, track, ticks);
    const bool knows_syscall = track->depth > 0 && track->stack[0].kind == SLICE_SYSCALL;
    struct channel_message message = {
        .ticks = ticks,
        .earliest = knows_syscall    ? track->stack[0].start
                    : thread != NULL ? thread->last_ipc_ticks
                                     : 0,
        .run_start = track->run_start,
        .off_since = track->off_since,
        .thread = track->id,
        .size = event->b,
        .handles = event->c,
        .knows_syscall = knows_syscall,
        .during_call = channels->slices->open_calls > 0,
    };
    if (thread != NULL) {
        thread->last_ipc_ticks = ticks;
        call_describe_message(thread, &message, event->kind == KTRACE_CHANNEL_WRITE);
    }
    return message;
}

static void append(struct message_list *list, struct channel_message *message)
{
    struct channel_message *last = list->last;
    if (last != NULL && last->thread.tid != message->thread.tid && message->knows_syscall &&
        message->earliest < last->ticks)
        last->may_be_swapped = message->may_be_swapped = true;
    *(last != NULL ? &last->next : &list->first) = message;
    message->previous = last;
    list->last = message;
}

void channel_note_message(struct channel_tracker *channels, const struct ktrace_event *event)
{
    const bool is_write = event->kind == KTRACE_CHANNEL_WRITE;
    const enum fixed_label label = is_write ? LABEL_WRITE : LABEL_READ;
    make_room(channels);
    struct channel_end *end = end_table_find(&channels->ends, event, event->a);
    struct channel_message *message = pool_take(&channels->ends.message_pool);
    *message = describe_message(channels, event);
    if (end == NULL) {
        end_table_write_message(&channels->ends, label, event->a, message, KEY_EMPTY);
        pool_give(&channels->ends.message_pool, message);
        return;
    }
    message->last_read = end->reads.last;
    message->last_read_step = end->last_read_step;
    if (!is_write) {
        end->last_read_step = channels->window.added;
        end->unanswered_reads += end->unanswered_reads < UINT32_MAX;
    } else if (end->unanswered_reads > 0) {
        end->unanswered_reads--;
        message->may_answer_call = message->during_call || !message->knows_syscall;
    }
    append(is_write ? &end->writes : &end->reads, message);
    add_step(channels, (struct channel_step){end, message, event->offset, is_write});
}

void channel_note_deletion(struct channel_tracker *channels, const struct ktrace_event *event)
{
    if (!koid_set_may_have(&channels->ends.seen, event->a) ||
        map_get(&channels->ends.by_koid, event->a) == NULL)
        return;
    make_room(channels);
    struct channel_end *end = map_get(&channels->ends.by_koid, event->a);
    if (end != NULL)
        add_step(channels, (struct channel_step){end, NULL, event->offset, false});
}

void channel_settle(struct channel_tracker *channels)
{
    call_join_returned(&channels->calls, true);
    while (channels->window.taken < channels->window.added)
        take_step(channels);
}

void channel_finish(struct channel_tracker *channels)
{
    channel_settle(channels);
    end_table_finish(&channels->ends);
}

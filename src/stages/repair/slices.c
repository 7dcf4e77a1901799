#include "stages/repair/slices.h"

#include "base/format.h"
#include "base/hints.h"
#include "fxt/names.h"

#include <inttypes.h>

enum {
    MAX_DEPTH = 200,
};

#define OPEN UINT64_MAX

static bool is_syscall(const struct fxt_record *event)
{
    return fxt_text_is(event->category, FXT_CATEGORY_SYSCALL);
}

// Where nothing else shows a loss, a syscall that does not fit the records before it does. Only a
// thread's first can lack its begin, and the calls of restricted mode leave by ways of their own.
static NEVER_INLINE void suspect_loss(struct repair_threads *threads,
                                      const struct repair_thread *thread,
                                      const struct fxt_record *event)
{
    const size_t length = strlen("restricted");
    if (!threads->seems_whole || !is_syscall(event) || event->type == FXT_COMPLETE ||
        (event->name.length >= length && memcmp(event->name.bytes, "restricted", length) == 0))
        return;
    struct repair_output *output = threads->output;
    diagnostics_add(output->diagnostics, DIAG_MISSING_CALLS, 0,
                    "records are missing before %s: the syscalls of thread %" PRIu64
                    " do not follow from each other, or from its switches",
                    format_trace_time(event->ns).text, thread->koids.tid);
    repair_threads_draft_mark(threads, FXT_NAME_DAMAGED, min_u64(thread->last_ticks, event->ticks));
    repair_put_draft(output);
}

// A text from the table lasts; one from inside a record does not.
static struct fxt_text lasting(struct repair_threads *threads, struct fxt_text text)
{
    return text.serial != 0
               ? text
               : fxt_text_of(fxt_intern_bytes(&threads->texts, text.bytes, text.length)->text);
}

// Writes the event as another type, time or thread, with `mark` unless that is NULL.
static NEVER_INLINE void put_changed(struct repair_threads *threads, const struct fxt_record *event,
                                     struct fxt_koids koids, uint8_t type, uint64_t ticks,
                                     uint64_t extra, const char *mark)
{
    struct fxt_record *changed = fxt_draft_start(&threads->output->draft, event);
    changed->thread = koids;
    changed->type = type;
    changed->ticks = ticks;
    changed->extra = extra;
    if (!repair_event_has_name(changed))
        changed->name = fxt_text_of("(no name)");
    if (mark != NULL)
        fxt_draft_set_arg(&threads->output->draft, mark, FXT_ARG_BOOL, 1);
    repair_put_draft(threads->output);
}

static ALWAYS_INLINE void put(struct repair_threads *threads, const struct repair_thread *thread,
                              struct fxt_record *event)
{
    const bool is_as_logged =
        fxt_get(event->header, FXT_EVENT_TYPE) == event->type && event->problem == FXT_PROBLEM_NONE;
    if (is_as_logged && event->thread.pid == thread->koids.pid && repair_event_has_name(event))
        repair_put(threads->output, event);
    else
        put_changed(threads, event, thread->koids, event->type, event->ticks, event->extra, NULL);
}

// On a track that stands for any thread, only instants keep clear of each other.
static NEVER_INLINE void put_on_stand_in(struct repair_threads *threads,
                                         const struct fxt_record *event)
{
    const struct fxt_koids koids = repair_threads_stand_in(threads);
    put_changed(threads, event, koids, FXT_INSTANT, event->ticks, 0,
                event->type == FXT_BEGIN ? FXT_KEY_UNFINISHED
                : event->type == FXT_END ? FXT_KEY_BEGAN_BEFORE_TRACE
                                         : NULL);
    if (event->type >= FXT_FLOW_BEGIN)
        put_changed(threads, event, koids, event->type, event->ticks, event->extra, NULL);
}

// Ends the slices from `depth` up, at `ticks` or where those inside them do.
static NEVER_INLINE void close_from(struct repair_threads *threads, struct repair_thread *thread,
                                    size_t depth, uint64_t ticks)
{
    for (; thread->depth > depth; thread->depth--) {
        thread->too_deep = 0;
        const struct repair_slice *slice = &thread->stack[thread->depth - 1];
        uint64_t until = slice->until;
        for (size_t outer = thread->depth; until == OPEN && outer-- > 0;)
            until = thread->stack[outer].until;
        ticks = slice->until != OPEN ? slice->until : min_u64(ticks, until);
        if (!slice->needs_end) {
            // Perfetto only drops it at the thread's next slice.
            thread->anchor = thread->has_anchor ? thread->anchor : *slice;
            thread->anchor.flows |= slice->flows;
            thread->has_anchor = true;
            continue;
        }
        struct fxt_record *end =
            repair_draft(threads->output, FXT_KIND_EVENT, FXT_END, thread->koids, ticks);
        end->category = slice->category;
        end->name = slice->name;
        if (slice->until == OPEN)
            fxt_draft_set_arg(&threads->output->draft, FXT_KEY_UNFINISHED, FXT_ARG_BOOL, 1);
        repair_put_draft(threads->output);
        thread->has_anchor = false;
    }
}

// The latest end that is known of the slices from `depth` up, or `ticks` if that is later.
static uint64_t known_end(const struct repair_thread *thread, size_t depth, uint64_t ticks)
{
    for (; depth < thread->depth; depth++)
        ticks =
            thread->stack[depth].until != OPEN ? max_u64(ticks, thread->stack[depth].until) : ticks;
    return ticks;
}

// The slice at `depth` has ended. If one inside it that the kernel timed goes on, so must it.
static void end_from(struct repair_threads *threads, struct repair_thread *thread, size_t depth,
                     uint64_t ticks, uint64_t now)
{
    const uint64_t until = known_end(thread, depth, ticks);
    if (until <= now) {
        close_from(threads, thread, depth, until);
        return;
    }
    thread->stack[depth].until = until;
    thread->first_end = min_u64(thread->first_end, until);
}

static NEVER_INLINE void pop_ended(struct repair_threads *threads, struct repair_thread *thread,
                                   uint64_t now)
{
    for (size_t depth = 0; depth < thread->depth; depth++) {
        if (thread->stack[depth].until < now)
            close_from(threads, thread, depth, now);
    }
    while (thread->depth > 0 && thread->stack[thread->depth - 1].until == now)
        close_from(threads, thread, thread->depth - 1, now);
    thread->first_end = OPEN;
    for (size_t depth = 0; depth < thread->depth; depth++)
        thread->first_end = min_u64(thread->first_end, thread->stack[depth].until);
}

static ALWAYS_INLINE void push(struct repair_threads *threads, struct repair_thread *thread,
                               struct repair_slice slice)
{
    thread->stack = list_make_room(threads->heap, thread->stack, thread->depth, &thread->capacity,
                                   sizeof slice);
    thread->stack[thread->depth++] = slice;
    thread->first_end = min_u64(thread->first_end, slice.until);
}

static void put_span(struct repair_threads *threads, struct repair_thread *thread,
                     struct fxt_record *event, uint64_t start, const char *mark)
{
    const uint64_t logged_end = event->type == FXT_COMPLETE ? event->extra : start;
    uint64_t end = logged_end;
    for (size_t depth = 0; depth < thread->depth; depth++)
        end = min_u64(end, thread->stack[depth].until);
    if (end == logged_end && mark == NULL)
        put(threads, thread, event);
    else
        put_changed(threads, event, thread->koids, FXT_COMPLETE, start, end,
                    mark != NULL ? mark : FXT_KEY_CLIPPED);
    thread->anchor = (struct repair_slice){.until = end};
    thread->has_anchor = true;
    if (end > start)
        push(threads, thread, thread->anchor);
}

// They start just behind the slices whose begins are missing, which can lie around them.
static NEVER_INLINE void release_held(struct repair_threads *threads, struct repair_thread *thread,
                                      uint64_t now)
{
    const uint64_t start =
        min_u64(thread->last_ticks + REPAIR_UNMATCHED_LEVELS * threads->output->nanosecond, now);
    for (size_t i = 0; i < thread->held_count; i++) {
        struct fxt_decoded_arg args[FXT_MAX_ARGS];
        struct fxt_record event = fxt_decode_alone(thread->held[i], args);
        if (thread->cpu == SOME_CPU || event.extra < start || thread->depth > i) {
            put_on_stand_in(threads, &event);
        } else {
            thread->first_other = min_u64(thread->first_other, start);
            put_span(threads, thread, &event, start, FXT_KEY_BEGAN_BEFORE_TRACE);
        }
        heap_free(threads->heap, thread->held[i]);
    }
    thread->held_count = 0;
}

static NEVER_INLINE void hold(struct repair_threads *threads, struct repair_thread *thread,
                              const struct fxt_record *event)
{
    struct fxt_draft *draft = &threads->output->draft;
    fxt_draft_start(draft, event);
    fxt_draft_encode(draft);
    thread->held[thread->held_count++] =
        memcpy(heap_alloc(threads->heap, draft->record.size, 1), draft->bytes, draft->record.size);
}

// While it was on no CPU that we know of, the thread may have run on one that lost its records.
static void close_if_lost(struct repair_threads *threads, struct repair_thread *thread,
                          uint64_t now)
{
    if (thread->losses == threads->losses || thread->cpu != SOME_CPU)
        return;
    const uint64_t ticks = thread->losses + 1 == threads->losses
                               ? max_u64(threads->last_loss_ticks, thread->last_ticks)
                               : thread->last_ticks;
    const uint64_t until = known_end(thread, 0, ticks);
    // The kernel's own timing shows that it is still in them.
    if (until > now)
        return;
    close_from(threads, thread, 0, until);
    thread->awaits_first_sight = true;
    thread->last_ticks = until;
}

static ALWAYS_INLINE void catch_up(struct repair_threads *threads, struct repair_thread *thread,
                                   uint64_t now, bool is_switched_in)
{
    if (thread->held_count > 0 && thread->cpu != SOME_CPU)
        release_held(threads, thread, now);
    close_if_lost(threads, thread, now);
    if (thread->first_end <= now)
        pop_ended(threads, thread, now);
    if (thread->awaits_first_sight) {
        thread->awaits_first_sight = false;
        thread->unmatched_levels =
            thread->last_ticks + threads->output->nanosecond <= now || thread->last_ticks == 0
                ? REPAIR_UNMATCHED_LEVELS
                : 0;
        thread->first_sight = now;
        thread->first_other = is_switched_in ? UINT64_MAX : now;
    }
    thread->last_ticks = now;
    thread->losses = threads->losses - (threads->active_losses > 0 ? 2 : 0);
}

void repair_slices_switch(struct repair_threads *threads, struct repair_thread *thread,
                          uint16_t cpu, uint64_t ticks)
{
    catch_up(threads, thread, ticks, cpu != SOME_CPU);
    if (cpu == SOME_CPU)
        thread->first_other = min_u64(thread->first_other, ticks);
    thread->cpu = cpu;
    thread->is_scheduled = true;
}

void repair_slices_meet(struct repair_threads *threads, struct repair_thread *thread,
                        uint64_t ticks)
{
    if (thread->last_ticks == 0)
        catch_up(threads, thread, ticks, true);
}

void repair_slices_close(struct repair_threads *threads, struct repair_thread *thread,
                         uint64_t ticks)
{
    release_held(threads, thread, ticks);
    close_if_lost(threads, thread, ticks);
    pop_ended(threads, thread, ticks);
    if (thread->depth > 0)
        end_from(threads, thread, 0, ticks, ticks);
    thread->unmatched_levels = 0;
    if (thread->depth == 0) {
        heap_free(threads->heap, thread->stack);
        thread->stack = NULL;
        thread->capacity = 0;
    }
}

// The innermost open slice that the event could end; the depth itself if there is none. `ffx trace`
// renames a message's begin, so only a syscall's name must match.
static ALWAYS_INLINE size_t find_open(const struct repair_thread *thread,
                                      const struct fxt_record *event, bool by_name)
{
    for (size_t depth = thread->depth; depth-- > 0;) {
        const struct repair_slice *slice = &thread->stack[depth];
        if (slice->until == OPEN && fxt_texts_are_same(slice->category, event->category) &&
            (!by_name || fxt_texts_are_same(slice->name, event->name)))
            return depth;
    }
    return thread->depth;
}

static void put_begin(struct repair_threads *threads, struct repair_thread *thread,
                      struct fxt_record *event)
{
    if ((thread->depth > 0 || thread->unmatched_levels > 0) && is_syscall(event)) {
        // Syscalls do not nest, so one that is open has lost its end.
        const size_t open = find_open(thread, event, false);
        if (open < thread->depth) {
            suspect_loss(threads, thread, event);
            end_from(threads, thread, open, event->ticks, event->ticks);
        }
        thread->unmatched_levels = 0;
        thread->has_call = true;
    }
    put(threads, thread, event);
    const struct fxt_text name =
        event->name.length > 0 ? lasting(threads, event->name) : fxt_text_of("(no name)");
    push(threads, thread,
         (struct repair_slice){lasting(threads, event->category), name, OPEN, 0, true});
    thread->has_anchor = false;
}

// Perfetto nests by start, so the one inside starts a nanosecond behind the syscall.
static NEVER_INLINE void put_unmatched_end(struct repair_threads *threads,
                                           struct repair_thread *thread, struct fxt_record *event)
{
    const uint64_t nanosecond = threads->output->nanosecond;
    const uint8_t level =
        is_syscall(event) || thread->unmatched_levels < REPAIR_UNMATCHED_LEVELS ? 0 : 1;
    const uint64_t start = thread->first_sight + level * nanosecond;
    const bool encloses = thread->unmatched_levels > 0 && thread->depth == 0 &&
                          start + nanosecond <= min_u64(thread->first_other, event->ticks);
    thread->unmatched_levels = encloses ? level : 0;
    put_changed(threads, event, thread->koids, encloses ? FXT_COMPLETE : FXT_INSTANT,
                encloses ? start : event->ticks, encloses ? event->ticks : 0,
                FXT_KEY_BEGAN_BEFORE_TRACE);
    thread->anchor = (struct repair_slice){.until = 0};
    thread->has_anchor = true;
}

static bool ends_innermost(const struct repair_thread *thread, const struct fxt_record *event)
{
    const struct repair_slice *slice = thread->depth > 0 ? &thread->stack[thread->depth - 1] : NULL;
    return slice != NULL && slice->until == OPEN &&
           fxt_texts_are_same(slice->category, event->category) &&
           fxt_texts_are_same(slice->name, event->name);
}

static NEVER_INLINE void put_named_end(struct repair_threads *threads,
                                       const struct repair_thread *thread, struct fxt_record end)
{
    end.name = thread->stack[thread->depth - 1].name;
    put_changed(threads, &end, thread->koids, FXT_END, end.ticks, 0, NULL);
}

static void put_end(struct repair_threads *threads, struct repair_thread *thread,
                    struct fxt_record *event)
{
    const size_t depth = ends_innermost(thread, event)
                             ? thread->depth - 1
                             : find_open(thread, event, is_syscall(event));
    if (depth == thread->depth) {
        if (thread->unmatched_levels == 0 && thread->has_call)
            suspect_loss(threads, thread, event);
        put_unmatched_end(threads, thread, event);
    } else if (known_end(thread, depth + 1, event->ticks) > event->ticks) {
        end_from(threads, thread, depth, event->ticks, event->ticks);
    } else {
        if (thread->depth > depth + 1)
            close_from(threads, thread, depth + 1, event->ticks);
        if (repair_event_has_name(event))
            put(threads, thread, event);
        else
            put_named_end(threads, thread, *event);
        thread->depth--;
        thread->has_anchor = false;
    }
}

// Perfetto binds it to the slice that the thread opened last, even if that has ended.
static void put_flow(struct repair_threads *threads, struct repair_thread *thread,
                     struct fxt_record *event)
{
    struct repair_slice *slice = thread->depth > 0 ? &thread->stack[thread->depth - 1] : NULL;
    if (thread->has_anchor &&
        (slice == NULL || slice->needs_end || slice->until != thread->anchor.until))
        slice = &thread->anchor;
    const uint64_t bit = UINT64_C(1) << (event->extra ^ event->extra >> 32) % 64;
    if (slice == NULL || slice->until < event->ticks ||
        (event->type != FXT_FLOW_BEGIN && (slice->flows & bit) != 0)) {
        put_changed(threads, event, thread->koids, FXT_INSTANT, event->ticks, 0, NULL);
        thread->anchor = (struct repair_slice){.until = event->ticks};
        thread->has_anchor = true;
        slice = &thread->anchor;
    }
    slice->flows |= bit;
    put(threads, thread, event);
}

static NEVER_INLINE void put_too_deep(struct repair_threads *threads, struct repair_thread *thread,
                                      const struct fxt_record *event)
{
    if (event->type == FXT_END)
        thread->too_deep--;
    else
        diagnostics_add(threads->output->diagnostics, DIAG_DEPTH_LIMIT, 0,
                        "slices nest more than %d deep on thread %" PRIu64
                        "; deeper ones became instants on 'unknown thread'",
                        MAX_DEPTH, thread->koids.tid);
    thread->too_deep += event->type == FXT_BEGIN;
    put_on_stand_in(threads, event);
}

void repair_slices_put(struct repair_threads *threads, struct repair_thread *thread,
                       struct fxt_record *event)
{
    const bool has_own_track = event->type == FXT_COUNTER ||
                               (event->type >= FXT_ASYNC_BEGIN && event->type <= FXT_ASYNC_END);
    if (has_own_track) {
        repair_put(threads->output, event);
        return;
    }
    const bool is_off_cpu = thread != NULL && thread->is_scheduled && thread->cpu == SOME_CPU &&
                            thread->last_ticks < event->ticks;
    if (is_off_cpu && event->type == FXT_COMPLETE && thread->held_count < MAX_HELD_SLICES) {
        hold(threads, thread, event);
        return;
    }
    if (thread == NULL || is_off_cpu) {
        if (is_off_cpu)
            suspect_loss(threads, thread, event);
        put_on_stand_in(threads, event);
        return;
    }
    catch_up(threads, thread, event->ticks, false);
    if (thread->depth >= MAX_DEPTH && (event->type != FXT_END || thread->too_deep > 0)) {
        put_too_deep(threads, thread, event);
    } else if (event->type == FXT_END) {
        put_end(threads, thread, event);
    } else if (event->type == FXT_BEGIN) {
        put_begin(threads, thread, event);
    } else if (event->type >= FXT_FLOW_BEGIN) {
        put_flow(threads, thread, event);
    } else {
        put_span(threads, thread, event, event->ticks, NULL);
    }
    thread->first_other = min_u64(thread->first_other, event->ticks);
}

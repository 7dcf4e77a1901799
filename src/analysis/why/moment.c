#include "analysis/why/moment.h"

static bool awaits_lock(enum path_state state, enum wait_reason reason, enum wait_ending ending)
{
    return state == PATH_BLOCKED && reason_is_lock(reason) && ending != ENDING_TIMEOUT;
}

struct lock link_lock(const struct trace *trace, const struct link *link)
{
    if (!awaits_lock(link->state, link->reason, link->ending))
        return (struct lock){.kind = LOCK_NONE};
    const enum lock_kind kind = link->reason == WAIT_FUTEX   ? LOCK_FUTEX
                                : link->reason == WAIT_MUTEX ? LOCK_MUTEX
                                                             : LOCK_RWLOCK;
    return lock_of(trace, kind, link->lock_number, link->thread->index);
}

struct moment moment_new(const struct trace *trace)
{
    struct heap *heap = trace->heap;
    const struct moment moment = {
        .trace = trace,
        .serial = 1,
        .threads = heap_alloc(heap, trace_track_count(trace), sizeof(struct thread_now)),
        .cpus = heap_alloc(heap, trace->extent.cpus, sizeof(struct cpu_now)),
        .used_cpus = heap_alloc(heap, trace->extent.cpus, sizeof(uint16_t)),
        .waiters = heap_alloc(heap, PATH_MAX_THREADS, sizeof(uint32_t)),
    };
    for (size_t i = 0; i < trace_track_count(trace); i++)
        moment.threads[i].state = (struct history_change){.waker = NO_TRACK, .label = NO_LABEL};
    for (size_t cpu = 0; cpu < trace->extent.cpus; cpu++)
        moment.cpus[cpu].holder = IDLE_TRACK;
    return moment;
}

static void *copy_of(struct heap *heap, const void *items, size_t count, size_t size)
{
    return memcpy(heap_alloc(heap, count, size), items, count * size);
}

struct moment moment_copy(const struct moment *moment)
{
    const struct trace *trace = moment->trace;
    struct moment copy = *moment;
    copy.threads =
        copy_of(trace->heap, copy.threads, trace_track_count(trace), sizeof *copy.threads);
    copy.cpus = copy_of(trace->heap, copy.cpus, trace->extent.cpus, sizeof *copy.cpus);
    copy.used_cpus = copy_of(trace->heap, copy.used_cpus, trace->extent.cpus, sizeof(uint16_t));
    return copy;
}

static const struct event_label *label_at(const struct moment *moment, uint32_t index)
{
    return index != NO_LABEL ? moment->trace->labels.all.items[index] : NULL;
}

static void undo_holder(struct moment *moment, const struct history_change *change)
{
    struct cpu_now *cpu = &moment->cpus[change->place];
    if (!cpu->has_switched)
        moment->used_cpus[moment->used_cpu_count++] = (uint16_t)change->place;
    cpu->has_switched = true;
    moment->busy_cpus -= cpu->holder != IDLE_TRACK;
    moment->busy_cpus += change->track != IDLE_TRACK;
    cpu->holder = change->track;
}

void moment_undo(struct moment *moment, const struct history_change *change)
{
    moment->serial++;
    switch ((enum change_kind)change->kind) {
    case CHANGE_STATE:
        moment->threads[change->track].state = *change;
        moment->threads[change->track].candidates.count = 0;
        break;
    case CHANGE_CANDIDATE: {
        struct possible_wakers *candidates = &moment->threads[change->track].candidates;
        candidates->tracks[candidates->count++] = change->waker;
        break;
    }
    case CHANGE_HOLDER:
        undo_holder(moment, change);
        break;
    case CHANGE_INTERRUPT_END:
        // Where two touch, the earlier one's end comes back before the later one's start.
        moment->cpus[change->place].interrupt = change->label;
        moment->cpus[change->place].open_interrupts++;
        break;
    case CHANGE_INTERRUPT_START:
        moment->cpus[change->place].open_interrupts--;
        break;
    case CHANGE_FAULT_END:
        moment->threads[change->track].open_faults++;
        break;
    case CHANGE_FAULT_START:
        moment->threads[change->track].open_faults--;
        break;
    case CHANGE_GAP_END:
        moment->gap = label_at(moment, change->label);
        moment->open_gaps++;
        break;
    case CHANGE_GAP_START:
        moment->open_gaps--;
        break;
    }
}

struct link moment_link(const struct moment *moment, uint32_t track)
{
    const struct thread_now *now = &moment->threads[track];
    struct link link = {.thread = trace_thread(moment->trace, track), .state = PATH_UNKNOWN};
    if (moment->open_gaps > 0) {
        link.label = moment->gap;
        return link;
    }
    link.label = label_at(moment, now->state.label);
    link.state = now->state.state;
    link.is_inferred = now->state.is_inferred;
    if (link.state != PATH_RUNNING) {
        link.reason = now->state.reason;
        link.ending = now->state.ending;
        link.lock_number = awaits_lock(link.state, link.reason, link.ending) ? now->state.place : 0;
        link.candidates = now->candidates;
        link.is_inverted = now->state.is_inverted;
    } else if (moment->cpus[now->state.place].open_interrupts > 0) {
        link.state = PATH_INTERRUPTED;
        link.label = label_at(moment, moment->cpus[now->state.place].interrupt);
    } else if (now->open_faults > 0) {
        link.state = PATH_PAGE_FAULT;
    }
    return link;
}

// A waker's own wait must end before it wakes anyone, so even wrong data leads in no circle.
uint32_t moment_next(const struct moment *moment, uint32_t track)
{
    const struct history_change *wait = &moment->threads[track].state;
    if (wait->waker == NO_TRACK || moment->open_gaps > 0)
        return NO_TRACK;
    const struct history_change *next = &moment->threads[wait->waker].state;
    return next->state != PATH_BLOCKED || change_ns(next) < change_ns(wait) ? wait->waker
                                                                            : NO_TRACK;
}

static void prepend(struct moment *moment, struct route *route, uint32_t track)
{
    const struct history_change *now = &moment->threads[track].state;
    if (moment->open_gaps == 0) {
        route->signature |= signature_of(track);
        route->is_inferred |= now->is_inferred;
        route->is_inverted |= now->is_inverted;
        if (awaits_lock(now->state, now->reason, now->ending))
            route->lock_waiter = track;
    }
    moment->threads[track].route = *route;
}

static struct route start_route(struct moment *moment, uint32_t last)
{
    const struct history_change *now = &moment->threads[last].state;
    struct route route = {.serial = moment->serial, .last = last, .lock_waiter = NO_TRACK};
    if (now->waker != NO_TRACK)
        route.signature = signature_of(now->waker);
    else if (now->state == PATH_RUNNING || now->state == PATH_RUNNABLE)
        route.signature = signature_of_cpu(now->place);
    prepend(moment, &route, last);
    return route;
}

const struct route *moment_route(struct moment *moment, uint32_t track)
{
    size_t count = 0;
    uint32_t at = track;
    for (uint32_t next = 0; moment->threads[at].route.serial != moment->serial; at = next) {
        next = count + 1 < PATH_MAX_THREADS ? moment_next(moment, at) : NO_TRACK;
        if (next == NO_TRACK)
            break;
        moment->waiters[count++] = at;
    }
    struct route route = moment->threads[at].route.serial == moment->serial
                             ? moment->threads[at].route
                             : start_route(moment, at);
    while (count > 0)
        prepend(moment, &route, moment->waiters[--count]);
    return &moment->threads[track].route;
}

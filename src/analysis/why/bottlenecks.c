#include "analysis/why/bottlenecks.h"

#include "analysis/rows.h"

void bottlenecks_init(struct bottlenecks *bottlenecks, struct trace *trace)
{
    *bottlenecks = (struct bottlenecks){.trace = trace, .groups = thread_groups_find(trace)};
    map_init(&bottlenecks->by_key, trace->heap);
}

static const struct bottleneck *find(struct bottlenecks *bottlenecks, struct bottleneck wanted)
{
    const uint64_t parts[] = {wanted.kind, lock_key(&wanted.lock), (uintptr_t)wanted.group,
                              (uintptr_t)wanted.label};
    const size_t count = bottlenecks->all.count;
    struct bottleneck *found =
        rows_find(&bottlenecks->all, &bottlenecks->by_key,
                  hash_words(parts, COUNT_OF(parts), (uintptr_t)bottlenecks), sizeof *found);
    if (bottlenecks->all.count > count) {
        *found = wanted;
        found->index = (uint32_t)count;
    }
    return found;
}

const struct bottleneck *bottleneck_of_route(struct bottlenecks *bottlenecks,
                                             const struct moment *moment, const struct route *route,
                                             const struct link *last)
{
    static const enum bottleneck_kind kind_of_state[PATH_STATES] = {
        [PATH_UNKNOWN] = BOTTLENECK_UNKNOWN,        [PATH_RUNNING] = BOTTLENECK_RUNNING,
        [PATH_PAGE_FAULT] = BOTTLENECK_PAGE_FAULT,  [PATH_RUNNABLE] = BOTTLENECK_CPU,
        [PATH_SLEEPING] = BOTTLENECK_SLEEPING,      [PATH_BLOCKED] = BOTTLENECK_BLOCKED,
        [PATH_INTERRUPTED] = BOTTLENECK_INTERRUPTS,
    };
    struct bottleneck wanted = {.kind = kind_of_state[last->state]};
    if (route->lock_waiter != NO_TRACK) {
        const struct link waiter = moment_link(moment, route->lock_waiter);
        wanted.kind = BOTTLENECK_LOCK;
        wanted.lock = link_lock(bottlenecks->trace, &waiter);
    } else if (last->state == PATH_RUNNABLE) {
        const uint32_t holder = moment->cpus[moment->threads[route->last].state.place].holder;
        wanted.group = holder != IDLE_TRACK ? bottlenecks->groups[holder] : NULL;
    } else if (last->state == PATH_INTERRUPTED) {
        wanted.label = last->label;
    } else {
        wanted.group = bottlenecks->groups[route->last];
    }
    return find(bottlenecks, wanted);
}

const struct bottleneck *bottleneck_of_hang(struct bottlenecks *bottlenecks,
                                            const struct operation *operation)
{
    return find(bottlenecks,
                (struct bottleneck){.kind = BOTTLENECK_HANG,
                                    .group = bottlenecks->groups[operation->thread->index],
                                    .label = operation->label});
}

int thread_group_compare(const struct thread_group *a, const struct thread_group *b)
{
    if (a == NULL || b == NULL)
        return ascending(a != NULL, b != NULL);
    return or_else(strcmp(a->process->text, b->process->text),
                   strcmp(a->thread->text, b->thread->text));
}

int bottleneck_compare(const struct bottleneck *a, const struct bottleneck *b)
{
    if (a->kind != b->kind)
        return ascending(a->kind, b->kind);
    if (a->kind == BOTTLENECK_LOCK)
        return or_else(or_else(ascending(a->lock.kind, b->lock.kind),
                               ascending(a->lock.address, b->lock.address)),
                       ascending(lock_pid(&a->lock), lock_pid(&b->lock)));
    return or_else(thread_group_compare(a->group, b->group),
                   a->label != NULL ? strcmp(a->label->name->text, b->label->name->text) : 0);
}

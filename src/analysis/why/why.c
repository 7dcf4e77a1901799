#include "analysis/why/why.h"

#include "analysis/rows.h"
#include "timeline/replay/replay.h"

enum {
    DEFAULT_TOP = 10,
    HISTORY_BUDGET = 4 << 20,
    RESULT_BUDGET = 8 << 20,
};

struct readers {
    struct history *history;
    struct operations *operations;
};

static void on_slice(void *context, const struct replay_slice *slice)
{
    const struct readers *readers = context;
    history_add_slice(readers->history, slice);
    operations_add_slice(readers->operations, slice);
}

static void on_arrow(void *context, const struct arrow_end *from, const struct arrow_end *to)
{
    history_add_arrow(((const struct readers *)context)->history, from, to);
}

static void on_event(void *context, const struct replay *replay, const struct timeline_event *event)
{
    history_add_event(((const struct readers *)context)->history, replay, event);
}

// A replay hands over only what --groups and the window keep, so they are lifted for it.
static void replay_everything(struct timeline *timeline, struct readers *readers)
{
    struct selection *selection = &timeline->selection;
    for (size_t i = 0; i < timeline->labels.all.count; i++)
        ((struct event_label *)timeline->labels.all.items[i])->is_kept = true;
    selection->from_ns = 0;
    selection->to_ns = UINT64_MAX;
    replay_timeline(timeline, &(struct replay_observer){.context = readers,
                                                        .on_slice = on_slice,
                                                        .on_arrow = on_arrow,
                                                        .on_event = on_event});
    selection->from_ns = readers->operations->window.from_ns;
    selection->to_ns = readers->operations->window.to_ns;
}

static void find_paths(struct why *why, bool is_one, const struct path_observer *observer)
{
    struct timeline *timeline = why->timeline;
    const struct activity *activities = activity_table(timeline);
    struct sorter *changes =
        sorter_new(why->scratch, sizeof(struct history_change), HISTORY_BUDGET);
    struct readers readers = {history_new(timeline, activities, changes), &why->operations};
    why->top = rows_wanted(timeline->selection.options, DEFAULT_TOP);
    operations_init(&why->operations, timeline, activities, is_one ? 1 : why->top, is_one);
    replay_everything(timeline, &readers);
    history_finish(readers.history);
    path_sweep(timeline, changes, operations_choose(&why->operations), observer);
}

static void add_verdict(void *context, const struct path *path)
{
    struct why *why = context;
    struct verdict *verdict = sorter_add(why->verdicts, sizeof *verdict);
    *verdict = why_verdict_of(path);
    verdict->operation.key = path->operation.rank;
}

struct verdict why_verdict_of(const struct path *path)
{
    const struct cause *cause = path->causes.items[0];
    const struct holder *holder = cause->behind.count > 0 ? cause->behind.items[0] : NULL;
    struct verdict verdict = {
        .operation = path->operation,
        .cause = cause->link,
        .cause_ns = cause->duration_ns,
        .behind = holder != NULL ? holder->thread : NULL,
        .awaits_idle_cpu = cause_awaits_idle_cpu(cause),
        .holder_count = cause->behind.count,
    };
    for (int reason = WAIT_OTHER + 1; reason < WAIT_REASONS; reason++) {
        if (path->own_ns[PATH_BLOCKED][reason] > path->operation.duration_ns / 2) {
            verdict.own_reason = (enum wait_reason)reason;
            verdict.own_reason_ns = path->own_ns[PATH_BLOCKED][reason];
        }
    }
    return verdict;
}

void why_find_slowest(struct why *why)
{
    why->verdicts = sorter_new(why->scratch, sizeof(struct verdict), RESULT_BUDGET);
    find_paths(why, false, &(struct path_observer){why, NULL, add_verdict, false});
}

static void add_step(void *context, const struct path_step *step)
{
    const struct why *why = context;
    *(struct path_step *)sorter_add(why->steps, sizeof *step) = *step;
    if (why->will_save)
        *(struct path_step *)sorter_add(why->saved_steps, sizeof *step) = *step;
}

static void keep_path(void *context, const struct path *path)
{
    struct why *why = context;
    why->path = *path;
    why->has_path = true;
}

void why_explain(struct why *why)
{
    why->steps = sorter_new(why->scratch, sizeof(struct path_step), RESULT_BUDGET);
    why->saved_steps = sorter_new(why->scratch, sizeof(struct path_step), RESULT_BUDGET);
    find_paths(why, true, &(struct path_observer){why, add_step, keep_path, true});
}

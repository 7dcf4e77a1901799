#include "analysis/why/why.h"

#include "analysis/ledger.h"
#include "analysis/rows.h"

enum {
    DEFAULT_TOP = 10,
    HISTORY_BUDGET = 1 << 20,
    RESULT_BUDGET = 8 << 20,
};

struct readers {
    struct history *history;
    struct operations *operations;
};

static void on_slice(void *context, const struct ledger_slice *slice)
{
    const struct readers *readers = context;
    history_add_slice(readers->history, slice);
    operations_add_slice(readers->operations, slice);
}

static void on_arrow(void *context, const struct arrow_end *from, const struct arrow_end *to)
{
    history_add_arrow(((const struct readers *)context)->history, from, to);
}

static void on_loss(void *context, const struct loss_span *loss)
{
    history_add_gap(((const struct readers *)context)->history, loss);
}

static void on_item(void *context, const struct ledger *ledger, const struct item *item,
                    const struct event_label *label)
{
    history_add_item(((const struct readers *)context)->history, ledger, item, label);
}

static void find_paths(struct why *why, bool is_one, const struct path_observer *observer)
{
    struct trace *trace = why->trace;
    const struct activity *activities = activity_table(trace);
    struct sorter *changes =
        sorter_new(why->trace->scratch, sizeof(struct history_change), HISTORY_BUDGET);
    struct readers readers = {history_new(trace, activities, changes), &why->operations};
    why->top = rows_wanted(trace->selection.options, DEFAULT_TOP);
    operations_init(&why->operations, trace, activities, is_one ? 1 : why->top, is_one);
    ledger_play_all(
        trace, why->source,
        &(struct ledger_observer){&readers, on_slice, NULL, NULL, on_arrow, on_loss, on_item});
    trace->selection.has_kept |= why->operations.has_slices;
    why->wakers = history_finish(readers.history);
    path_sweep(trace, changes, operations_choose(&why->operations), observer);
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
    why->verdicts = sorter_new(why->trace->scratch, sizeof(struct verdict), RESULT_BUDGET);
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
    why->steps = sorter_new(why->trace->scratch, sizeof(struct path_step), RESULT_BUDGET);
    why->saved_steps = sorter_new(why->trace->scratch, sizeof(struct path_step), RESULT_BUDGET);
    find_paths(why, true, &(struct path_observer){why, add_step, keep_path, true});
}

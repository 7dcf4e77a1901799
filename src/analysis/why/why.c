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
    struct overview *overview;
};

static void on_slice(void *context, const struct ledger_slice *slice)
{
    const struct readers *readers = context;
    history_add_slice(readers->history, slice);
    operations_add_slice(readers->operations, slice);
}

static void on_arrow(void *context, const struct arrow_end *from, const struct arrow_end *to)
{
    const struct readers *readers = context;
    history_add_arrow(readers->history, from, to);
    if (readers->overview != NULL)
        overview_add_arrow(readers->overview, from, to);
}

static void on_run(void *context, const struct ledger_run *run)
{
    overview_add_run(((const struct readers *)context)->overview, run);
}

static void on_unknown_cpu(void *context, uint32_t cpu, uint64_t from_ns, uint64_t to_ns)
{
    overview_add_loss(((const struct readers *)context)->overview, cpu, from_ns, to_ns);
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

static void on_wait(void *context, uint32_t track, struct ledger_wait wait)
{
    operations_add_wait(((const struct readers *)context)->operations, track, wait);
}

struct sorter *why_read_trace(struct why *why, enum operations_purpose purpose, uint64_t most)
{
    struct trace *trace = why->trace;
    struct operations *operations = &why->operations;
    operations_init(operations, trace, purpose, most);
    operations->activities = activity_table(trace);
    why->changes = sorter_new(trace->scratch, sizeof(struct history_change), HISTORY_BUDGET);
    struct readers readers = {history_new(trace, operations->activities, why->changes), operations,
                              why->overview};
    operations->history = readers.history;
    const bool needs_waits =
        purpose == FOR_DIAGNOSIS || trace->selection.options->threads.count > 0;
    const struct ledger_observer observer = {
        .context = &readers,
        .on_slice = on_slice,
        .on_run = why->overview != NULL ? on_run : NULL,
        .on_wait = needs_waits ? on_wait : NULL,
        .on_arrow = on_arrow,
        .on_loss = on_loss,
        .on_item = on_item,
        .on_unknown_cpu = why->overview != NULL ? on_unknown_cpu : NULL,
    };
    why->losses = ledger_play_all(trace, why->source, &observer)->kinds |
                  coverage_unmarked_losses(trace, why->diagnostics);
    why->wakers = history_finish(readers.history);
    bottlenecks_init(&why->bottlenecks, trace);
    struct sorter *chosen = operations_choose(operations);
    trace->selection.has_kept |= operations->has_slices;
    return chosen;
}

static void find_paths(struct why *why, enum operations_purpose purpose,
                       const struct path_observer *observer)
{
    why->top = rows_wanted(why->trace->selection.options, DEFAULT_TOP);
    struct sorter *chosen = why_read_trace(why, purpose, purpose == FOR_WHY ? 1 : why->top);
    path_sweep(&why->bottlenecks, why->changes, chosen, observer);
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
        .bottleneck = *(const struct share *)path->shares.items[0],
        .inverted_ns = path->inverted_ns,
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
    find_paths(why, FOR_SLOWEST,
               &(struct path_observer){why, NULL, add_verdict, DETAIL_CAUSES, false});
    why->budget = budget_judge(&why->operations, why->losses);
}

static void add_step(void *context, const struct operation *operation, const struct path_step *step,
                     struct path_wake wake)
{
    (void)operation;
    struct why *why = context;
    if (why->will_draw)
        sketch_add(&why->sketch, why->trace->scratch, step, wake);
    else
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
    find_paths(why, FOR_WHY,
               &(struct path_observer){why, add_step, keep_path, DETAIL_CHAIN, why->will_draw});
}

#include "model/trace.h"

void trace_init(struct trace *trace, struct scratch *scratch, const struct options *options)
{
    trace->heap = scratch->heap;
    trace->scratch = scratch;
    trace->extent = FXT_NO_EXTENT;
    trace->kernel = FXT_NO_EXTENT;
    selection_init(&trace->selection, trace->heap, options);
    event_labels_init(&trace->labels, &trace->selection);
    map_init(&trace->lock_numbers, trace->heap);
    map_init(&trace->series_by_key, trace->heap);
}

static void put_nothing(void *context, const struct item *item, const struct item_form *form)
{
    (void)context, (void)item, (void)form;
}

static bool put_no_arrow(void *context, const struct arrow_end *from, const struct arrow_end *to)
{
    (void)context, (void)from, (void)to;
    return false;
}

static void finish_nothing(void *context)
{
    (void)context;
}

struct item_sink sink_of_nothing(void)
{
    return (struct item_sink){put_nothing, put_no_arrow, finish_nothing, NULL};
}

uint32_t trace_number_id(struct trace *trace, uint64_t address)
{
    struct lock_address *lock = map_get(&trace->lock_numbers, address);
    if (lock == NULL) {
        lock = list_add_new(&trace->locks, trace->heap, sizeof *lock);
        *lock = (struct lock_address){address, (uint32_t)trace->locks.count};
        map_put(&trace->lock_numbers, address, lock);
    }
    return lock->number;
}

void trace_read_named_thread(struct trace *trace, struct item *item,
                             const struct event_label *label, enum arg_key key, uint64_t value)
{
    uint32_t number = item->detail >> DETAIL_RISE_BITS;
    uint64_t rise = item->detail;
    if (key == label->detail_key && !trace->is_streamed)
        number = trace_number_id(trace, value);
    rise += key == KEY_NEW_EFFECTIVE_PRIO ? value : key == KEY_OLD_EFFECTIVE_PRIO ? 0 - value : 0;
    item->detail =
        (number <= UINT32_MAX >> DETAIL_RISE_BITS ? number << DETAIL_RISE_BITS : 0) | (uint8_t)rise;
}

uint32_t trace_named_track(const struct trace *trace, const struct item *item)
{
    const uint32_t number = item->detail >> DETAIL_RISE_BITS;
    const struct trace_thread *thread =
        number != 0
            ? map_get(&trace->selection.tasks.threads_by_tid, trace_lock_address(trace, number))
            : NULL;
    return thread != NULL ? thread->index : IDLE_TRACK;
}

static double value_of(const struct fxt_decoded_arg *arg)
{
    double value = (double)arg->value;
    if (arg->type == FXT_ARG_DOUBLE)
        memcpy(&value, &arg->value, sizeof value);
    else if ((arg->type == FXT_ARG_INT32 || arg->type == FXT_ARG_INT64) && arg->value > INT64_MAX)
        value = -(double)(0 - arg->value);
    return value;
}

bool trace_read_sample(struct trace *trace, struct item *item, uint64_t pid, uint64_t id,
                       const struct fxt_decoded_arg *arg)
{
    if (!fxt_arg_is_number(arg->type))
        return false;
    const struct interned *argument = task_table_name(&trace->selection.tasks, arg->name);
    const uint64_t parts[] = {item->label, argument->number, pid, id};
    const uint64_t key = hash_words(parts, COUNT_OF(parts), (uintptr_t)trace);
    struct counter_series *series = map_get(&trace->series_by_key, key);
    if (series == NULL) {
        series = list_add_new(&trace->series, trace->heap, sizeof *series);
        *series = (struct counter_series){trace_label(trace, item), argument, pid, id,
                                          (uint32_t)trace->series.count - 1};
        map_put(&trace->series_by_key, key, series);
    }
    item->value = value_of(arg);
    item->series = series->number;
    return true;
}

static void swap_flag(bool *flag, bool **kept)
{
    const bool old = *flag;
    *flag = **kept;
    *(*kept)++ = old;
}

static void swap_choices(struct trace *trace, struct kept_choices *choices)
{
    struct selection *selection = &trace->selection;
    const struct task_table *tasks = &selection->tasks;
    const struct options *options = selection->options;
    bool *kept = choices->flags;
    swap_flag(&selection->keeps_scheduling, &kept);
    swap_flag(&selection->has_kept, &kept);
    for (size_t i = 0; i < trace->labels.all.count; i++)
        swap_flag(&((struct event_label *)trace->labels.all.items[i])->is_kept, &kept);
    for (size_t i = 0; i < tasks->threads.count; i++)
        swap_flag(&((struct trace_thread *)tasks->threads.items[i])->is_chosen, &kept);
    for (size_t i = 0; i < choices->process_count; i++)
        swap_flag(&((struct trace_process *)tasks->processes.items[i])->is_chosen, &kept);
    selection->options = choices->options;
    selection->has_names = options_choose_tasks(selection->options);
    choices->options = options;
    selection_place_window(selection, &trace->extent);
}

struct kept_choices trace_keep_window(struct trace *trace, const struct options *options)
{
    const struct task_table *tasks = &trace->selection.tasks;
    const size_t count =
        2 + trace->labels.all.count + tasks->threads.count + tasks->processes.count;
    struct kept_choices choices = {options, heap_alloc(trace->heap, count, sizeof(bool)),
                                   tasks->processes.count};
    for (size_t i = 0; i < count; i++)
        choices.flags[i] = true;
    swap_choices(trace, &choices);
    return choices;
}

void trace_restore_choices(struct trace *trace, struct kept_choices choices)
{
    swap_choices(trace, &choices);
}

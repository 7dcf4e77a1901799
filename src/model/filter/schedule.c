#include "model/filter/schedule.h"

#include "model/filter/window.h"

// A switch or wakeup that can be changed.
struct change {
    struct item item;
    struct item_form form;
    bool has_form;
};

struct filtered_cpu {
    struct change last; // as it was passed on, or would have been
    struct fxt_koids idle;
    bool has_switch;
    bool has_idle;
};

void schedule_filter_init(struct schedule_filter *filter, struct trace *trace,
                          const struct item_sink *next)
{
    *filter = (struct schedule_filter){.trace = trace, .next = next};
    held_init(&filter->waits, trace->heap);
}

static struct filtered_cpu *find_cpu(struct schedule_filter *filter, uint16_t number)
{
    while (filter->cpu_count <= number) {
        filter->cpus = list_make_room(filter->trace->heap, filter->cpus, filter->cpu_count,
                                      &filter->cpu_capacity, sizeof *filter->cpus);
        filter->cpus[filter->cpu_count++] = (struct filtered_cpu){.has_switch = false};
    }
    return &filter->cpus[number];
}

static struct item_form *form_of(struct change *change)
{
    return change->has_form ? &change->form : NULL;
}

static void pass(const struct schedule_filter *filter, struct change *change)
{
    sink_put(filter->next, &change->item, form_of(change));
}

// A CPU that never idles borrows another's idle thread, which Perfetto does not follow.
static void make_idle(const struct schedule_filter *filter, struct change *change, bool is_incoming)
{
    const struct filtered_cpu *cpu = &filter->cpus[change->item.cpu];
    *(is_incoming ? &change->item.incoming : &change->item.track) = IDLE_TRACK;
    change->item.state = is_incoming ? change->item.state : FXT_THREAD_RUNNING;
    *(is_incoming ? &change->form.other : &change->form.thread) = (struct item_thread){
        fxt_idle(cpu->has_idle ? cpu->idle : filter->trace->idle, change->form.subtype), false};
    change->form.args = (struct fxt_args){0};
}

// In a question, the switches of threads that are not chosen pass too.
static void note_kept(const struct schedule_filter *filter, const struct change *change)
{
    struct trace *trace = filter->trace;
    const uint32_t tracks[] = {change->item.track, change->item.incoming};
    for (size_t i = 0; i < COUNT_OF(tracks) && !trace->selection.has_kept; i++)
        trace->selection.has_kept =
            tracks[i] != IDLE_TRACK &&
            (change->has_form || selection_keeps_thread(trace_thread(trace, tracks[i])));
}

// ---- The edges ----

static struct change at_edge(struct schedule_filter *filter, struct change change, bool is_end)
{
    change.item.ns = change.form.ticks = is_end ? UINT64_MAX : 0;
    window_clip(&filter->trace->selection, &change.item, form_of(&change));
    change.item.marks &= (uint8_t)~MARK_NO_RECORD;
    change.form.source = SOURCE_NONE;
    change.form.args = (struct fxt_args){0};
    change.form.order = is_end ? ITEM_LAST_ORDER : 0;
    return change;
}

// FXT can only say that a thread waits for a CPU by a wakeup.
static void restate_wait(void *context, struct item *item, struct item_form *form)
{
    struct schedule_filter *filter = context;
    if (item->ns <= filter->last_loss_ns && filter->last_loss_ns > 0)
        return;
    struct change wait = {*item, form != NULL ? *form : (struct item_form){0}, form != NULL};
    if (item->type == ITEM_SWITCH || item->ns < filter->trace->selection.from_ns) {
        wait = at_edge(filter, wait, false);
        wait.item.type = ITEM_WAKEUP;
        wait.item.incoming = IDLE_TRACK;
        wait.item.marks = 0;
        wait.form.subtype = FXT_WAKEUP;
        wait.form.other = (struct item_thread){.is_chosen = false};
        window_mark_clipped(&wait.item, form_of(&wait));
    }
    wait.form.order = 0;
    pass(filter, &wait);
}

void schedule_filter_open(struct schedule_filter *filter)
{
    if (filter->is_open)
        return;
    filter->is_open = true;
    if (filter->trace->selection.from_ns > trace_kernel_span(filter->trace)->last_ns)
        return;
    held_release(&filter->waits, restate_wait, filter);
    for (size_t i = 0; i < filter->cpu_count; i++) {
        if (!filter->cpus[i].has_switch)
            continue;
        struct change start = at_edge(filter, filter->cpus[i].last, false);
        make_idle(filter, &start, false);
        note_kept(filter, &start);
        pass(filter, &start);
    }
}

void schedule_filter_close(struct schedule_filter *filter)
{
    for (size_t i = 0; i < filter->cpu_count && !filter->is_closed; i++) {
        if (!filter->cpus[i].has_switch)
            continue;
        struct change end = at_edge(filter, filter->cpus[i].last, true);
        end.item.track = end.item.incoming;
        end.item.state = FXT_THREAD_RUNNING;
        end.form.thread = end.form.other;
        make_idle(filter, &end, true);
        pass(filter, &end);
    }
    filter->is_closed = true;
}

// ---- Records ----

static void note_idle(struct schedule_filter *filter, struct filtered_cpu *cpu,
                      const struct change *change)
{
    if (cpu->has_idle || (change->item.track != IDLE_TRACK && change->item.incoming != IDLE_TRACK))
        return;
    const struct item_form *form = &change->form;
    cpu->idle = (change->item.track == IDLE_TRACK ? form->thread : form->other).fxt.koids;
    cpu->has_idle = true;
    if (!filter->trace->has_idle)
        filter->trace->idle = cpu->idle;
    filter->trace->has_idle = true;
}

static void hold_wait(struct schedule_filter *filter, struct change *change)
{
    if (held_find(&filter->waits, change->item.track) == NULL)
        held_add(&filter->waits, change->item.track, &change->item, form_of(change));
}

static void put_switch(struct schedule_filter *filter, struct change *change)
{
    struct selection *selection = &filter->trace->selection;
    struct item *item = &change->item;
    struct filtered_cpu *cpu = find_cpu(filter, item->cpu);
    note_idle(filter, cpu, change);
    if (item->track != IDLE_TRACK && change->has_form && !change->form.thread.is_chosen)
        make_idle(filter, change, false);
    if (item->incoming != IDLE_TRACK && change->has_form && !change->form.other.is_chosen)
        make_idle(filter, change, true);
    cpu->last = *change;
    cpu->has_switch = true;
    if (filter->is_open) {
        note_kept(filter, change);
        if (item->track != IDLE_TRACK || item->incoming != IDLE_TRACK || !selection->has_names)
            pass(filter, change);
        return;
    }
    if (item->track != IDLE_TRACK && item->state <= FXT_THREAD_RUNNING)
        hold_wait(filter, change);
    else if (item->track != IDLE_TRACK)
        held_remove(&filter->waits, item->track);
    if (item->incoming != IDLE_TRACK)
        held_remove(&filter->waits, item->incoming);
}

void schedule_filter_put(struct schedule_filter *filter, const struct item *item,
                         const struct item_form *form)
{
    const struct selection *selection = &filter->trace->selection;
    const bool is_ahead = window_is_ahead(selection, item->ns);
    if (!is_ahead)
        schedule_filter_open(filter);
    if (item->ns > selection->to_ns) {
        schedule_filter_close(filter);
        return;
    }
    struct change change = {*item, form != NULL ? *form : (struct item_form){0}, form != NULL};
    if (item->type == ITEM_SWITCH)
        put_switch(filter, &change);
    else if (form != NULL && !form->thread.is_chosen)
        return;
    else if (!is_ahead)
        pass(filter, &change);
    else if (filter->is_open) // the importer learnt of it late
        restate_wait(filter, &change.item, form_of(&change));
    else
        hold_wait(filter, &change);
}

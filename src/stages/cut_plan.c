#include "stages/cut_plan.h"

#include "timeline/replay/replay.h"

struct planned {
    uint64_t word;
    uint64_t verdict;
};

static void decide(struct cut_plan *plan, uint32_t word, unsigned verdict)
{
    if (word != NO_RECORD)
        *(struct planned *)sorter_add(plan->verdicts, sizeof(struct planned)) =
            (struct planned){word, verdict};
}

// Left open, it would last only until the cut's last event.
static unsigned end_if(const struct cut_plan *plan, bool never_ends)
{
    return never_ends && plan->timeline->selection.to_ns < plan->timeline->extent->last_ns
               ? CUT_ADD_END
               : 0;
}

static void on_slice(void *context, const struct replay_slice *slice)
{
    struct cut_plan *plan = context;
    if (!slice->is_chosen)
        return;
    plan->is_shown[slice->start->track] = true;
    decide(plan, slice->start->word, CUT_KEEP | end_if(plan, slice->never_ends));
    decide(plan, slice->end_word, CUT_KEEP);
}

static void on_run(void *context, const struct replay_run *run)
{
    if (!run->is_chosen)
        return;
    decide(context, run->start->word, CUT_KEEP_IN | end_if(context, run->never_ends));
    decide(context, run->end_word, CUT_KEEP_OUT);
}

static void on_arrow(void *context, const struct arrow_end *from, const struct arrow_end *to)
{
    if (!from->is_chosen || !to->is_chosen)
        return;
    decide(context, from->event.word, CUT_KEEP_OUT);
    decide(context, to->event.word, CUT_KEEP_IN);
}

static void on_lone_end(void *context, const struct timeline_event *event)
{
    decide(context, event->word, event->type == EVENT_SWITCH ? CUT_KEEP_OUT : CUT_KEEP);
}

void cut_plan_init(struct cut_plan *plan, struct timeline *timeline, size_t budget)
{
    *plan = (struct cut_plan){.timeline = timeline,
                              .verdicts =
                                  sorter_new(timeline->scratch, sizeof(struct planned), budget)};
}

void cut_plan_add_alone(struct cut_plan *plan, uint64_t offset)
{
    decide(plan, (uint32_t)(offset / FXT_WORD), CUT_ALONE);
}

void cut_plan_make(struct cut_plan *plan)
{
    struct timeline *timeline = plan->timeline;
    plan->is_shown =
        heap_alloc(timeline->heap, timeline->selection.tasks.threads.count, sizeof(bool));
    replay_timeline(timeline,
                    &(struct replay_observer){plan, on_slice, on_run, on_arrow, on_lone_end, NULL});
    plan->next = sorter_next(plan->verdicts);
}

unsigned cut_plan_next(struct cut_plan *plan, uint64_t *offset)
{
    const uint64_t word = plan->next != NULL ? plan->next->word : 0;
    unsigned verdict = 0;
    for (; plan->next != NULL && plan->next->word == word; plan->next = sorter_next(plan->verdicts))
        verdict |= (unsigned)plan->next->verdict;
    *offset = word * FXT_WORD;
    return verdict;
}

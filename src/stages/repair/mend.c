#include "stages/repair/mend.h"

#include "base/hints.h"
#include "stages/copy.h"
#include "stages/repair/flow_plan.h"
#include "stages/repair/slices.h"

enum {
    MAX_OLDER = 1 << 20,
    BELIEVED_PER_SECOND = 100, // no trace is stopped and the next one started in 10 ms
};

struct mend {
    struct order *order;
    struct repair_runs *runs;
    struct repair_threads *threads;
    struct repair_output *output;
    struct time_span trace;  // from when to when it was written
    uint64_t earliest_start; // that is believed
    struct list older;       // the encoded complete events that start before that
    struct flow_plan flows;
    bool is_plain_begin[1 << PACKING_HEADER_BITS]; // by a packed header's place, once it was seen
};

// Returns its thread, or NULL.
static ALWAYS_INLINE struct repair_thread *put_event(struct mend *mend, struct fxt_record *event)
{
    if (event->type >= FXT_FLOW_BEGIN) {
        bool has_arrow_in = false;
        bool has_arrow_out = false;
        flow_plan_next(&mend->flows, &has_arrow_in, &has_arrow_out);
        mend->output->counts->unpaired_flows += !has_arrow_in && !has_arrow_out;
        if (!has_arrow_in && !has_arrow_out)
            return NULL;
        event->type = !has_arrow_in ? FXT_FLOW_BEGIN : has_arrow_out ? FXT_FLOW_STEP : FXT_FLOW_END;
    }
    struct repair_thread *thread = repair_thread(mend->threads, event->thread.tid);
    repair_slices_put(mend->threads, thread, event);
    return thread;
}

// A call that began in an earlier trace is logged in this one, with its old start. It is drawn from
// just behind this trace's start, which leaves room for the syscall around it.
static uint64_t start_of_older(const struct mend *mend)
{
    return mend->trace.from + REPAIR_UNMATCHED_LEVELS * mend->output->nanosecond;
}

// Returns whether the record is this trace's, and starts in it.
static NEVER_INLINE bool admit_early(struct mend *mend, const struct fxt_record *record)
{
    const bool is_event = record->kind == FXT_KIND_EVENT;
    if (fxt_record_end_ticks(record) < mend->trace.from || mend->older.count == MAX_OLDER) {
        if (is_event && record->type >= FXT_FLOW_BEGIN)
            flow_plan_next(&mend->flows, &(bool){false}, &(bool){false});
        mend->output->counts->earlier_trace++;
        return false;
    }
    if (record->ticks >= mend->earliest_start)
        return true;
    struct fxt_draft *draft = &mend->output->draft;
    fxt_draft_start(draft, record)->ticks = min_u64(start_of_older(mend), record->extra);
    fxt_draft_set_arg(draft, FXT_KEY_BEGAN_BEFORE_TRACE, FXT_ARG_BOOL, 1);
    fxt_draft_encode(draft);
    memcpy(list_add_new(&mend->older, mend->threads->heap, draft->record.size), draft->bytes,
           draft->record.size);
    return false;
}

static NEVER_INLINE void put_older(struct mend *mend)
{
    for (size_t i = 0; i < mend->older.count; i++) {
        const uint8_t *bytes = mend->older.items[i];
        struct fxt_record *event = repair_decode(
            mend->output, bytes, (size_t)fxt_record_words(load_le64(bytes)) * FXT_WORD);
        struct repair_thread *thread = repair_thread(mend->threads, event->thread.tid);
        if (thread != NULL)
            repair_slices_meet(mend->threads, thread, mend->trace.from);
        repair_slices_put(mend->threads, thread, event);
    }
    mend->older.count = 0;
}

// Returns the thread if copy_calls() may follow, or else NULL.
static struct repair_thread *put_item(struct mend *mend, const struct order_item *item)
{
    if (mend->older.count > 0 && order_ticks_of(item) >= start_of_older(mend))
        put_older(mend);
    if (item->kind == ORDER_ITEM_NOTE) {
        repair_runs_note(mend->runs, item->note);
        return NULL;
    }
    const bool is_packed = item->kind == ORDER_ITEM_PACKED;
    struct fxt_record *record = repair_decode(
        mend->output,
        is_packed ? packing_unpack(&mend->order->packing, item->places, item->ticks) : item->bytes,
        item->size);
    if (record->ticks < mend->trace.from && !admit_early(mend, record))
        return NULL;
    if (record->kind != FXT_KIND_EVENT) {
        repair_runs_put(mend->runs, record);
        return NULL;
    }
    struct repair_thread *thread = put_event(mend, record);
    if (!is_packed || mend->output->direct == NULL || thread == NULL || mend->older.count > 0)
        return NULL;
    if (record->type != FXT_BEGIN)
        return repair_slices_are_at_rest(thread, record) ? thread : NULL;
    mend->is_plain_begin[item->places.header] = repair_event_has_name(record);
    return NULL;
}

static ALWAYS_INLINE bool is_end_of(const struct mend *mend, const struct order_item *end,
                                    const struct order_item *begin)
{
    const uint64_t *headers = mend->order->packing.headers;
    return end->kind == ORDER_ITEM_PACKED && end->places.thread == begin->places.thread &&
           headers[end->places.header] ==
               headers[begin->places.header] + fxt_put(FXT_EVENT_TYPE, FXT_END - FXT_BEGIN);
}

static ALWAYS_INLINE void copy_item(struct mend *mend, const struct order_item *item)
{
    copy_bytes(mend->output->direct,
               packing_unpack(&mend->order->packing, item->places, item->ticks), FXT_BARE_BYTES);
}

// Most calls return before any CPU logs anything else, and need no mending. This copies those that
// the thread makes next, and returns the item behind them. The sink misses nothing of the trace's
// extent, as a later switch ends the thread's run.
static struct order_item copy_calls(struct mend *mend, struct repair_thread *thread,
                                    uint16_t thread_place)
{
    for (;;) {
        const struct order_item begin = order_next(mend->order);
        if (begin.kind != ORDER_ITEM_PACKED || begin.places.thread != thread_place ||
            !mend->is_plain_begin[begin.places.header])
            return begin;
        const struct order_item end = order_next(mend->order);
        if (!is_end_of(mend, &end, &begin)) {
            put_item(mend, &begin);
            return end;
        }
        copy_item(mend, &begin);
        copy_item(mend, &end);
        thread->last_ticks = end.ticks;
    }
}

void repair_mend(struct scratch *scratch, struct order *order, struct repair_runs *runs,
                 struct time_span trace)
{
    struct mend mend = {.order = order,
                        .runs = runs,
                        .threads = runs->threads,
                        .output = runs->threads->output,
                        .trace = trace};
    mend.earliest_start =
        subtract_saturating(trace.from, mend.output->ticks_per_second / BELIEVED_PER_SECOND);
    mend.threads->seems_whole = rings_losses(runs->rings)->count == 0;
    flow_plan_make(&mend.flows, scratch, order->flows, mend.output->diagnostics);
    for (struct order_item item = order_next(order); item.kind != ORDER_ITEM_NONE;) {
        struct repair_thread *resting = put_item(&mend, &item);
        item = resting != NULL ? copy_calls(&mend, resting, item.places.thread) : order_next(order);
    }
    put_older(&mend);
    repair_runs_finish(runs, trace.to);
}

#include "stages/cut.h"

#include "base/spool.h"
#include "fxt/encoder.h"
#include "fxt/names.h"
#include "stages/copy.h"
#include "stages/cut_plan.h"

enum {
    TIMELINE_BUDGET = 768 << 10,
    SORTER_BUDGET = 256 << 10, // of the others, which a short window leaves nearly empty
};

// A record that goes to the end of the output, with its bytes behind it.
struct moved_record {
    struct sorter_header header;
    uint64_t provider;
    uint64_t ticks_per_second;
};

struct cut {
    struct fxt_output *output;
    struct cut_counts *counts;
    struct diagnostics *diagnostics;
    struct diagnostics faults; // of the timeline, which are for --check to tell
    struct spool spool;
    struct timeline timeline;
    struct cut_plan plan;
    struct fxt_reader reader; // of the spool
    uint64_t notes_from; // from here on, each record in the spool follows its source note, or 0
    unsigned verdict;    // of the record that is read again
    struct sorter *fill_times; // the trace's last time, where each event of a full buffer lies
    struct fxt_draft draft;
    struct sorter *moved;
    bool *has_shown_thread; // by process
    bool keeps_payload;
    uint64_t edge_rate; // at which the next two are the window's edges
    uint64_t from_ticks;
    uint64_t to_ticks;
    // Thread indexes are redefined all the time, so each definition waits until a record is kept.
    uint8_t waiting[FXT_MAX_THREAD_INDEX + 1][3 * FXT_WORD];
    uint8_t waiting_indexes[FXT_MAX_THREAD_INDEX + 1];
    size_t waiting_count;
};

static void write_waiting(struct cut *cut)
{
    for (size_t i = 0; i < cut->waiting_count; i++) {
        uint8_t *bytes = cut->waiting[cut->waiting_indexes[i]];
        copy_bytes(cut->output, bytes, sizeof cut->waiting[0]);
        bytes[0] = 0;
    }
    cut->counts->records -= cut->waiting_count;
    cut->waiting_count = 0;
}

static void hold_thread(struct cut *cut, const struct fxt_record *record)
{
    if (cut->waiting[record->id][0] == 0)
        cut->waiting_indexes[cut->waiting_count++] = (uint8_t)record->id;
    memcpy(cut->waiting[record->id], record->bytes, sizeof cut->waiting[0]);
}

static void keep(struct cut *cut, const struct fxt_record *record)
{
    write_waiting(cut);
    copy_record(cut->output, record);
}

// ---- At the window's edges ----

static void place_edges(struct cut *cut, uint64_t ticks_per_second)
{
    const struct selection *selection = &cut->timeline.selection;
    if (ticks_per_second == cut->edge_rate)
        return;
    cut->edge_rate = ticks_per_second;
    cut->from_ticks = viewer_first_tick(selection->from_ns, ticks_per_second);
    cut->to_ticks = selection->to_ns == UINT64_MAX
                        ? UINT64_MAX
                        : max_u64(viewer_first_tick(selection->to_ns + 1, ticks_per_second) - 1,
                                  cut->from_ticks);
}

static uint64_t clip_ticks(const struct cut *cut, uint64_t ticks)
{
    return min_u64(max_u64(ticks, cut->from_ticks), cut->to_ticks);
}

static void write_draft(struct cut *cut)
{
    fxt_draft_encode(&cut->draft);
    copy_bytes(cut->output, cut->draft.bytes, cut->draft.size);
}

// Perfetto nests ties in file order, where an outer slice can come after an inner one. So the
// events that are put on one tick go to the end of the file, in the order of their own times.
static void move_draft(struct cut *cut, uint64_t order)
{
    fxt_draft_encode(&cut->draft);
    const size_t size = sizeof(struct moved_record) + cut->draft.size;
    struct moved_record *moved = sorter_add(cut->moved, size);
    *moved = (struct moved_record){
        {order, (uint32_t)size, 0}, cut->draft.record.provider, cut->draft.record.ticks_per_second};
    memcpy(moved + 1, cut->draft.bytes, cut->draft.size);
}

static void write_moved(struct cut *cut)
{
    const struct fxt_tables *tables = &cut->reader.decoder.tables;
    uint64_t provider = tables->current->id;
    uint64_t rate = tables->current->ticks_per_second;
    for (const struct moved_record *moved = sorter_next(cut->moved); moved != NULL;
         moved = sorter_next(cut->moved)) {
        // The records before a file's first provider have no section to return to.
        if (moved->provider != provider && moved->provider != 0) {
            provider = moved->provider;
            rate = 0;
            fxt_write_provider_section(cut->output, (uint32_t)provider);
        }
        if (moved->ticks_per_second != rate)
            fxt_write_rate(cut->output, rate = moved->ticks_per_second);
        copy_bytes(cut->output, (const uint8_t *)(moved + 1),
                   (size_t)moved->header.size - sizeof *moved);
    }
}

// ---- Records that the plan decides ----

static void add_end(struct cut *cut, const struct fxt_record *begin)
{
    struct fxt_record *end = fxt_draft_start(&cut->draft, begin);
    end->type = begin->type == FXT_BEGIN ? FXT_END : FXT_ASYNC_END;
    end->ticks = cut->to_ticks;
    end->arg_count = 0;
    fxt_draft_set_arg(&cut->draft, FXT_KEY_UNFINISHED, FXT_ARG_BOOL, 1);
    fxt_draft_set_arg(&cut->draft, FXT_KEY_CLIPPED, FXT_ARG_BOOL, 1);
    move_draft(cut, UINT64_MAX - begin->ns);
}

static void cut_event(struct cut *cut, const struct fxt_record *record, unsigned verdict)
{
    const struct selection *selection = &cut->timeline.selection;
    const bool is_at_start = selection->from_ns > 0 && record->ns <= selection->from_ns;
    const bool is_clipped = record->ns < selection->from_ns || record->end_ns > selection->to_ns;
    // A flow that has lost a stop ends before it, and begins again behind it.
    const uint8_t type = record->type < FXT_FLOW_BEGIN ? record->type
                         : verdict == CUT_KEEP_OUT     ? FXT_FLOW_BEGIN
                         : verdict == CUT_KEEP_IN      ? FXT_FLOW_END
                                                       : FXT_FLOW_STEP;
    if (!is_at_start && !is_clipped && type == record->type) {
        keep(cut, record);
    } else {
        struct fxt_record *changed = fxt_draft_start(&cut->draft, record);
        changed->type = type;
        changed->ticks = clip_ticks(cut, record->ticks);
        changed->extra = type == FXT_COMPLETE ? clip_ticks(cut, record->extra) : record->extra;
        if (is_clipped)
            fxt_draft_set_arg(&cut->draft, FXT_KEY_CLIPPED, FXT_ARG_BOOL, 1);
        if (is_at_start || record->ns > selection->to_ns)
            move_draft(cut, record->ns);
        else
            write_draft(cut);
    }
    if ((verdict & CUT_ADD_END) != 0)
        add_end(cut, record);
}

// A CPU that never idles borrows another's idle thread, which Perfetto does not follow.
static struct fxt_koids idle_thread_of(const struct timeline *timeline, uint16_t cpu)
{
    for (size_t i = 0; i < timeline->cpu_count; i++) {
        const struct timeline_cpu *lender = &timeline->cpus[(cpu + i) % timeline->cpu_count];
        if (lender->has_idle)
            return lender->idle;
    }
    return (struct fxt_koids){0, 0};
}

static void make_idle(struct cut *cut, bool is_incoming)
{
    fxt_draft_make_idle(&cut->draft, is_incoming,
                        idle_thread_of(&cut->timeline, cut->draft.record.cpu));
}

// A thread that is left out becomes idle time. Switches stay in place, as they must be in order.
static void cut_switch(struct cut *cut, const struct fxt_record *record, unsigned verdict)
{
    const bool hides_in =
        (verdict & CUT_KEEP_IN) == 0 && !timeline_is_idle(&cut->timeline, record, true);
    const bool hides_out =
        (verdict & CUT_KEEP_OUT) == 0 && !timeline_is_idle(&cut->timeline, record, false);
    struct fxt_record *change = fxt_draft_start(&cut->draft, record);
    change->ticks = clip_ticks(cut, record->ticks);
    change->state = change->ticks < record->ticks ? FXT_THREAD_RUNNING : record->state;
    if (hides_in)
        make_idle(cut, true);
    if (hides_out)
        make_idle(cut, false);
    if (hides_in || hides_out || change->ticks != record->ticks)
        write_draft(cut);
    else
        keep(cut, record);
    if ((verdict & CUT_ADD_END) == 0)
        return;
    const struct fxt_decoded_arg *weight = fxt_switch_weight(record, true);
    change->ticks = cut->to_ticks;
    change->thread = record->incoming;
    change->outgoing_priority = record->incoming_priority;
    change->state = FXT_THREAD_RUNNING;
    fxt_draft_set_arg(&cut->draft, FXT_KEY_OUTGOING_WEIGHT, FXT_ARG_INT32,
                      weight != NULL ? weight->value : 0);
    make_idle(cut, true);
    move_draft(cut, UINT64_MAX);
}

// ---- Records that stand alone ----

static bool keeps_timed(struct cut *cut, const struct fxt_record *record)
{
    struct selection *selection = &cut->timeline.selection;
    const struct fxt_text category =
        record->kind == FXT_KIND_WAKEUP ? fxt_text_of(FXT_CATEGORY_SCHED) : record->category;
    const bool is_kept = selection_keeps_span(selection, record->ns, record->ns) &&
                         selection_keeps_thread(task_table_thread_of(&selection->tasks, record)) &&
                         selection_keeps_category(selection, category);
    selection->has_kept |= is_kept;
    return is_kept;
}

static bool keeps_name(struct cut *cut, const struct fxt_record *record)
{
    struct task_table *tasks = &cut->timeline.selection.tasks;
    if (record->type == FXT_OBJECT_PROCESS)
        return cut->has_shown_thread[task_table_process(tasks, record->id)->index];
    return record->type != FXT_OBJECT_THREAD ||
           cut->plan.is_shown[task_table_thread_of(tasks, record)->index];
}

// What is not understood is kept.
static bool keeps_alone(struct cut *cut, const struct fxt_record *record)
{
    struct selection *selection = &cut->timeline.selection;
    switch (fxt_record_is_usable(record) ? record->kind : FXT_KIND_UNKNOWN) {
    case FXT_KIND_EVENT:
    case FXT_KIND_WAKEUP:
    case FXT_KIND_LOG:
    case FXT_KIND_BACKTRACE:
    case FXT_KIND_LARGE_BLOB:
        return keeps_timed(cut, record);
    case FXT_KIND_KERNEL_OBJECT:
        return keeps_name(cut, record);
    case FXT_KIND_USERSPACE_OBJECT:
        return task_table_process(&selection->tasks, record->thread.pid)->is_chosen;
    case FXT_KIND_PROVIDER_EVENT:
        // It has no time, but lies behind the last record that its buffer held.
        return !fxt_record_is_buffer_full(record) ||
               *(const uint64_t *)sorter_next(cut->fill_times) <= selection->to_ns;
    default:
        return true;
    }
}

// ---- The two passes ----

static bool needs_plan(const struct fxt_record *record)
{
    const bool is_event = record->kind == FXT_KIND_EVENT && record->type != FXT_COUNTER &&
                          !fxt_record_is_stand_in(record);
    return fxt_record_is_usable(record) &&
           (is_event || record->kind == FXT_KIND_LEGACY_SWITCH || record->kind == FXT_KIND_SWITCH);
}

// Every record counts as left out, until the second pass keeps it.
static void put(void *context, const struct fxt_record *record)
{
    struct cut *cut = context;
    if (record->kind == FXT_KIND_PAYLOAD) {
        spool_add(&cut->spool, record->bytes, record->size);
        return;
    }
    cut->counts->records++;
    if (record->source_note != 0) {
        cut->counts->by_source[fxt_get(record->source_note, FXT_SOURCE_KIND)]++;
        cut->notes_from = min_u64(cut->notes_from, cut->spool.size + FXT_WORD);
    }
    if (cut->notes_from != UINT64_MAX)
        spool_add(&cut->spool, &record->source_note, FXT_WORD);
    const uint64_t offset = cut->spool.size;
    spool_add(&cut->spool, record->bytes, record->size);
    if (!needs_plan(record)) {
        cut_plan_add_alone(&cut->plan, offset);
        if (fxt_record_is_buffer_full(record) && fxt_record_is_usable(record))
            *(uint64_t *)sorter_add(cut->fill_times, sizeof(uint64_t)) =
                cut->timeline.extent->last_ns;
    }
    timeline_add(&cut->timeline, record, offset);
}

// Returns whether the record is in the output.
static bool cut_record(struct cut *cut, const struct fxt_record *record)
{
    if (cut->verdict == CUT_ALONE) {
        const bool is_kept = keeps_alone(cut, record);
        if (is_kept && !fxt_record_is_stand_in(record))
            keep(cut, record);
        return is_kept;
    }
    place_edges(cut, record->ticks_per_second);
    (record->kind == FXT_KIND_EVENT ? cut_event : cut_switch)(cut, record, cut->verdict);
    return true;
}

static void put_again(void *context, const struct fxt_record *record)
{
    struct cut *cut = context;
    const struct selection *selection = &cut->timeline.selection;
    if (record->kind == FXT_KIND_PAYLOAD) {
        if (cut->keeps_payload)
            copy_record(cut->output, record);
    } else if (record->kind == FXT_KIND_THREAD && fxt_record_is_usable(record) &&
               record->size == sizeof cut->waiting[0]) {
        hold_thread(cut, record);
    } else {
        cut->keeps_payload = cut_record(cut, record);
        cut->counts->records -= cut->keeps_payload;
        // Of an end or a switch outside the window, nothing but its effect is left.
        const bool is_outside =
            record->ns > selection->to_ns ||
            (fxt_record_is_scheduling(record) && record->ns < selection->from_ns);
        if (record->source_note != 0 && cut->keeps_payload && !is_outside)
            cut->counts->by_source[fxt_get(record->source_note, FXT_SOURCE_KIND)]--;
    }
}

static void take_word(void *word, const uint8_t *bytes, size_t size)
{
    memcpy(word, bytes, size);
}

static void read_planned(struct cut *cut)
{
    struct spool_cursor cursor = {.spool = &cut->spool};
    for (uint64_t offset = 0; (cut->verdict = cut_plan_next(&cut->plan, &offset)) != 0;) {
        uint8_t header[FXT_WORD] = {0};
        if (offset >= cut->notes_from)
            spool_read_part(&cursor, offset - FXT_WORD, FXT_WORD, take_word,
                            &cut->reader.source_note);
        spool_read_part(&cursor, offset, FXT_WORD, take_word, header);
        cut->reader.offset = offset;
        spool_read_part(&cursor, offset, fxt_record_words(load_le64(header)) * FXT_WORD,
                        fxt_reader_take, &cut->reader);
    }
}

// A name is kept if its thread is chosen, has a marker, or stands for idle time.
static void choose_names(struct cut *cut)
{
    struct timeline *timeline = &cut->timeline;
    struct task_table *tasks = &timeline->selection.tasks;
    cut->has_shown_thread = heap_alloc(timeline->heap, tasks->processes.count, sizeof(bool));
    for (size_t i = 0; i < tasks->processes.count; i++)
        cut->has_shown_thread[i] =
            ((const struct trace_process *)tasks->processes.items[i])->is_chosen &&
            timeline->selection.options->threads.count == 0;
    for (size_t i = 0; i < tasks->threads.count; i++) {
        const struct trace_thread *thread = timeline->tracks[i].thread;
        cut->plan.is_shown[i] |= selection_keeps_thread(thread) || timeline->tracks[i].is_idle;
        cut->has_shown_thread[thread->process->index] |= cut->plan.is_shown[i];
    }
}

static void finish(void *context)
{
    struct cut *cut = context;
    timeline_finish(&cut->timeline);
    cut_plan_make(&cut->plan);
    choose_names(cut);
    read_planned(cut);
    write_moved(cut);
    selection_report_misses(&cut->timeline.selection, cut->timeline.extent, cut->diagnostics);
    const struct diagnostic *too_deep = &cut->faults.of_kind[DIAG_DEPTH_LIMIT];
    if (too_deep->warning.count > 0)
        diagnostics_add(cut->diagnostics, DIAG_DEPTH_LIMIT, too_deep->offsets[0], "%s",
                        too_deep->message);
}

struct fxt_sink cut_start(struct scratch *scratch, const struct options *options,
                          const struct fxt_extent *extent, struct fxt_output *output,
                          struct cut_counts *counts, struct diagnostics *diagnostics)
{
    struct cut *cut = heap_alloc(scratch->heap, 1, sizeof *cut);
    cut->spool.scratch = scratch;
    cut->notes_from = UINT64_MAX;
    cut->fill_times = sorter_new(scratch, sizeof(uint64_t), SORTER_BUDGET);
    cut->output = output;
    cut->counts = counts;
    cut->diagnostics = diagnostics;
    cut->moved = sorter_new(scratch, 0, SORTER_BUDGET);
    timeline_init(&cut->timeline, scratch, TIMELINE_BUDGET, options, extent, &cut->faults);
    cut_plan_init(&cut->plan, &cut->timeline, SORTER_BUDGET);
    fxt_reader_init(&cut->reader, scratch->heap, (struct fxt_sink){put_again, NULL, cut});

    return (struct fxt_sink){put, finish, cut};
}

#include "stages/merge.h"

#include "base/format.h"
#include "base/map.h"
#include "base/spool.h"
#include "fxt/packer.h"
#include "fxt/reader.h"
#include "stages/copy.h"
#include "stages/loose_threads.h"

#include <stdlib.h>

enum {
    MARKER_TID = 399 // below any koid, and beside those that a conversion makes up
};

struct provider {
    uint32_t merged_id;
    size_t input;
};

// One input's switches and wakeups, as FXT with definitions of its own.
struct schedule {
    struct spool records;
    size_t input;
    const char *input_name;
    struct fxt_extent extent; // of the switches and wakeups
    uint64_t first_offset;
    bool has_switches;
};

struct merge {
    struct heap *heap;
    struct fxt_sink next;
    struct diagnostics *diagnostics;
    size_t input; // from 1
    struct scratch *scratch;
    struct schedule *schedule; // of this input, or NULL while it has none
    struct list schedules;     // those that are kept
    struct loose_threads loose;
    struct fxt_extent left_out; // the switches that are not kept
    bool has_other_boot;        // the schedules are written, and no more are kept
    struct map providers;       // by the id in their input
    struct map merged_ids;      // those that are taken
    uint32_t spare_id;
    uint32_t provider; // of the records that are being written
    bool has_provider; // in this input, so far
    uint64_t offset;
    uint64_t payload_left;
    struct fxt_extent extent; // of this input
    struct fxt_extent earlier;
    struct fxt_packer *packer;
    struct fxt_output held;   // leads to the schedule of this input
    struct fxt_output own;    // leads to `reader`
    struct fxt_reader reader; // of what was held, and what is written here
    uint8_t patched[FXT_MAX_RECORD_WORDS * FXT_WORD];
};

static void pass_on(struct merge *merge, const struct fxt_record *record)
{
    struct fxt_record merged = *record;
    merged.offset = merge->offset;
    merged.provider = merge->provider;
    merge->offset += record->size;
    merge->payload_left =
        (record->kind == FXT_KIND_PAYLOAD ? merge->payload_left
                                          : fxt_record_words(record->header) * FXT_WORD) -
        record->size;
    merge->next.put(merge->next.context, &merged);
}

static bool hold_bytes(void *context, const void *bytes, size_t size)
{
    spool_add(&((struct merge *)context)->schedule->records, bytes, size);
    return true;
}

static void patch_word(struct merge *merge, struct fxt_record *record, size_t at, uint64_t word)
{
    record->bytes = memcpy(merge->patched, record->bytes, record->size);
    store_le64(merge->patched + at, word);
}

// What was held names its threads only through the table, so that is where they get their process.
static void put_held(void *context, const struct fxt_record *record)
{
    struct merge *merge = context;
    if (record->kind != FXT_KIND_THREAD) {
        pass_on(merge, record);
        return;
    }
    struct fxt_record placed = *record;
    placed.thread.pid = loose_threads_process(&merge->loose, record->thread);
    fxt_tables_set_thread(&merge->reader.decoder.tables, (uint32_t)record->id, placed.thread);
    patch_word(merge, &placed, FXT_WORD, placed.thread.pid);
    pass_on(merge, &placed);
}

struct merge *merge_new(struct scratch *scratch, struct fxt_sink next,
                        struct diagnostics *diagnostics)
{
    struct heap *heap = scratch->heap;
    struct merge *merge = heap_alloc(heap, 1, sizeof *merge);
    merge->heap = heap;
    merge->scratch = scratch;
    merge->next = next;
    loose_threads_init(&merge->loose, scratch);
    merge->diagnostics = diagnostics;
    merge->offset = FXT_WORD;
    merge->earlier = merge->left_out = FXT_NO_EXTENT;
    map_init(&merge->providers, heap);
    map_init(&merge->merged_ids, heap);
    merge->packer = fxt_packer_new(fxt_writer_new(heap));
    fxt_output_init(&merge->held, heap, hold_bytes, merge);
    fxt_reader_init(&merge->reader, heap, (struct fxt_sink){put_held, NULL, merge});
    fxt_reader_attach(&merge->reader, &merge->own, heap);
    return merge;
}

// Takes the id that is wished for, or a spare one if that is 0 or taken.
static uint32_t take_id(struct merge *merge, uint32_t id)
{
    while (id == 0 || map_get(&merge->merged_ids, id) != NULL)
        id = ++merge->spare_id;
    map_put(&merge->merged_ids, id, merge);
    return id;
}

static uint32_t merged_id_of(struct merge *merge, uint32_t id)
{
    struct provider *provider = map_get(&merge->providers, id);
    if (provider != NULL && provider->input == merge->input)
        return provider->merged_id;
    provider = heap_alloc(merge->heap, 1, sizeof *provider);
    *provider = (struct provider){take_id(merge, id), merge->input};
    map_put(&merge->providers, id, provider);
    return provider->merged_id;
}

static void put_provider(struct merge *merge, struct fxt_record record)
{
    record.header ^= fxt_put(FXT_PROVIDER_ID, record.id);
    record.id = merged_id_of(merge, (uint32_t)record.id);
    record.header ^= fxt_put(FXT_PROVIDER_ID, record.id);
    if (record.kind != FXT_KIND_PROVIDER_EVENT)
        merge->provider = (uint32_t)record.id;
    patch_word(merge, &record, 0, record.header);
    pass_on(merge, &record);
}

static void start_provider(struct merge *merge, uint32_t id)
{
    merge->provider = id;
    fxt_write_named_provider(&merge->own, id, "merged");
    fxt_output_finish(&merge->own);
}

// The ids of the first input stay. Two inputs' ids then meet by a chance of one in 2^63.
// Bit 31 stays, as today's kernel marks a call with it.
static void renumber_flow(struct merge *merge, struct fxt_record *flow)
{
    flow->extra ^= ((merge->input - 1) * GOLDEN_RATIO) & ~(UINT64_C(1) << 31);
    patch_word(merge, flow, fxt_event_extra_at(flow), flow->extra);
}

// Perfetto needs these in time order, whichever input comes first.
static void hold_scheduling(struct merge *merge, const struct fxt_record *record)
{
    struct schedule *schedule = merge->schedule;
    if (schedule == NULL) {
        schedule = merge->schedule = heap_alloc(merge->heap, 1, sizeof *schedule);
        *schedule = (struct schedule){
            .records.scratch = merge->scratch,
            .input = merge->input,
            .input_name = merge->input == 1 ? "the first input" : merge->diagnostics->merged_input,
            .extent = FXT_NO_EXTENT,
            .first_offset = record->offset};
        fxt_writer_start(merge->packer->writer, &merge->held, record->ticks_per_second);
    }
    fxt_extent_add(&schedule->extent, record);
    schedule->has_switches |= record->kind != FXT_KIND_WAKEUP;
    fxt_use_rate(merge->packer->writer, record->ticks_per_second);
    const bool is_legacy = record->kind == FXT_KIND_LEGACY_SWITCH;
    const struct fxt_any_record held = {
        .ticks = record->ticks,
        .subtype = fxt_scheduling_subtype(record),
        .thread = {record->thread, record->outgoing_priority, is_legacy},
        .args = fxt_pack_decoded(merge->packer, record->args, record->arg_count)};
    fxt_write_any_scheduling(
        merge->packer->writer, &held,
        (struct fxt_scheduled){record->incoming, record->incoming_priority, is_legacy}, record->cpu,
        record->state);
}

static void meet_other_boot(struct merge *merge);

static void put(void *context, const struct fxt_record *record)
{
    struct merge *merge = context;
    const bool is_usable = fxt_record_is_usable(record);
    struct fxt_record flow;
    if (is_usable && record->kind == FXT_KIND_EVENT && record->type >= FXT_FLOW_BEGIN) {
        flow = *record;
        renumber_flow(merge, &flow);
        record = &flow;
    }
    fxt_extent_add(&merge->extent, record);
    const enum loose_verdict verdict =
        is_usable ? loose_threads_see(&merge->loose, record) : LOOSE_PASSES;
    if (verdict == LOOSE_IS_OF_OTHER_BOOT)
        meet_other_boot(merge);
    if (record->header == FXT_MAGIC || verdict == LOOSE_IS_HELD)
        return;
    if (is_usable && fxt_record_is_scheduling(record)) {
        hold_scheduling(merge, record);
        return;
    }
    if (!merge->has_provider && record->kind != FXT_KIND_PROVIDER_INFO)
        start_provider(merge, merged_id_of(merge, 0));
    merge->has_provider = true;
    if (is_usable && fxt_is_of_provider(record->header))
        put_provider(merge, *record);
    else
        pass_on(merge, record);
}

struct fxt_sink merge_start_input(struct merge *merge)
{
    merge->input++;
    merge->has_provider = false;
    loose_threads_start_input(&merge->loose);
    merge->extent = FXT_NO_EXTENT;
    return (struct fxt_sink){put, NULL, merge};
}

// Two accounts of who ran at one time would contradict each other.
static void judge_schedule(struct merge *merge, struct schedule *own)
{
    for (size_t i = 0; i < merge->schedules.count; i++) {
        const struct schedule *other = merge->schedules.items[i];
        const bool overlap = own->extent.first_ns <= other->extent.last_ns &&
                             other->extent.first_ns <= own->extent.last_ns;
        if (other->has_switches && (overlap || merge->has_other_boot)) {
            diagnostics_add(merge->diagnostics, DIAG_SCHEDULING_LEFT_OUT, own->first_offset,
                            "its switches and wakeups were left out, and those of %s kept",
                            other->input_name);
            if (own->has_switches)
                fxt_extent_join(&merge->left_out, &own->extent);
            return;
        }
    }
    list_add(&merge->schedules, merge->heap, own);
}

void merge_end_input(struct merge *merge)
{
    // A large record that was cut would swallow the next input.
    static const uint8_t zeros[4096];
    if (merge->payload_left > FXT_MAX_PADDING)
        heap_refuse(merge->heap, FXT_TOO_MUCH_PADDING);
    while (merge->payload_left > 0)
        pass_on(merge,
                &(struct fxt_record){.kind = FXT_KIND_PAYLOAD,
                                     .bytes = zeros,
                                     .size = (size_t)min_u64(merge->payload_left, sizeof zeros)});

    fxt_output_finish(&merge->held);
    if (merge->schedule != NULL)
        judge_schedule(merge, merge->schedule);
    merge->schedule = NULL;
    const struct fxt_extent *own = &merge->extent;
    struct fxt_extent *earlier = &merge->earlier;
    const bool both_have_times =
        own->first_ns <= own->last_ns && earlier->first_ns <= earlier->last_ns;
    if (both_have_times && (own->first_ns > earlier->last_ns || own->last_ns < earlier->first_ns))
        diagnostics_add(merge->diagnostics, DIAG_TIMES_APART, 0,
                        "its times, %s to %s, lie outside those before it, %s to %s; it may be "
                        "from another boot",
                        format_trace_time(own->first_ns).text, format_trace_time(own->last_ns).text,
                        format_trace_time(earlier->first_ns).text,
                        format_trace_time(earlier->last_ns).text);
    earlier->first_ns = min_u64(earlier->first_ns, own->first_ns);
    earlier->last_ns = max_u64(earlier->last_ns, own->last_ns);
}

// ---- What was held ----

// Each schedule starts its definitions anew, so those of a mark harm none.
static struct fxt_writer *start_marks(struct merge *merge)
{
    struct fxt_writer *writer = fxt_writer_new(merge->heap);
    fxt_writer_start(writer, &merge->own, NS_PER_SECOND);
    fxt_write_thread(&merge->own, (struct fxt_koids){0, MARKER_TID}, FXT_CATEGORY_MARKER);
    return writer;
}

static void mark(struct fxt_writer *writer, const char *name, uint64_t ns, struct fxt_arg detail)
{
    struct fxt_label label = {0, fxt_intern(writer->strings, FXT_CATEGORY_MARKER),
                              fxt_intern(writer->strings, name)};
    fxt_write_event(writer,
                    &(struct fxt_event){FXT_INSTANT, &(struct fxt_thread){.tid = MARKER_TID},
                                        &label, ns, &detail, 1, 0});
    fxt_output_finish(writer->output);
}

// Where only switches that were left out say who ran, no CPU is known.
static void mark_left_out(struct merge *merge)
{
    struct fxt_extent kept = FXT_NO_EXTENT;
    for (size_t i = 0; i < merge->schedules.count; i++) {
        const struct schedule *schedule = merge->schedules.items[i];
        if (schedule->has_switches)
            fxt_extent_join(&kept, &schedule->extent);
    }
    const struct fxt_extent *left_out = &merge->left_out;
    if (left_out->first_ns >= kept.first_ns && left_out->last_ns <= kept.last_ns)
        return;
    struct fxt_writer *writer = start_marks(merge);
    for (uint32_t cpu = 0; cpu < kept.cpus; cpu++) {
        if (left_out->first_ns < kept.first_ns)
            mark(writer, FXT_NAME_NOT_RECORDED, left_out->first_ns, fxt_uint32_arg(KEY_CPU, cpu));
        if (left_out->last_ns > kept.last_ns)
            mark(writer, FXT_NAME_NOT_RECORDED, kept.last_ns, fxt_uint32_arg(KEY_CPU, cpu));
    }
    fxt_output_finish(&merge->own);
}

static int compare_schedules(const void *left, const void *right)
{
    const struct schedule *a = *(void *const *)left;
    const struct schedule *b = *(void *const *)right;
    if (a->extent.first_ns != b->extent.first_ns)
        return a->extent.first_ns < b->extent.first_ns ? -1 : 1;
    return (a->input > b->input) - (a->input < b->input);
}

static void put_schedules(struct merge *merge)
{
    const struct list *schedules = &merge->schedules;
    if (schedules->count > 1)
        qsort((void *)schedules->items, schedules->count, sizeof(void *), compare_schedules);
    const struct schedule *before = NULL;
    for (size_t i = 0; i < schedules->count; i++) {
        const struct schedule *schedule = schedules->items[i];
        if (before != NULL && schedule->has_switches)
            mark(start_marks(merge), FXT_NAME_PAUSED, before->extent.last_ns,
                 fxt_uint64_arg(KEY_DURATION_NS,
                                schedule->extent.first_ns - before->extent.last_ns));
        before = schedule->has_switches ? schedule : before;
        spool_read(&schedule->records, fxt_reader_take, &merge->reader);
    }
}

// A thread never changes its process. A switch names only the thread, so those that are held must
// come before the record that gives their thread's id to another.
static void meet_other_boot(struct merge *merge)
{
    bool has_switches = false;
    for (size_t i = 0; i < merge->schedules.count; i++)
        has_switches |= ((const struct schedule *)merge->schedules.items[i])->has_switches;
    if (merge->has_other_boot || !has_switches)
        return;
    merge->has_other_boot = true;
    const uint32_t provider = merge->provider;
    start_provider(merge, take_id(merge, 0));
    put_schedules(merge);
    merge->provider = provider;
    fxt_tables_create_provider(&merge->reader.decoder.tables, provider);
    fxt_write_section(&merge->own, provider);
    fxt_output_finish(&merge->own);
}

// A provider of their own keeps the definitions of the held records from those of the inputs.
void merge_finish(struct merge *merge)
{
    if (merge->schedules.count > 0 || merge->loose.packer != NULL)
        start_provider(merge, take_id(merge, 0));
    loose_threads_release(&merge->loose, &merge->reader);
    if (!merge->has_other_boot)
        put_schedules(merge);
    mark_left_out(merge);
}

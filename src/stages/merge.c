#include "stages/merge.h"

#include "base/format.h"
#include "base/map.h"
#include "base/spool.h"
#include "fxt/packer.h"
#include "fxt/reader.h"
#include "stages/copy.h"

#include <stdlib.h>

enum {
    MARKER_TID = 399 // below any koid, and beside those that a conversion makes up
};

struct provider {
    uint32_t merged_id;
    size_t input;
};

// The process that a thread was first seen in.
struct owner {
    uint64_t pid;
    size_t input;
};

// A thread whose record gives no process.
struct loose_name {
    uint64_t tid;
    const char *text;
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
    struct list loose_names;
    struct map owners;     // by tid
    bool has_other_boot;   // the schedules are written, and no more are kept
    struct map providers;  // by the id in their input
    struct map merged_ids; // those that are taken
    uint32_t spare_id;
    uint32_t provider; // of the records that are being written
    bool has_provider; // in this input, so far
    uint64_t offset;
    uint64_t payload_left;
    struct fxt_extent extent; // of this input
    struct fxt_extent earlier;
    struct fxt_strings strings;
    struct fxt_writer writer;
    struct fxt_packer *packer;
    struct fxt_output held;   // leads to the schedule of this input
    struct fxt_output own;    // leads to `reader`
    struct fxt_reader reader; // of what was held, and what is written here
    uint8_t patched[FXT_MAX_RECORD_WORDS * FXT_WORD];
};

static void pass_on(void *context, const struct fxt_record *record)
{
    struct merge *merge = context;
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

struct merge *merge_new(struct scratch *scratch, struct fxt_sink next,
                        struct diagnostics *diagnostics)
{
    struct heap *heap = scratch->heap;
    struct merge *merge = heap_alloc(heap, 1, sizeof *merge);
    merge->heap = heap;
    merge->scratch = scratch;
    merge->next = next;
    map_init(&merge->owners, heap);
    merge->diagnostics = diagnostics;
    merge->offset = FXT_WORD;
    merge->earlier = FXT_NO_EXTENT;
    map_init(&merge->providers, heap);
    map_init(&merge->merged_ids, heap);
    fxt_strings_init(&merge->strings, heap);
    fxt_writer_init(&merge->writer, &merge->strings);
    merge->packer = fxt_packer_new(&merge->writer);
    fxt_output_init(&merge->held, heap, hold_bytes, merge);
    fxt_reader_init(&merge->reader, heap, (struct fxt_sink){pass_on, NULL, merge});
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

// Passes on the record with one word replaced.
static void put_patched(struct merge *merge, struct fxt_record record, size_t at, uint64_t word)
{
    record.bytes = memcpy(merge->patched, record.bytes, record.size);
    store_le64(merge->patched + at, word);
    pass_on(merge, &record);
}

static void put_provider(struct merge *merge, struct fxt_record record)
{
    record.header ^= fxt_put(FXT_PROVIDER_ID, record.id);
    record.id = merged_id_of(merge, (uint32_t)record.id);
    record.header ^= fxt_put(FXT_PROVIDER_ID, record.id);
    if (record.kind != FXT_KIND_PROVIDER_EVENT)
        merge->provider = (uint32_t)record.id;
    put_patched(merge, record, 0, record.header);
}

static void start_provider(struct merge *merge, uint32_t id)
{
    merge->provider = id;
    fxt_write_named_provider(&merge->own, id, "merged");
    fxt_output_finish(&merge->own);
}

// The ids of the first input stay. Two inputs' ids then meet by a chance of one in 2^63.
// Bit 31 stays, as today's kernel marks a call with it.
static void put_flow(struct merge *merge, struct fxt_record record)
{
    record.extra ^= ((merge->input - 1) * GOLDEN_RATIO) & ~(UINT64_C(1) << 31);
    put_patched(merge, record, fxt_event_extra_at(&record), record.extra);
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
        fxt_writer_start(&merge->writer, &merge->held, record->ticks_per_second);
    }
    fxt_extent_add(&schedule->extent, record);
    schedule->has_switches |= record->kind != FXT_KIND_WAKEUP;
    fxt_use_rate(&merge->writer, record->ticks_per_second);
    const bool is_legacy = record->kind == FXT_KIND_LEGACY_SWITCH;
    const struct fxt_any_record held = {
        .ticks = record->ticks,
        .subtype = fxt_scheduling_subtype(record),
        .thread = {record->thread, record->outgoing_priority, is_legacy},
        .args = fxt_pack_decoded(merge->packer, record->args, record->arg_count)};
    fxt_write_any_scheduling(
        &merge->writer, &held,
        (struct fxt_scheduled){record->incoming, record->incoming_priority, is_legacy}, record->cpu,
        record->state);
}

static void meet_other_boot(struct merge *merge);

// Perfetto would put such a thread in process 0, beside the one that another input has.
static bool holds_name(struct merge *merge, const struct fxt_record *record)
{
    const bool is_name =
        record->kind == FXT_KIND_KERNEL_OBJECT && record->type == FXT_OBJECT_THREAD;
    if (is_name && fxt_find_arg(record, FXT_KEY_PROCESS) == NULL) {
        *(struct loose_name *)list_add_new(&merge->loose_names, merge->heap,
                                           sizeof(struct loose_name)) = (struct loose_name){
            record->id,
            fxt_intern_bytes(&merge->strings, record->name.bytes, record->name.length)->text};
        return true;
    }
    const struct fxt_koids koids = is_name ? fxt_thread_object_koids(record) : record->thread;
    if (!is_name && record->kind != FXT_KIND_BACKTRACE)
        return false;
    struct owner *owner = map_get(&merge->owners, koids.tid);
    if (owner == NULL) {
        owner = heap_alloc(merge->heap, 1, sizeof *owner);
        *owner = (struct owner){koids.pid, merge->input};
        map_put(&merge->owners, koids.tid, owner);
    } else if (owner->pid != koids.pid && owner->input != merge->input) {
        meet_other_boot(merge);
    }
    return false;
}

static void put(void *context, const struct fxt_record *record)
{
    struct merge *merge = context;
    const bool is_usable = fxt_record_is_usable(record);
    fxt_extent_add(&merge->extent, record);
    if (record->header == FXT_MAGIC || (is_usable && holds_name(merge, record)))
        return;
    if (is_usable && fxt_record_is_scheduling(record)) {
        hold_scheduling(merge, record);
        return;
    }
    if (!merge->has_provider && record->kind != FXT_KIND_PROVIDER_INFO)
        start_provider(merge, merged_id_of(merge, 0));
    merge->has_provider = true;
    if (is_usable &&
        (record->kind == FXT_KIND_PROVIDER_INFO || record->kind == FXT_KIND_PROVIDER_SECTION ||
         record->kind == FXT_KIND_PROVIDER_EVENT))
        put_provider(merge, *record);
    else if (is_usable && record->kind == FXT_KIND_EVENT && record->type >= FXT_FLOW_BEGIN &&
             merge->input > 1)
        put_flow(merge, *record);
    else
        pass_on(merge, record);
}

struct fxt_sink merge_start_input(struct merge *merge)
{
    merge->input++;
    merge->has_provider = false;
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
static void mark_gap(struct merge *merge, uint64_t from_ns, uint64_t to_ns)
{
    struct fxt_strings strings;
    struct fxt_writer *writer = heap_alloc(merge->heap, 1, sizeof *writer);
    fxt_strings_init(&strings, merge->heap);
    fxt_writer_init(writer, &strings);
    fxt_writer_start(writer, &merge->own, NS_PER_SECOND);
    fxt_write_thread(&merge->own, (struct fxt_koids){0, MARKER_TID}, FXT_CATEGORY_MARKER);
    struct fxt_label label = {0, fxt_intern(&strings, FXT_CATEGORY_MARKER),
                              fxt_intern(&strings, FXT_NAME_PAUSED)};
    const struct fxt_arg duration = fxt_uint64_arg(KEY_DURATION_NS, to_ns - from_ns);
    fxt_write_event(writer,
                    &(struct fxt_event){FXT_INSTANT, &(struct fxt_thread){.tid = MARKER_TID},
                                        &label, from_ns, &duration, 1, 0});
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
            mark_gap(merge, before->extent.last_ns, schedule->extent.first_ns);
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

static void put_loose_names(struct merge *merge)
{
    fxt_writer_start(&merge->writer, &merge->own, NS_PER_SECOND);
    for (size_t i = 0; i < merge->loose_names.count; i++) {
        const struct loose_name *name = merge->loose_names.items[i];
        const struct owner *owner = map_get(&merge->owners, name->tid);
        fxt_write_thread(&merge->own, (struct fxt_koids){owner != NULL ? owner->pid : 0, name->tid},
                         name->text);
    }
    fxt_output_finish(&merge->own);
}

// A provider of their own keeps the definitions of the held records from those of the inputs.
void merge_finish(struct merge *merge)
{
    const bool has_schedules = merge->schedules.count > 0 && !merge->has_other_boot;
    if (has_schedules || merge->loose_names.count > 0)
        start_provider(merge, take_id(merge, 0));
    if (merge->loose_names.count > 0)
        put_loose_names(merge);
    if (has_schedules)
        put_schedules(merge);
}

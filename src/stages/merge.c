#include "stages/merge.h"

#include "base/format.h"
#include "base/map.h"
#include "base/spool.h"
#include "fxt/encoder.h"
#include "fxt/names.h"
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

// One input's switches and wakeups, each with all that it needs inline, behind its rate.
struct schedule {
    struct spool records;
    size_t input;
    const char *input_name;
    struct fxt_extent extent; // of the switches and wakeups
    uint64_t first_offset;
    uint64_t ticks_per_second;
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
    struct spool loose_names;  // of threads whose records give no process
    struct map owners;         // by tid
    bool has_other_boot;       // the schedules are written, and no more are kept
    struct map providers;      // by the id in their input
    struct map merged_ids;     // those that are taken
    uint32_t spare_id;
    uint32_t provider; // of the records that are being written
    bool has_provider; // in this input, so far
    uint64_t offset;
    uint64_t payload_left;
    struct fxt_extent extent; // of this input
    struct fxt_extent earlier;
    struct fxt_reader *reader; // of what was held
    struct fxt_draft draft;
};

struct merge *merge_new(struct scratch *scratch, struct fxt_sink next,
                        struct diagnostics *diagnostics)
{
    struct heap *heap = scratch->heap;
    struct merge *merge = heap_alloc(heap, 1, sizeof *merge);
    merge->heap = heap;
    merge->scratch = merge->loose_names.scratch = scratch;
    merge->next = next;
    map_init(&merge->owners, heap);
    merge->diagnostics = diagnostics;
    merge->offset = FXT_WORD;
    merge->earlier = FXT_NO_EXTENT;
    map_init(&merge->providers, heap);
    map_init(&merge->merged_ids, heap);
    return merge;
}

// A provider keeps its id unless that is taken.
static uint32_t merged_id_of(struct merge *merge, uint32_t id)
{
    struct provider *provider = map_get(&merge->providers, id);
    if (provider != NULL && provider->input == merge->input)
        return provider->merged_id;
    provider = heap_alloc(merge->heap, 1, sizeof *provider);
    *provider = (struct provider){id, merge->input};
    while (provider->merged_id == 0 || map_get(&merge->merged_ids, provider->merged_id) != NULL)
        provider->merged_id = ++merge->spare_id;
    map_put(&merge->providers, id, provider);
    map_put(&merge->merged_ids, provider->merged_id, provider);
    return provider->merged_id;
}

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

static void put_provider(struct merge *merge, const struct fxt_record *record)
{
    struct fxt_record *changed = fxt_draft_start(&merge->draft, record);
    changed->id = merged_id_of(merge, (uint32_t)record->id);
    fxt_draft_encode(&merge->draft);
    if (record->kind != FXT_KIND_PROVIDER_EVENT)
        merge->provider = (uint32_t)changed->id;
    merge->has_provider = true;
    pass_on(merge, changed);
}

// The ids of the first input stay. Two inputs' ids then meet by a chance of one in 2^63.
// Bit 31 stays, as today's kernel marks a call with it.
static void put_flow(struct merge *merge, const struct fxt_record *record)
{
    fxt_draft_start(&merge->draft, record)->extra ^=
        ((merge->input - 1) * GOLDEN_RATIO) & ~(UINT64_C(1) << 31);
    fxt_draft_encode(&merge->draft);
    pass_on(merge, &merge->draft.record);
}

static struct fxt_record *start_draft(struct merge *merge, enum fxt_kind kind)
{
    return fxt_draft_start(
        &merge->draft,
        &(struct fxt_record){.kind = kind, .name = fxt_text_of(""), .category = fxt_text_of("")});
}

static void spool_draft(struct merge *merge, struct spool *spool)
{
    fxt_draft_encode(&merge->draft);
    spool_add(spool, merge->draft.bytes, merge->draft.size);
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
    }
    if (schedule->ticks_per_second != record->ticks_per_second) {
        start_draft(merge, FXT_KIND_INITIALIZATION)->extra = schedule->ticks_per_second =
            record->ticks_per_second;
        spool_draft(merge, &schedule->records);
    }
    fxt_extent_add(&schedule->extent, record);
    schedule->has_switches |= record->kind != FXT_KIND_WAKEUP;
    fxt_draft_start(&merge->draft, record);
    spool_draft(merge, &schedule->records);
}

static void meet_other_boot(struct merge *merge);

// Perfetto would put such a thread in process 0, beside the one that another input has.
static bool holds_name(struct merge *merge, const struct fxt_record *record)
{
    const bool is_name =
        record->kind == FXT_KIND_KERNEL_OBJECT && record->type == FXT_OBJECT_THREAD;
    if (is_name && fxt_find_arg(record, FXT_KEY_PROCESS) == NULL) {
        fxt_draft_start(&merge->draft, record);
        spool_draft(merge, &merge->loose_names);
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
        put_provider(merge, &(struct fxt_record){.kind = FXT_KIND_PROVIDER_INFO,
                                                 .name = fxt_text_of("merged"),
                                                 .category = fxt_text_of("")});
    if (is_usable &&
        (record->kind == FXT_KIND_PROVIDER_INFO || record->kind == FXT_KIND_PROVIDER_SECTION ||
         record->kind == FXT_KIND_PROVIDER_EVENT))
        put_provider(merge, record);
    else if (is_usable && record->kind == FXT_KIND_EVENT && record->type >= FXT_FLOW_BEGIN &&
             merge->input > 1)
        put_flow(merge, record);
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

static void put_draft(struct merge *merge)
{
    fxt_draft_encode(&merge->draft);
    fxt_reader_feed(merge->reader, merge->draft.bytes, merge->draft.size);
}

static void put_held(void *context, const struct fxt_record *record)
{
    struct merge *merge = context;
    const struct owner *owner =
        record->kind == FXT_KIND_KERNEL_OBJECT && fxt_find_arg(record, FXT_KEY_PROCESS) == NULL
            ? map_get(&merge->owners, record->id)
            : NULL;
    if (owner != NULL) {
        fxt_draft_start(&merge->draft, record);
        fxt_draft_set_arg(&merge->draft, FXT_KEY_PROCESS, FXT_ARG_KOID, owner->pid);
        fxt_draft_encode(&merge->draft);
    }
    pass_on(merge, owner != NULL ? &merge->draft.record : record);
}

static void mark_gap(struct merge *merge, uint64_t from_ns, uint64_t to_ns)
{
    struct fxt_record *record = start_draft(merge, FXT_KIND_KERNEL_OBJECT);
    record->type = FXT_OBJECT_THREAD;
    record->id = MARKER_TID;
    record->name = fxt_text_of(FXT_CATEGORY_MARKER);
    fxt_draft_set_arg(&merge->draft, FXT_KEY_PROCESS, FXT_ARG_KOID, 0);
    put_draft(merge);
    start_draft(merge, FXT_KIND_INITIALIZATION)->extra = NS_PER_SECOND;
    put_draft(merge);
    record = start_draft(merge, FXT_KIND_EVENT);
    record->ticks = from_ns;
    record->thread.tid = MARKER_TID;
    record->category = fxt_text_of(FXT_CATEGORY_MARKER);
    record->name = fxt_text_of(FXT_NAME_PAUSED);
    fxt_draft_set_arg(&merge->draft, FXT_KEY_DURATION_NS, FXT_ARG_UINT64, to_ns - from_ns);
    put_draft(merge);
}

static int compare_schedules(const void *left, const void *right)
{
    const struct schedule *a = *(void *const *)left;
    const struct schedule *b = *(void *const *)right;
    if (a->extent.first_ns != b->extent.first_ns)
        return a->extent.first_ns < b->extent.first_ns ? -1 : 1;
    return (a->input > b->input) - (a->input < b->input);
}

// A provider of their own keeps the rates of the held records from those of the inputs.
static void start_held_records(struct merge *merge)
{
    while (merge->spare_id == 0 || map_get(&merge->merged_ids, merge->spare_id) != NULL)
        merge->spare_id++;
    merge->provider = merge->spare_id;
    map_put(&merge->merged_ids, merge->provider, merge);
    struct fxt_record *provider = start_draft(merge, FXT_KIND_PROVIDER_INFO);
    provider->name = fxt_text_of("merged");
    provider->id = merge->provider;
    fxt_draft_encode(&merge->draft);
    pass_on(merge, provider);
    merge->reader = heap_alloc(merge->heap, 1, sizeof *merge->reader);
    fxt_reader_init(merge->reader, merge->heap, (struct fxt_sink){put_held, NULL, merge});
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
        spool_read(&schedule->records, fxt_reader_take, merge->reader);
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
    start_held_records(merge);
    put_schedules(merge);
    struct fxt_record *section = start_draft(merge, FXT_KIND_PROVIDER_SECTION);
    section->id = merge->provider = provider;
    fxt_draft_encode(&merge->draft);
    pass_on(merge, section);
}

void merge_finish(struct merge *merge)
{
    const bool has_schedules = merge->schedules.count > 0 && !merge->has_other_boot;
    if (!has_schedules && merge->loose_names.size == 0)
        return;
    start_held_records(merge);
    spool_read(&merge->loose_names, fxt_reader_take, merge->reader);
    if (has_schedules)
        put_schedules(merge);
}

#include "stages/merge.h"

#include "base/format.h"
#include "base/map.h"
#include "fxt/encoder.h"
#include "fxt/reader.h"
#include "stages/copy.h"

struct provider {
    uint32_t merged_id;
    size_t input;
};

struct merge {
    struct heap *heap;
    struct fxt_sink next;
    struct diagnostics *diagnostics;
    size_t input;            // from 1
    size_t scheduling_input; // 0 while none has had a switch
    const char *scheduling_name;
    struct map providers;  // by the id in their input
    struct map merged_ids; // those that are taken
    uint32_t spare_id;
    uint32_t provider; // of the records that are being written
    bool has_provider; // in this input, so far
    uint64_t offset;
    uint64_t payload_left;
    struct fxt_extent extent; // of this input
    struct fxt_extent earlier;
    struct fxt_draft draft;
};

struct merge *merge_new(struct heap *heap, struct fxt_sink next, struct diagnostics *diagnostics)
{
    struct merge *merge = heap_alloc(heap, 1, sizeof *merge);
    merge->heap = heap;
    merge->next = next;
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

static bool keeps_scheduling(struct merge *merge, const struct fxt_record *record)
{
    if (merge->scheduling_input == 0 && record->kind != FXT_KIND_WAKEUP) {
        merge->scheduling_input = merge->input;
        merge->scheduling_name =
            merge->input == 1 ? "the first input" : merge->diagnostics->merged_input;
    }
    if (merge->scheduling_input == 0 || merge->scheduling_input == merge->input)
        return true;
    diagnostics_add(merge->diagnostics, DIAG_SCHEDULING_LEFT_OUT, record->offset,
                    "its switches and wakeups were left out, and those of %s kept",
                    merge->scheduling_name);
    return false;
}

static void put(void *context, const struct fxt_record *record)
{
    struct merge *merge = context;
    const bool is_usable = fxt_record_is_usable(record);
    fxt_extent_add(&merge->extent, record);
    if (record->header == FXT_MAGIC ||
        (fxt_record_is_scheduling(record) && !keeps_scheduling(merge, record)))
        return;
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

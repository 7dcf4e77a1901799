#include "stages/repair.h"

#include "stages/copy.h"

enum {
    SLOWEST_CLOCK = 10000000 // ticks per second
};

// The first kernels to write FXT gave the rate per millisecond. Only they have a fixed koid for
// the track of CPU 0.
uint64_t repair_find_rate(struct heap *heap, const uint8_t *head, size_t size, const struct options *options,
                          struct diagnostics *diagnostics)
{
    const size_t rate_at = load_le64(head) == FXT_MAGIC ? FXT_WORD : 0;
    if (options->ticks_per_second != 0 || size < rate_at + 2 * FXT_WORD)
        return options->ticks_per_second != 0 ? options->ticks_per_second : NS_PER_SECOND;
    const uint64_t rate = load_le64(head + rate_at + FXT_WORD);
    struct fxt_decoder *decoder = heap_alloc(heap, 1, sizeof(struct fxt_decoder));
    fxt_decoder_init(decoder, heap);
    for (size_t at = 0, step = 0; rate - 1 < SLOWEST_CLOCK - 1 && (step = fxt_whole_record_size(head + at, size - at)) != 0; at += step) {
        const struct fxt_record *record = fxt_decode(decoder, head + at, step);
        if (record->kind == FXT_KIND_KERNEL_OBJECT && record->id == FXT_FIRST_CPU_KOID && fxt_text_is(record->name, "cpu-0")) {
            diagnostics_add_at(diagnostics, DIAG_RATE_REPAIRED, rate_at,
                               "this kernel's tick rate was made one per second; it gave it per millisecond");
            return rate * 1000;
        }
    }
    return rate;
}

static void put(void *context, const struct fxt_record *record)
{
    struct repair *repair = context;
    if (record->kind == FXT_KIND_PADDING) {
        repair->padding_records++;
        repair->padding_bytes += record->size;
    } else if (record->kind == FXT_KIND_INITIALIZATION) {
        fxt_write_rate(repair->output, record->ticks_per_second);
        if (!repair->has_rate)
            fxt_write_process(repair->output, 0, "kernel");
        repair->has_rate = true;
    } else {
        copy_record(repair->output, record);
    }
}

struct fxt_sink repair_start(struct repair *repair, struct fxt_output *output, uint32_t provider_id)
{
    *repair = (struct repair){.output = output};
    // With a provider record the output counts as finished, and not as a capture to protect.
    fxt_write_provider(output, provider_id);
    return (struct fxt_sink){put, NULL, repair};
}

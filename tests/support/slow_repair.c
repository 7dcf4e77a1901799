#include "support/slow_repair.h"

#include "fxt/problems.h"
#include "ktrace/records/head.h"
#include "pipeline/sniff.h"
#include "stages/copy.h"
#include "stages/repair/framer.h"
#include "stages/repair/repair.h"

#include <stdlib.h>

struct reviewer {
    struct fxt_review review;
    struct fxt_sink next;
    bool awaits_header;
};

// Any damage gets a mark.
static void review(void *context, const struct fxt_record *record)
{
    struct reviewer *reviewer = context;
    reviewer->awaits_header &= record->header != FXT_MAGIC;
    if (!reviewer->awaits_header)
        fxt_review_record(&reviewer->review, record);
    reviewer->next.put(reviewer->next.context, record);
}

void slow_repair(const uint8_t *bytes, size_t size, ktrace2fxt_write_fn *write, void *context)
{
    static struct heap heap;
    if (setjmp(heap.on_failure) != 0)
        abort();
    struct scratch scratch = {.heap = &heap};
    struct diagnostics *diagnostics = heap_alloc(&heap, 1, sizeof *diagnostics);
    const struct options options = {.provider_id = 1};
    struct repair_counts counts = {0};
    struct fxt_output output;
    struct fxt_reader reader;
    fxt_output_init(&output, &heap, write, context);
    fxt_write_magic(&output);
    const struct buffer_start start = sniff_buffer_start(bytes, min_size(size, HEAD_CAPACITY));
    const struct fxt_sink repair = repair_start(
        &scratch, start.has_leftovers ? REPAIR_BUFFER_AFTER_LEFTOVERS : REPAIR_BUFFER, &options,
        (struct fxt_sink){copy_record, NULL, &output}, NULL, &counts, diagnostics);
    struct reviewer reviewer = {{diagnostics, .tells_problems = true}, repair, start.has_leftovers};
    fxt_reader_init(&reader, &heap, (struct fxt_sink){review, NULL, &reviewer});
    reader.decoder.given_rate = repair_find_rate(&heap, bytes + start.header_at,
                                                 size - start.header_at, &options, diagnostics);
    struct kernel_framer framer = {
        .reader = &reader, .on_hole = repair_see_hole, .context = repair.context};
    kernel_framer_start(&framer, &heap, start.records_at);
    stream_feed(&framer.stream, bytes, size);
    stream_finish(&framer.stream);
    fxt_reader_end(&reader);
    counts.ends_in_damage = reader.ending > FXT_ENDING_ZERO_TAIL;
    fxt_report_ending(diagnostics, &reader, true);
    repair.finish(repair.context);
    fxt_output_finish(&output);
    heap_release(&heap);
}

#include "support/slow_repair.h"

#include "stages/copy.h"
#include "stages/repair/repair.h"

#include <stdlib.h>

void slow_repair(const uint8_t *bytes, size_t size, ktrace2fxt_write_fn *write, void *context)
{
    static struct heap heap;
    if (setjmp(heap.on_failure) != 0)
        abort();
    struct scratch scratch = {.heap = &heap};
    struct diagnostics *diagnostics = heap_alloc(&heap, 1, sizeof *diagnostics);
    struct repair_counts counts = {0};
    struct fxt_output output;
    struct fxt_reader reader;
    fxt_output_init(&output, &heap, write, context);
    fxt_write_magic(&output);
    const struct fxt_sink repair =
        repair_start(&scratch, REPAIR_BUFFER, 1, (struct fxt_sink){copy_record, NULL, &output},
                     NULL, &counts, diagnostics);
    fxt_reader_init(&reader, &heap, repair);
    reader.decoder.given_rate =
        repair_find_rate(&heap, bytes, size, &(struct options){0}, diagnostics);
    fxt_reader_feed(&reader, bytes, size);
    fxt_reader_end(&reader);
    counts.ends_in_damage = reader.ending > FXT_ENDING_ZERO_TAIL;
    repair.finish(repair.context);
    fxt_output_finish(&output);
    heap_release(&heap);
}

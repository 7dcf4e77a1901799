// Writes records as they are, behind the magic record that Perfetto needs.
#ifndef STAGES_COPY_H
#define STAGES_COPY_H

#include "fxt/record.h"
#include "fxt/writer.h"

static inline void copy_bytes(struct fxt_output *output, const uint8_t *bytes, size_t size)
{
    output->records++;
    fxt_output_copy(output, bytes, size);
}

// A sink's `put`, whose context is an output that has its magic record already.
static inline void copy_record(void *context, const struct fxt_record *record)
{
    if (record->kind == FXT_KIND_PAYLOAD)
        fxt_output_copy(context, record->bytes, record->size);
    else if (record->header != FXT_MAGIC || record->offset != 0)
        copy_bytes(context, record->bytes, record->size);
}

#endif

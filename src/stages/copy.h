// Writes records as they are, after the magic record that Perfetto needs.
#ifndef STAGES_COPY_H
#define STAGES_COPY_H

#include "fxt/record.h"
#include "fxt/writer.h"

// A large record that was cut is filled up with zeros where anything is to follow it.
#define FXT_MAX_PADDING (UINT32_MAX / 16)
#define FXT_TOO_MUCH_PADDING                                                                       \
    "an input ends more than 256 MiB before its last record does; cut that record off"

// A sink's `put`, whose context is an output that has its magic record already.
static inline void copy_record(void *context, const struct fxt_record *record)
{
    struct fxt_output *output = context;
    const bool is_payload = record->kind == FXT_KIND_PAYLOAD;
    const bool is_first = !output->has_copies;
    output->has_copies = true;
    if (is_first && record->header == FXT_MAGIC)
        return;
    output->records += !is_payload;
    fxt_output_copy(output, record->bytes, record->size);
}

#endif

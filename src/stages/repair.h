// Gives a kernel's own FXT buffer the repairs without which Perfetto or Fuchsia's reader would
// refuse or misread it.
#ifndef STAGES_REPAIR_H
#define STAGES_REPAIR_H

#include "base/diagnostics.h"
#include "base/options.h"
#include "fxt/output.h"
#include "fxt/reader.h"

// The kernel's clock rate, from the start of its buffer or the options; 0 if neither gives it.
uint64_t repair_find_rate(struct heap *heap, const uint8_t *head, size_t size, const struct options *options,
                          struct diagnostics *diagnostics);

struct repair {
    struct fxt_output *output;
    bool has_rate;
    uint64_t padding_records;
    uint64_t padding_bytes;
};

// Writes the start of the output. The sink's records must have the rate that was found.
struct fxt_sink repair_start(struct repair *repair, struct fxt_output *output, uint32_t provider_id);

#endif

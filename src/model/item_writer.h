// The sink that turns items back into records.
#ifndef MODEL_ITEM_WRITER_H
#define MODEL_ITEM_WRITER_H

#include "model/trace.h"

// It writes each item at once, flow items too, so it takes no arrows. `writer` is the one that the
// forms were packed for.
struct item_sink item_writer_new(const struct trace *trace, struct fxt_writer *writer,
                                 struct cut_counts *counts);

#endif

// Makes items of what the importer finds, for a question or for a filter that writes as it goes.
#ifndef IMPORT_COMMON_PRODUCER_H
#define IMPORT_COMMON_PRODUCER_H

#include "import/common/label_table.h"
#include "model/trace.h"

// The kinds of the records that an event stands for, as item.h numbers them.
struct sources {
    uint8_t start;
    uint8_t end;
};

static inline struct sources sources_of(enum ktrace_kind kind)
{
    return (struct sources){kind != KTRACE_GAP ? (uint8_t)(kind + 1) : SOURCE_NONE, SOURCE_NONE};
}

// Where an instant is, so that an arrow can be tied to it long after it was written.
struct anchor {
    struct fxt_thread thread;
    uint64_t ticks;
};

// What the instants at an arrow's ends say.
struct arrow_meaning {
    struct label *flow;
    struct label *from;
    struct label *to;
    uint32_t size; // of a message that is written
    bool is_inferred;
};

struct producer;

// With `counts`, the items are for a cut: the trace must be streamed, and `sink` a filter that
// writes with `writer`.
struct producer *producer_new(struct trace *trace, struct item_sink sink, struct fxt_writer *writer,
                              uint64_t ticks_per_second, struct cut_counts *counts);

// The time of the first event, before anything that has a time.
void producer_start(struct producer *producer, uint64_t ticks);
void producer_finish(struct producer *producer, uint64_t ticks);

void produce_event(struct producer *producer, const struct fxt_event *event, struct label *label,
                   struct sources sources);
void produce_absorbed(struct producer *producer, struct anchor at, struct label *label,
                      enum ktrace_kind source);
void produce_arrow(struct producer *producer, struct anchor *from, struct anchor *to,
                   const struct arrow_meaning *meaning, uint64_t id);
void produce_scheduling(struct producer *producer, enum item_type type,
                        const struct fxt_switch *change, enum ktrace_kind source);

// These are no items. They return whether the record is to be written.
bool produce_process(struct producer *producer, uint32_t pid, const char *name,
                     enum ktrace_kind source);
bool produce_thread(struct producer *producer, struct fxt_koids koids, const char *name,
                    enum ktrace_kind source);
bool produce_overflow(struct producer *producer, uint64_t ticks);

#endif

// Makes items of what the importer finds, for a question or for a filter that writes as it goes.
#ifndef IMPORT_COMMON_PRODUCER_H
#define IMPORT_COMMON_PRODUCER_H

#include "fxt/packer.h"
#include "import/common/label_table.h"
#include "model/async_spans.h"
#include "model/item_order.h"

// The source of what is written without a record of its own. A gap is the one kind that is none.
#define NO_SOURCE_RECORD KTRACE_GAP

// The kinds of the records that an event stands for, as item.h numbers them.
struct sources {
    uint8_t start;
    uint8_t end;   // only of a slice that two records in a row make
    bool is_brief; // it is or ends an outermost syscall that stayed on its CPU, and is no channel
                   // call
};

static inline struct sources sources_of(enum ktrace_kind kind)
{
    return (struct sources){kind != NO_SOURCE_RECORD ? (uint8_t)(kind + 1) : SOURCE_NONE,
                            SOURCE_NONE, false};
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

struct known_choice {
    uint64_t key; // the tid, and the `naming` under which it was made
    bool is_chosen;
};

struct producer {
    struct trace *trace;
    struct item_sink sink;
    struct item_order *order; // if that is what the sink is; else NULL
    struct fxt_writer *writer;
    uint64_t ticks_per_second;
    struct viewer_clock clock;
    struct async_spans spans;
    struct {
        uint32_t tid;
        uint32_t track;
    } tracks[1024];

    // Of a cut.
    struct cut_counts *counts;
    struct fxt_packer *packer;
    bool names_processes_late; // as only their threads will show which are needed
    struct map spare_names;    // of the live processes, any of whose threads may yet be chosen
    uint32_t naming;           // counts the names, as each may change what is chosen
    struct known_choice choices[256];
};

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

// For a filter that must know of a switch that has been written without it.
void produce_written_switch(struct producer *producer, const struct fxt_switch *change);

// These are no items. They return whether the record is to be written.
bool produce_process(struct producer *producer, uint32_t pid, const char *name,
                     enum ktrace_kind source);
bool produce_thread(struct producer *producer, struct fxt_koids koids, const char *name,
                    enum ktrace_kind source);
bool produce_overflow(struct producer *producer, uint64_t ticks);

void produce_process_end(struct producer *producer, uint32_t pid);

struct event_label *producer_find_meaning(struct producer *producer, struct label *label);
bool producer_chooses_slow(struct producer *producer, struct fxt_thread thread);

static ALWAYS_INLINE const struct event_label *producer_meaning(struct producer *producer,
                                                                struct label *label)
{
    return label->meaning != NULL ? label->meaning : producer_find_meaning(producer, label);
}

static ALWAYS_INLINE bool producer_is_known_unchosen(const struct producer *producer, uint32_t tid)
{
    const struct known_choice *choice = &producer->choices[tid % COUNT_OF(producer->choices)];
    return choice->key == join_words(producer->naming, tid) && !choice->is_chosen;
}

// Whether --process and --thread keep the thread.
static ALWAYS_INLINE bool producer_chooses(struct producer *producer, struct fxt_thread thread)
{
    if (!producer->trace->selection.has_names)
        return true;
    const struct known_choice *choice =
        &producer->choices[thread.tid % COUNT_OF(producer->choices)];
    return choice->key == join_words(producer->naming, thread.tid)
               ? choice->is_chosen
               : producer_chooses_slow(producer, thread);
}

typedef void produce_fn(struct producer *producer, const struct fxt_thread *thread, uint64_t ticks,
                        struct event_label *label, uint64_t extra);
produce_fn produce_instant, produce_begin, produce_end, produce_span;
produce_fn produce_tallied, produce_pending_begin, produce_brief_end;

// What produce_event() does, for a question's instant or slice whose arguments tell it nothing.
// Most keys are constants where this is inlined.
static ALWAYS_INLINE bool produce_event_fast(struct producer *producer,
                                             const struct fxt_event *event, struct label *label,
                                             struct sources sources)
{
    struct event_label *meaning = label->meaning;
    if (producer->order == NULL || meaning == NULL || meaning->role == ROLE_LOSS ||
        event->type > FXT_COMPLETE || event->type == FXT_COUNTER)
        return false;
    for (size_t i = 0; i < event->arg_count; i++) {
        const uint64_t key = fxt_get(event->args[i].header, FXT_ARG_NAME);
        if (trace_arg_affects_item(key, fxt_arg_value(event->args[i])) ||
            key == meaning->detail_key)
            return false;
    }
    const bool may_tally =
        meaning->role == ROLE_SYSCALL && producer->order->tallying == TALLY_BRIEF_SYSCALLS_TOO;
    (may_tally && sources.is_brief ? (event->type == FXT_END ? produce_brief_end : produce_tallied)
     : may_tally && event->type == FXT_BEGIN ? produce_pending_begin
     : event->type == FXT_INSTANT            ? produce_instant
     : event->type == FXT_BEGIN              ? produce_begin
     : event->type == FXT_END
         ? produce_end
         : produce_span)(producer, event->thread, event->ticks, meaning, event->extra);
    return true;
}

#endif

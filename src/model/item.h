// What travels from a producer (the importer or the replay) to a consumer (the writer or a
// question): slices, runs and arrows that are paired already, so that nothing pairs them again.
#ifndef MODEL_ITEM_H
#define MODEL_ITEM_H

#include "fxt/writer.h"

enum item_type {
    ITEM_SPAN,  // a whole slice, or an instant
    ITEM_BEGIN, // its end always follows
    ITEM_END,   // with the start, track, label and word of its begin
    ITEM_ASYNC_BEGIN,
    ITEM_ASYNC_INSTANT,
    ITEM_ASYNC_END,
    // A place where an arrow may start or end. It is written only if one does.
    ITEM_FLOW_BEGIN,
    ITEM_FLOW_STEP,
    ITEM_FLOW_END,
    ITEM_COUNTER, // one sample of one series
    ITEM_SWITCH,
    ITEM_WAKEUP,
    ITEM_ABSORBED, // a record that another's item stands for; it is only counted
};

// The boolean arguments that say how far an item can be trusted.
enum mark {
    MARK_UNFINISHED = 1 << 0,
    MARK_BEGAN_BEFORE_TRACE = 1 << 1,
    MARK_CONTINUED = 1 << 2,
    MARK_CLIPPED = 1 << 3,
    MARK_INFERRED = 1 << 4,
    MARK_TIMED_OUT = MARK_INFERRED, // of a wait, which is never inferred
    // The values of two bits, for a wait's `reason`.
    MARK_FOR_MUTEX = 1 << 5,
    MARK_FOR_READ_LOCK = 2 << 5,
    MARK_FOR_WRITE_LOCK = 3 << 5,
    MARKS_OF_REASON = 3 << 5,
    MARK_NO_RECORD = 1 << 7, // the end of what never ends, or the wakeup that an arrow implies
};

enum {
    ITEM_LABEL_BITS = 20
};

// In place of an `order`: after all that have a record.
#define ITEM_LAST_ORDER (UINT64_MAX / 2)

// In place of a track: the idle thread, or no waker.
#define IDLE_TRACK UINT32_MAX

// All that a question needs, in 32 bytes so that millions can quickly be put in time order.
struct item {
    _Alignas(8) uint64_t ns;
    union {
        uint64_t end_ns;   // of a span
        uint64_t start_ns; // of an end
        uint64_t id;       // of a flow, or of an async event that is not paired yet
        double value;      // of a counter
        struct {
            uint32_t incoming; // of a wakeup: the waker
            uint16_t cpu;
            uint8_t state; // enum fxt_thread_state
        };
    };
    uint32_t offset_words; // where its record starts in an FXT file
    uint32_t track;        // of a switch: the outgoing one
    union {
        uint32_t message_size;
        uint32_t lock;     // its number, of a wait or a wake
        uint32_t series;   // its number, of a counter
        uint32_t loss_cpu; // 1 more than the CPU, or 0 for all
        uint32_t detail;   // any of these, or what trace.h packs for a method or a priority
    };
    unsigned label : ITEM_LABEL_BITS;
    unsigned type : 4;  // enum item_type
    unsigned marks : 8; // enum mark
};

struct item_thread {
    struct fxt_scheduled fxt;
    bool is_chosen; // by --process and --thread
};

// The kinds of record that items come from: those of a capture, from 1, and these.
enum {
    SOURCE_NONE = 0,
    SOURCE_FXT_RECORD = UINT8_MAX,
    SOURCE_KINDS,
};

// What else it takes to write an item.
struct item_form {
    uint64_t ticks;
    uint64_t extra; // the ticks of a span's end, or an id
    uint64_t ticks_per_second;
    uint64_t order; // among the items of a replay
    struct item_thread thread;
    struct item_thread other; // the incoming thread, or the waker
    struct fxt_label *label;
    struct fxt_args args;
    uint8_t subtype;     // enum fxt_event_type, or enum fxt_scheduling_type
    uint8_t added_marks; // that `args` lack
    uint8_t source;
    uint8_t end_source; // of a span that was logged as two records
};

struct event_label;

struct arrow_end {
    struct item flow;
    const struct event_label *label; // this and the next two: of what describes it
    uint32_t detail;
    unsigned marks;
    const struct event_label *anchor; // the slice that it is bound to
    uint64_t anchor_ns;
    uint64_t anchor_end_ns;              // UINT64_MAX if that is still open
    const struct event_label *outermost; // of the slices around it; NULL if not known
    uint8_t stop;                        // how many kept arrows lead up to it, up to 255
    bool is_chosen;
    uint64_t order;
    const struct item_form *form; // NULL if it has come as an item already, or nothing is written
};

// What it is given is valid only during the call. `form` is NULL if nothing is to be written.
//
// Switches and wakeups come in time order, and so do each track's begins and ends. A question is
// given all in time order, with an arrow at its end.
struct item_sink {
    void (*put)(void *context, const struct item *item, const struct item_form *form);
    // Returns whether the arrow was kept.
    bool (*put_arrow)(void *context, const struct arrow_end *from, const struct arrow_end *to);
    void (*finish)(void *context);
    void *context;
};

// A whole trace, in time order. Playing it finishes the sink.
struct item_source {
    void (*play)(void *context, const struct item_sink *sink);
    void *context;
};

// By source: the records that may have been left out, and those of them that were written.
struct cut_counts {
    uint64_t offered[SOURCE_KINDS];
    uint64_t kept[SOURCE_KINDS];
    bool has_full_mark;
};

static inline void sink_put(const struct item_sink *sink, const struct item *item,
                            const struct item_form *form)
{
    sink->put(sink->context, item, form);
}

static inline bool item_is_scheduling(const struct item *item)
{
    return item->type == ITEM_SWITCH || item->type == ITEM_WAKEUP;
}

static inline bool item_is_flow(const struct item *item)
{
    return item->type >= ITEM_FLOW_BEGIN && item->type <= ITEM_FLOW_END;
}

static inline uint64_t item_offset(const struct item *item)
{
    return (uint64_t)item->offset_words * FXT_WORD;
}

// The item that an event of this type starts as.
static inline enum item_type item_type_of(enum fxt_event_type type)
{
    static const uint8_t types[] = {
        [FXT_INSTANT] = ITEM_SPAN,
        [FXT_COUNTER] = ITEM_COUNTER,
        [FXT_BEGIN] = ITEM_BEGIN,
        [FXT_END] = ITEM_END,
        [FXT_COMPLETE] = ITEM_SPAN,
        [FXT_ASYNC_BEGIN] = ITEM_ASYNC_BEGIN,
        [FXT_ASYNC_INSTANT] = ITEM_ASYNC_INSTANT,
        [FXT_ASYNC_END] = ITEM_ASYNC_END,
        [FXT_FLOW_BEGIN] = ITEM_FLOW_BEGIN,
        [FXT_FLOW_STEP] = ITEM_FLOW_STEP,
        [FXT_FLOW_END] = ITEM_FLOW_END,
    };
    return (enum item_type)types[type];
}

static inline struct item item_of_event(enum fxt_event_type type, uint64_t ns, uint32_t label)
{
    return (struct item){.ns = ns,
                         .end_ns = ns,
                         .label = label & ((1U << ITEM_LABEL_BITS) - 1),
                         .type = item_type_of(type) & 0xfU};
}

#endif

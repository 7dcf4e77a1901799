// The tables that the items of one trace refer to, and the rules that turn an event's arguments
// into an item's fields. Both producers fill it in the same way.
#ifndef MODEL_TRACE_H
#define MODEL_TRACE_H

#include "base/hints.h"
#include "base/scratch.h"
#include "fxt/reader.h"
#include "model/event_labels.h"
#include "model/item.h"

struct lock_address {
    uint64_t address;
    uint32_t number; // from 1: an item's detail is 0 if it names no lock
};

// One argument of one counter.
struct counter_series {
    const struct event_label *label;
    const struct interned *argument;
    uint64_t pid;
    uint64_t id;
    uint32_t number; // from 0
};

// It must not move once it is in use.
struct trace {
    struct heap *heap;
    struct scratch *scratch;
    struct selection selection; // a track's number is its thread's index in the task table
    struct event_labels labels;
    struct fxt_extent extent;
    // Its items go straight to a filter. No table then grows with its threads or its locks, and a
    // track's number is only its tid.
    bool is_streamed;
    bool has_switches;
    struct fxt_koids idle; // any idle thread
    bool has_idle;
    bool has_unmarked_overflow; // a provider's buffer filled up, and no mark of its says when
    struct fxt_extent kernel;   // of the kernel's own records, where others' may lie around them
    struct map lock_numbers;
    struct list locks; // struct lock_address
    struct map series_by_key;
    struct list series; // struct counter_series
};

void trace_init(struct trace *trace, struct scratch *scratch, const struct options *options);

// A sink that keeps nothing, for those that need only some of its calls too.
struct item_sink sink_of_nothing(void);

uint32_t trace_number_id(struct trace *trace, uint64_t address);

static inline uint64_t trace_lock_address(const struct trace *trace, uint32_t number)
{
    return ((const struct lock_address *)trace->locks.items[number - 1])->address;
}

// Whether trace_read_arg() may make anything of this argument, whatever the label.
static ALWAYS_INLINE bool trace_arg_affects_item(uint64_t key, uint64_t value)
{
    return key == KEY_UNFINISHED || key == KEY_BEGAN_BEFORE_TRACE || key == KEY_CONTINUED ||
           key == KEY_CLIPPED || key == KEY_INFERRED || key == KEY_REASON || key == KEY_METHOD ||
           key == KEY_ORDINAL || key == KEY_VECTOR || (key == KEY_STATUS && value == KEY_TIMED_OUT);
}

// Where an event names a thread, detail = the id's number << 8 | the rise in its priority.
enum {
    DETAIL_RISE_BITS = 8
};

void trace_read_named_thread(struct trace *trace, struct item *item,
                             const struct event_label *label, enum arg_key key, uint64_t value);

// IDLE_TRACK if it names none that the trace has.
uint32_t trace_named_track(const struct trace *trace, const struct item *item);

static inline bool item_raises_priority(const struct item *item)
{
    return (uint8_t)(item->detail - 1) < INT8_MAX;
}

static inline uint8_t trace_marks_of_word(const struct event_label *label, enum arg_key key,
                                          uint64_t word)
{
    if (key == KEY_STATUS && (label->role == ROLE_BLOCKED || label->role == ROLE_FUTEX_WAIT))
        return word == KEY_TIMED_OUT ? MARK_TIMED_OUT : 0;
    return key != KEY_REASON            ? 0
           : word == KEY_FOR_MUTEX      ? MARK_FOR_MUTEX
           : word == KEY_FOR_READ_LOCK  ? MARK_FOR_READ_LOCK
           : word == KEY_FOR_WRITE_LOCK ? MARK_FOR_WRITE_LOCK
                                        : 0;
}

// Takes one argument of an event into its item. A string's value is its key.
static inline void trace_read_arg(struct trace *trace, struct item *item,
                                  const struct event_label *label, enum arg_key key,
                                  enum fxt_arg_type type, uint64_t value)
{
    static const uint8_t marks[ARG_KEYS] = {
        [KEY_UNFINISHED] = MARK_UNFINISHED, [KEY_BEGAN_BEFORE_TRACE] = MARK_BEGAN_BEFORE_TRACE,
        [KEY_CONTINUED] = MARK_CONTINUED,   [KEY_CLIPPED] = MARK_CLIPPED,
        [KEY_INFERRED] = MARK_INFERRED,
    };
    if (key == KEY_EMPTY || key >= ARG_KEYS)
        return;
    if (type == FXT_ARG_BOOL && value != 0)
        item->marks |= marks[key];
    else if ((key == KEY_REASON || key == KEY_STATUS) && type == FXT_ARG_STRING)
        item->marks |= trace_marks_of_word(label, key, value);
    else if (label->role == ROLE_IPC)
        item->detail |= key == KEY_METHOD || key == KEY_ORDINAL; // a message under another name
    else if (label->role == ROLE_INHERIT || label->role == ROLE_START)
        trace_read_named_thread(trace, item, label, key, value);
    else if (key != label->detail_key)
        return;
    else if (label->role == ROLE_LOSS)
        item->loss_cpu = (uint16_t)value + 1U;
    else if (label->role == ROLE_CHANNEL_WRITE)
        item->message_size = (uint32_t)min_u64(value, UINT32_MAX);
    else if (!trace->is_streamed)
        item->lock = trace_number_id(trace, value);
}

// Makes a counter's item the sample that one argument gives. Returns false if that is no number.
bool trace_read_sample(struct trace *trace, struct item *item, uint64_t pid, uint64_t id,
                       const struct fxt_decoded_arg *arg);

// What the options of a trace chose.
struct kept_choices {
    const struct options *options;
    bool *flags; // of each label, thread and process
    size_t process_count;
};

// Until the choices are restored, the selection keeps just the window of `options`.
struct kept_choices trace_keep_window(struct trace *trace, const struct options *options);
void trace_restore_choices(struct trace *trace, struct kept_choices choices);

// Outside it no CPU is known, whatever programs logged.
static inline const struct fxt_extent *trace_kernel_span(const struct trace *trace)
{
    return trace->kernel.first_ns <= trace->kernel.last_ns ? &trace->kernel : &trace->extent;
}

static inline const struct event_label *trace_label(const struct trace *trace,
                                                    const struct item *item)
{
    return trace->labels.all.items[item->label];
}

static inline size_t trace_track_count(const struct trace *trace)
{
    return trace->selection.tasks.threads.count;
}

static inline const struct trace_thread *trace_thread(const struct trace *trace, size_t track)
{
    return trace->selection.tasks.threads.items[track];
}

// Whether --process and --thread keep an item with this label. They hide no loss.
static inline bool trace_chooses(const struct trace *trace, uint32_t track,
                                 const struct event_label *label)
{
    return selection_keeps_thread(trace_thread(trace, track)) || label->role == ROLE_LOSS;
}

#endif

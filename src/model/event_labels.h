// A label is a category and a name, kept once and numbered, with what the pair means to the
// statistics.
#ifndef MODEL_EVENT_LABELS_H
#define MODEL_EVENT_LABELS_H

#include "base/durations.h"
#include "base/json.h"
#include "model/item.h"
#include "model/selection.h"

enum role {
    ROLE_OTHER,
    ROLE_SYSCALL,
    ROLE_INTERRUPT,
    ROLE_PAGE_FAULT,
    ROLE_CHANNEL_WRITE,
    ROLE_CHANNEL_READ,
    ROLE_WAKE,
    ROLE_WOKEN,
    ROLE_FUTEX_WAIT,
    ROLE_MUTEX_WAIT,
    ROLE_RWLOCK_WAIT,
    ROLE_BLOCKED, // on a wait queue
    ROLE_INHERIT, // a priority passes to a lock's owner
    ROLE_START,   // of another thread
    ROLE_CALL,
    ROLE_REPLY,
    ROLE_MESSAGE, // this and the next: of today's kernel
    ROLE_MESSAGE_FLOW,
    ROLE_IPC,  // any other event of that category
    ROLE_LOSS, // a marker where data is missing
};

enum loss {
    LOSS_BUFFER_FULL = 1 << 0,
    LOSS_PAUSE = 1 << 1,
    LOSS_DAMAGE = 1 << 2,
    LOSS_DROPS = 1 << 3,
    LOSS_UNRECORDED = 1 << 4,
    LAST_LOSS = LOSS_UNRECORDED,
};

// That of its mark.
const char *loss_name(enum loss loss);

// "buffer full, tracing paused"
void print_losses(struct printer *out, unsigned losses);

// The fields `complete` and `losses`.
void losses_put_fields(struct json *json, unsigned losses);

struct event_label {
    const struct interned *category;
    const struct interned *name;
    uint32_t index;
    enum role role;
    unsigned loss;             // enum loss, if it is a mark; else 0
    bool is_kept;              // by --groups
    bool is_watched;           // a ledger's observer is given its items
    bool is_plain;             // its instants mean nothing but their number
    struct durations tallied;  // slices that are no items, as item_order.h says
    struct fxt_label *written; // for the timeline, once a form has needed it
    bool is_of_kernel;         // else a program's own
    bool is_any_vector;        // today's kernel has one name for all interrupts
    enum arg_key detail_key;   // of the argument that the statistics need, or KEY_EMPTY
};

// Whether an event with this label and detail is a message that ffx has named after its FIDL
// method.
static inline bool label_is_method(const struct event_label *label, uint32_t detail)
{
    return label->role == ROLE_IPC && detail != 0;
}

enum {
    LABEL_CACHE_BITS = 10
};

struct event_labels {
    struct selection *selection;
    bool keeps_wakes; // with their queues, for the candidates of --why
    struct map by_names;
    struct list all;
    struct event_label *by_vector[1024];
    struct {
        uint64_t serials;
        struct event_label *label;
    } cache[1 << LABEL_CACHE_BITS];
};

void event_labels_init(struct event_labels *labels, struct selection *selection);

// Adds the label if it is new.
struct event_label *event_labels_find(struct event_labels *labels, struct fxt_text category,
                                      struct fxt_text name);

// The label of an interrupt whose own `is_any_vector`, named after its argument.
struct event_label *event_labels_of_vector(struct event_labels *labels,
                                           const struct fxt_decoded_arg *vector);

// Whether the thread is the made-up one that holds a CPU's interrupts.
bool event_thread_is_cpu(const struct trace_thread *thread, uint16_t *cpu);

#endif

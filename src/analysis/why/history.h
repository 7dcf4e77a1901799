// Follows a ledger, and notes what each thread was doing and who ended each of its waits. The notes
// come back latest first, which is the order in which a critical path is found.
#ifndef ANALYSIS_WHY_HISTORY_H
#define ANALYSIS_WHY_HISTORY_H

#include "analysis/ledger.h"
#include "analysis/why/activity.h"

#define NO_TRACK IDLE_TRACK
#define NO_LABEL (UINT32_C(1) << ITEM_LABEL_BITS)

enum path_state {
    PATH_UNKNOWN,
    PATH_RUNNING,
    PATH_PAGE_FAULT,
    PATH_RUNNABLE,
    PATH_SLEEPING,
    PATH_BLOCKED,
    PATH_INTERRUPTED,
    PATH_STATES,
};

// What is known of the end of a wait.
enum wait_ending {
    ENDING_UNRECORDED, // so the wait may include some for a CPU
    ENDING_TIMEOUT,
    ENDING_WAKE,
    ENDING_OWNER, // no waker is known, but the thread that it lent its priority to is
    ENDING_START, // until then the thread did not exist
    WAIT_ENDINGS,
};

enum change_kind {
    CHANGE_STATE,       // until then, `track` was as the other fields say
    CHANGE_CANDIDATE,   // `waker` may have ended the wait of `track` that came just before
    CHANGE_FAULT_START, // of `track`
    CHANGE_FAULT_END,
    CHANGE_HOLDER,          // until then, `track` was on the CPU in `place`
    CHANGE_INTERRUPT_START, // on that CPU; the end has its `label`
    CHANGE_INTERRUPT_END,
    CHANGE_GAP_START, // nothing was recorded from here to the gap's end, which has its `label`
    CHANGE_GAP_END,
};

enum {
    CHANGE_PLACE_BITS = 28
};

struct history_change {
    uint64_t key; // see change_ns()
    uint32_t track;
    uint32_t waker; // the thread that ended this wait, or NO_TRACK
    // Of the slice that it was in, or of the loss that hides it; or NO_LABEL.
    unsigned label : ITEM_LABEL_BITS + 1;
    unsigned kind : 4;   // enum change_kind
    unsigned state : 3;  // enum path_state
    unsigned reason : 3; // enum wait_reason
    bool is_inferred : 1;
    // The number of the lock that it waits for, or else the CPU that it has or will get.
    unsigned place : CHANGE_PLACE_BITS;
    unsigned ending : 3;  // enum wait_ending
    bool is_inverted : 1; // the waker owned its lock, and had a lower priority
};

static inline uint64_t change_ns(const struct history_change *change)
{
    return ~change->key;
}

// What the trace can say of who ended its waits.
struct waker_evidence {
    bool has_wakeups;
    bool has_wakers; // that a wakeup record names
    bool has_arrows;
    bool may_be_interrupts; // and nothing tells such a waker from an interrupt in its time
};

// Whether a thread that is named as a waker may only have been interrupted.
static inline bool wakers_are_doubtful(const struct waker_evidence *wakers)
{
    return wakers->may_be_interrupts && !wakers->has_arrows;
}

struct history;

// It has the ledger watch the labels that it needs.
struct history *history_new(struct trace *trace, const struct activity *activities,
                            struct sorter *changes);

// These take what a ledger's observer is given.
void history_add_item(struct history *history, const struct ledger *ledger, const struct item *item,
                      const struct event_label *label);
void history_add_gap(struct history *history, const struct loss_span *loss);
void history_add_slice(struct history *history, const struct ledger_slice *slice);
void history_add_arrow(struct history *history, const struct arrow_end *from,
                       const struct arrow_end *to);

// Of the wait that the thread's present run followed.
bool history_has_timed_out(const struct history *history, uint32_t track);
bool history_knows_owner(const struct history *history, uint32_t track);

struct waker_evidence history_finish(struct history *history);

#endif

// The texts that the importer always has at hand: argument names, whose string refs are constants,
// and the labels of events that the event table does not name.
#ifndef IMPORT_NAMES_H
#define IMPORT_NAMES_H

// Users' queries depend on these.
#define ARGUMENT_NAMES(NAME)                                                                       \
    NAME(ARG0, "arg0")                                                                             \
    NAME(ARG1, "arg1")                                                                             \
    NAME(BEGAN_BEFORE_TRACE, "began_before_trace")                                                 \
    NAME(CHAIN, "chain")                                                                           \
    NAME(CHANNEL, "channel")                                                                       \
    NAME(CLIPPED, "clipped")                                                                       \
    NAME(CONTINUED, "continued")                                                                   \
    NAME(COUNT, "count")                                                                           \
    NAME(DEADLINE, "deadline")                                                                     \
    NAME(DEADLINE_NS, "deadline_ns")                                                               \
    NAME(DURATION_NS, "duration_ns")                                                               \
    NAME(EXIT_ADDRESS, "exit_address")                                                             \
    NAME(FLAGS, "flags")                                                                           \
    NAME(FLAG_NAMES, "flag_names")                                                                 \
    NAME(FLOW_ID, "flow_id")                                                                       \
    NAME(FUTEX_ID, "futex_id")                                                                     \
    NAME(FUTEX_WAS_ACTIVE, "futex_was_active")                                                     \
    NAME(INFERRED, "inferred")                                                                     \
    NAME(MOVED, "moved")                                                                           \
    NAME(MUTEX_ID, "mutex_id")                                                                     \
    NAME(NEW_EFFECTIVE_PRIO, "new_effective_prio")                                                 \
    NAME(NEW_INHERITED_PRIO, "new_inherited_prio")                                                 \
    NAME(NEW_OWNER_TID, "new_owner_TID")                                                           \
    NAME(NUM_BYTES, "num_bytes")                                                                   \
    NAME(NUM_HANDLES, "num_handles")                                                               \
    NAME(OBJECT, "object")                                                                         \
    NAME(OBSERVED, "observed")                                                                     \
    NAME(OFFSET, "offset")                                                                         \
    NAME(OLD_EFFECTIVE_PRIO, "old_effective_prio")                                                 \
    NAME(OLD_INHERITED_PRIO, "old_inherited_prio")                                                 \
    NAME(QUEUE, "queue")                                                                           \
    NAME(SIGNALS, "signals")                                                                       \
    NAME(SIZE, "size")                                                                             \
    NAME(STATUS, "status")                                                                         \
    NAME(TAG, "tag")                                                                               \
    NAME(TID, "tid")                                                                               \
    NAME(TID_TYPE, "tid_type")                                                                     \
    NAME(TIMEOUT, "timeout")                                                                       \
    NAME(UNFINISHED, "unfinished")                                                                 \
    NAME(VADDR, "vaddr")                                                                           \
    NAME(WAITER_COUNT, "waiter_count")                                                             \
    NAME(WAIT_RESULT, "wait_result")                                                               \
    NAME(WAS_REQUEUE, "was_requeue")                                                               \
    NAME(NONE, "none")                                                                             \
    NAME(USER_MODE, "user_mode")                                                                   \
    NAME(KERNEL_MODE, "kernel_mode")

#define MARKER_CATEGORY "ktrace2fxt"

#define FIXED_LABELS(LABEL)                                                                        \
    LABEL(WRITE, "kernel:channel", "write")                                                        \
    LABEL(READ, "kernel:channel", "read")                                                          \
    LABEL(BLOCKED, "kernel:sched", "blocked")                                                      \
    LABEL(WAKE, "kernel:sched", "wake")                                                            \
    LABEL(WOKEN, "kernel:sched", "woken")                                                          \
    LABEL(DEADLINE, "kernel:sched", "deadline")                                                    \
    LABEL(INHERIT, "kernel:sched", "inherit_prio")                                                 \
    LABEL(FUTEX_WOKE, "kernel:sched", "Thread_woke_from_futex_wait")                               \
    LABEL(GUEST, "kernel:vcpu", "guest")                                                           \
    LABEL(BUFFER_FULL, MARKER_CATEGORY, "buffer full")                                             \
    LABEL(PAUSED, MARKER_CATEGORY, "tracing paused")                                               \
    LABEL(DAMAGED, MARKER_CATEGORY, "damaged input")

enum argument_name {
    NAME_EMPTY,
#define AS_ENUMERATOR(id, text) NAME_##id,
    ARGUMENT_NAMES(AS_ENUMERATOR)
#undef AS_ENUMERATOR
};

enum fixed_label {
#define AS_ENUMERATOR(id, category, name) LABEL_##id,
    FIXED_LABELS(AS_ENUMERATOR)
#undef AS_ENUMERATOR
    FIXED_LABEL_COUNT,
};

#endif

// The released categories, event names and argument names, for those who write them and those who
// look for them. Users' queries depend on every one. An event that is only an instant with its
// fields takes its names from ktrace/records/event_table.h instead.
#ifndef FXT_NAMES_H
#define FXT_NAMES_H

// The provider that every trace of our making starts with. It tells such a file from a recording.
#define FXT_OWN_PROVIDER "ktrace2fxt"

#define FXT_KERNEL_PREFIX "kernel:"
#define FXT_CATEGORY_META FXT_KERNEL_PREFIX "meta"
#define FXT_CATEGORY_LIFECYCLE FXT_KERNEL_PREFIX "lifecycle"
#define FXT_CATEGORY_SCHED FXT_KERNEL_PREFIX "sched"
#define FXT_CATEGORY_TASKS FXT_KERNEL_PREFIX "tasks"
#define FXT_CATEGORY_IPC FXT_KERNEL_PREFIX "ipc"
#define FXT_CATEGORY_IRQ FXT_KERNEL_PREFIX "irq"
#define FXT_CATEGORY_PROBE FXT_KERNEL_PREFIX "probe"
#define FXT_CATEGORY_ARCH FXT_KERNEL_PREFIX "arch"
#define FXT_CATEGORY_SYSCALL FXT_KERNEL_PREFIX "syscall"
#define FXT_CATEGORY_VM FXT_KERNEL_PREFIX "vm"
#define FXT_CATEGORY_CHANNEL FXT_KERNEL_PREFIX "channel"
#define FXT_CATEGORY_VCPU FXT_KERNEL_PREFIX "vcpu"
#define FXT_CATEGORY_CONTENTION FXT_KERNEL_PREFIX "contention"
#define FXT_CATEGORY_RESTRICTED FXT_KERNEL_PREFIX "restricted"
#define FXT_CATEGORY_UNKNOWN FXT_KERNEL_PREFIX "unknown"
#define FXT_CATEGORY_MARKER "ktrace2fxt" // marks where data is missing

// Every category that a kernel or a conversion has, but for its prefix.
#define FXT_KNOWN_GROUPS                                                                           \
    "meta lifecycle sched tasks ipc irq probe arch syscall vm channel vcpu unknown memory "        \
    "contention restricted power oom ktrace2fxt"

// Each row gives FXT_NAME_<id>, with the FXT_CATEGORY_ that it usually has.
#define FXT_EVENT_NAMES(X)                                                                         \
    X(WRITE, CHANNEL, "write")                                                                     \
    X(READ, CHANNEL, "read")                                                                       \
    X(CALL, IPC, "call")                                                                           \
    X(REPLY, IPC, "reply")                                                                         \
    X(WAIT_ONE, IPC, "wait_one")                                                                   \
    X(PORT_WAIT, IPC, "port_wait")                                                                 \
    X(PAGE_FAULT, IRQ, "page_fault")                                                               \
    X(ACCESS_FAULT, VM, "access_fault")                                                            \
    X(BLOCKED, SCHED, "blocked")                                                                   \
    X(WAKE, SCHED, "wake")                                                                         \
    X(WOKEN, SCHED, "woken")                                                                       \
    X(DEADLINE, SCHED, "deadline")                                                                 \
    X(INHERIT, SCHED, "inherit_prio")                                                              \
    X(FUTEX_WAIT, SCHED, "futex_wait")                                                             \
    X(FUTEX_WOKE, SCHED, "Thread_woke_from_futex_wait")                                            \
    X(MUTEX_BLOCK, SCHED, "kernel_mutex_block")                                                    \
    X(GUEST, VCPU, "guest")                                                                        \
    X(BUFFER_FULL, MARKER, "buffer full")                                                          \
    X(PAUSED, MARKER, "tracing paused")                                                            \
    X(DAMAGED, MARKER, "damaged input")

// Each row is an argument's name, with its number KEY_<id> and its text FXT_KEY_<id>. The rows from
// the first FOR_ on are the fixed values of `reason`, `status` and `tid_type`.
#define FXT_KEYS(X)                                                                                \
    X(ARG0, "arg0")                                                                                \
    X(ARG1, "arg1")                                                                                \
    X(BEGAN_BEFORE_TRACE, "began_before_trace")                                                    \
    X(CHAIN, "chain")                                                                              \
    X(CHANNEL, "channel")                                                                          \
    X(CLIPPED, "clipped")                                                                          \
    X(CONTINUED, "continued")                                                                      \
    X(COUNT, "count")                                                                              \
    X(DEADLINE, "deadline")                                                                        \
    X(DEADLINE_NS, "deadline_ns")                                                                  \
    X(DURATION_NS, "duration_ns")                                                                  \
    X(EXIT_ADDRESS, "exit_address")                                                                \
    X(FLAGS, "flags")                                                                              \
    X(FLAG_NAMES, "flag_names")                                                                    \
    X(FLOW_ID, "flow_id")                                                                          \
    X(FUTEX_ID, "futex_id")                                                                        \
    X(FUTEX_WAS_ACTIVE, "futex_was_active")                                                        \
    X(INFERRED, "inferred")                                                                        \
    X(MOVED, "moved")                                                                              \
    X(MUTEX_ID, "mutex_id")                                                                        \
    X(NEW_EFFECTIVE_PRIO, "new_effective_prio")                                                    \
    X(NEW_INHERITED_PRIO, "new_inherited_prio")                                                    \
    X(NEW_OWNER_TID, "new_owner_TID")                                                              \
    X(NUM_BYTES, "num_bytes")                                                                      \
    X(NUM_HANDLES, "num_handles")                                                                  \
    X(OBJECT, "object")                                                                            \
    X(OBSERVED, "observed")                                                                        \
    X(OFFSET, "offset")                                                                            \
    X(OLD_EFFECTIVE_PRIO, "old_effective_prio")                                                    \
    X(OLD_INHERITED_PRIO, "old_inherited_prio")                                                    \
    X(QUEUE, "queue")                                                                              \
    X(REASON, "reason")                                                                            \
    X(SIGNALS, "signals")                                                                          \
    X(SIZE, "size")                                                                                \
    X(STATUS, "status")                                                                            \
    X(TAG, "tag")                                                                                  \
    X(THREAD, "thread")                                                                            \
    X(TID, "tid")                                                                                  \
    X(TID_TYPE, "tid_type")                                                                        \
    X(TIMEOUT, "timeout")                                                                          \
    X(UNFINISHED, "unfinished")                                                                    \
    X(VADDR, "vaddr")                                                                              \
    X(WAITER_COUNT, "waiter_count")                                                                \
    X(WAIT_RESULT, "wait_result")                                                                  \
    X(WAKER, "waker")                                                                              \
    X(WAS_REQUEUE, "was_requeue")                                                                  \
    X(PROCESS, "process")                                                                          \
    X(INCOMING_WEIGHT, "incoming_weight")                                                          \
    X(OUTGOING_WEIGHT, "outgoing_weight")                                                          \
    X(NUM_RECORDS, "num_records")                                                                  \
    X(VECTOR, "irq #")                                                                             \
    X(CPU, "cpu")                                                                                  \
    X(METHOD, "method")                                                                            \
    X(ORDINAL, "ordinal")                                                                          \
    X(FOR_MUTEX, "mutex")                                                                          \
    X(FOR_READ_LOCK, "read lock")                                                                  \
    X(FOR_WRITE_LOCK, "write lock")                                                                \
    X(FOR_FUTEX, "futex")                                                                          \
    X(FOR_CALL, "call")                                                                            \
    X(TIMED_OUT, "ZX_ERR_TIMED_OUT")                                                               \
    X(NONE, "none")                                                                                \
    X(USER_MODE, "user_mode")                                                                      \
    X(KERNEL_MODE, "kernel_mode")

// Of the instants that say which thread started another.
#define FXT_NAME_THREAD_START "thread_start"
#define FXT_NAME_PROCESS_START "proc_start"

// Of the kernel's own records.
#define FXT_NAME_IRQ "irq"
#define FXT_NAME_DROP_STATS "drop_stats"
#define FXT_NAME_MESSAGE "ChannelMessage"
#define FXT_NAME_MESSAGE_FLOW "ChannelFlow"
#define FXT_NAME_FUTEX_BLOCK "Futex::Wait"
#define FXT_NAME_MUTEX_CONTENDED "Mutex::AcquireContended"
#define FXT_NAME_READ_CONTENDED "ContendedReadAcquire"
#define FXT_NAME_WRITE_CONTENDED "ContendedWriteAcquire"
#define FXT_CPU_THREAD_PREFIX "cpu-"

// The made-up process of the threads whose own is not known.
#define FXT_UNKNOWN_PROCESS "unknown process"

// Perfetto has no use for a slice with no name.
#define FXT_NAME_NONE "(no name)"

// Of the marks that only a kernel's FXT gets.
#define FXT_NAME_RECORDS_DROPPED "records dropped"
#define FXT_NAME_NOT_RECORDED "not recorded"

// A writer defines the keys first, so these are their string refs too.
enum arg_key {
    KEY_EMPTY,
#define AS_KEY(id, text) KEY_##id,
    FXT_KEYS(AS_KEY)
#undef AS_KEY
    ARG_KEYS,
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define FXT_DEFINE_NAME(id, category, text) static const char FXT_NAME_##id[] = text;
#define FXT_DEFINE_KEY(id, text) static const char FXT_KEY_##id[] = text;
FXT_EVENT_NAMES(FXT_DEFINE_NAME)
FXT_KEYS(FXT_DEFINE_KEY)
// NOLINTEND(bugprone-macro-parentheses)
#undef FXT_DEFINE_NAME
#undef FXT_DEFINE_KEY

#endif

// Every kind of event, one row each. The reader, the importer, --dump and the report all read
// this table: define KTRACE_EVENT and include it.
//
// A row gives the name, the number in the tag, the shape, the group, the importer's handler
// (on_HANDLER) and the fields. A field takes one word (a to d, or `id` at offset 4), two words,
// high one first, or some bits of a word. The layouts are those of May 2019, into which the
// reader turns all others. `fields` is the handler that writes an instant with these fields.
//
// clang-format off

KTRACE_EVENT(VERSION,          0x000, HEADER, META, count_only, WORD("version", HEX, a))
KTRACE_EVENT(TICKS_PER_MS,     0x001, HEADER, META, count_only, WIDE("ticks_per_ms", NUMBER, b, a))

KTRACE_EVENT(KTHREAD_NAME,     0x020, NAME, META, task_name, WORD("address", HEX, id))
KTRACE_EVENT(THREAD_NAME,      0x021, NAME, META, task_name, WORD("thread", NUMBER, id), WORD("process", NUMBER, a))
KTRACE_EVENT(PROC_NAME,        0x022, NAME, META, task_name, WORD("process", NUMBER, id))
KTRACE_EVENT(SYSCALL_NAME,     0x023, NAME, META, label_name, WORD("syscall", NUMBER, id))
KTRACE_EVENT(IRQ_NAME,         0x024, NAME, META, label_name, WORD("vector", HEX, id))
KTRACE_EVENT(PROBE_NAME,       0x025, NAME, META, label_name, WORD("probe", NUMBER, id))
KTRACE_EVENT(VCPU_META,        0x026, NAME, META, label_name, WORD("code", NUMBER, id))
KTRACE_EVENT(VCPU_EXIT_META,   0x027, NAME, META, label_name, WORD("code", NUMBER, id))

KTRACE_EVENT(IRQ_ENTER,        0x030, TINY, IRQ, irq_enter, CPU(id), BITS("vector", HEX, id, 8, 24))
KTRACE_EVENT(IRQ_EXIT,         0x031, TINY, IRQ, irq_exit, CPU(id), BITS("vector", HEX, id, 8, 24))
KTRACE_EVENT(SYSCALL_ENTER,    0x032, TINY, IRQ, syscall_enter, CPU(id), BITS("syscall", NUMBER, id, 8, 24))
KTRACE_EVENT(SYSCALL_EXIT,     0x033, TINY, IRQ, syscall_exit, CPU(id), BITS("syscall", NUMBER, id, 8, 24))
KTRACE_EVENT(PAGE_FAULT,       0x034, QUAD, IRQ, fault, CPU(d), WIDE("vaddr", HEX, a, b), WORD("flags", FAULT_FLAGS, c))
KTRACE_EVENT(PAGE_FAULT_EXIT,  0x035, QUAD, IRQ, fault_exit, CPU(d), WIDE("vaddr", HEX, a, b), WORD("flags", FAULT_FLAGS, c))
KTRACE_EVENT(ACCESS_FAULT,     0x036, QUAD, VM, fault, CPU(d), WIDE("vaddr", HEX, a, b), WORD("flags", FAULT_FLAGS, c))
KTRACE_EVENT(ACCESS_FAULT_EXIT, 0x037, QUAD, VM, fault_exit, CPU(d), WIDE("vaddr", HEX, a, b), WORD("flags", FAULT_FLAGS, c))

// c and d are the threads' addresses, unless the event's traits say otherwise.
KTRACE_EVENT(CONTEXT_SWITCH,   0x040, QUAD, SCHED, context_switch, CPU(b), BITS("state", STATE, b, 8, 8), BITS("out_priority", NUMBER, b, 16, 8),
             WORD("in_thread", NUMBER, a), BITS("in_priority", NUMBER, b, 24, 8), WORD("out_word", HEX, c), WORD("in_word", HEX, d))
KTRACE_EVENT(INHERIT_PRIORITY_START, 0x041, QUAD, SCHED, inherit_start, CPU(d), WORD("chain", NUMBER, a))
KTRACE_EVENT(INHERIT_PRIORITY, 0x042, QUAD, SCHED, inherit, CPU(d), WORD("chain", NUMBER, a), WORD("thread", NUMBER, b),
             BITS("old_effective_prio", SIGNED, c, 0, 8), BITS("new_effective_prio", SIGNED, c, 8, 8),
             BITS("old_inherited_prio", SIGNED, c, 16, 8), BITS("new_inherited_prio", SIGNED, c, 24, 8), BITS("flags", HEX, d, 8, 8))
KTRACE_EVENT(FUTEX_WAIT,       0x043, QUAD, SCHED, futex_wait, CPU(d), WIDE("futex", HEX, b, a), WORD("owner", NUMBER, c))
KTRACE_EVENT(FUTEX_WOKE,       0x044, QUAD, SCHED, futex_woke, CPU(d), WIDE("futex", HEX, b, a), WORD("status", STATUS, c))
KTRACE_EVENT(FUTEX_WAKE,       0x045, QUAD, SCHED, futex_wake, CPU(d), WIDE("futex", HEX, b, a), WORD("owner", NUMBER, c),
             BITS("count", NUMBER, d, 8, 8), BITS("requeue", NUMBER, d, 30, 1), BITS("active", NUMBER, d, 31, 1))
KTRACE_EVENT(FUTEX_REQUEUE,    0x046, QUAD, SCHED, futex_wake, CPU(d), WIDE("futex", HEX, b, a), WORD("owner", NUMBER, c),
             BITS("count", NUMBER, d, 8, 8), BITS("active", NUMBER, d, 31, 1))
KTRACE_EVENT(KERNEL_MUTEX_ACQUIRE, 0x047, QUAD, SCHED, mutex, CPU(d), WORD("mutex", HEX, a))
KTRACE_EVENT(KERNEL_MUTEX_RELEASE, 0x048, QUAD, SCHED, mutex, CPU(d), WORD("mutex", HEX, a), WORD("thread", NUMBER, b), WORD("waiters", NUMBER, c))
KTRACE_EVENT(KERNEL_MUTEX_BLOCK, 0x049, QUAD, SCHED, mutex, CPU(d), WORD("mutex", HEX, a), WORD("owner", NUMBER, b), WORD("waiters", NUMBER, c))

KTRACE_EVENT(OBJECT_DELETE,    0x100, QUAD, LIFECYCLE, object_delete, WORD("object", NUMBER, a))
KTRACE_EVENT(THREAD_CREATE,    0x110, QUAD, TASKS, new_thread, WORD("thread", NUMBER, a), WORD("process", NUMBER, b))
KTRACE_EVENT(THREAD_START,     0x111, QUAD, TASKS, fields, WORD("thread", NUMBER, a))
KTRACE_EVENT(THREAD_EXIT,      0x112, QUAD, TASKS, fields, NO_FIELDS)
KTRACE_EVENT(PROC_CREATE,      0x120, QUAD, TASKS, fields, WORD("process", NUMBER, a))
KTRACE_EVENT(PROC_START,       0x121, QUAD, TASKS, new_thread, WORD("thread", NUMBER, a), WORD("process", NUMBER, b))
KTRACE_EVENT(PROC_EXIT,        0x122, QUAD, TASKS, fields, WORD("process", NUMBER, a))

KTRACE_EVENT(CHANNEL_CREATE,   0x130, QUAD, IPC, channel_create, WORD("channel0", NUMBER, a), WORD("channel1", NUMBER, b), WORD("options", NUMBER, c))
KTRACE_EVENT(CHANNEL_WRITE,    0x131, QUAD, IPC, channel_message, WORD("channel", NUMBER, a), WORD("num_bytes", NUMBER, b), WORD("num_handles", NUMBER, c))
KTRACE_EVENT(CHANNEL_READ,     0x132, QUAD, IPC, channel_message, WORD("channel", NUMBER, a), WORD("num_bytes", NUMBER, b), WORD("num_handles", NUMBER, c))
KTRACE_EVENT(PORT_WAIT,        0x140, QUAD, IPC, port_wait, WORD("port", NUMBER, a))
KTRACE_EVENT(PORT_WAIT_DONE,   0x141, QUAD, IPC, port_wait_done, WORD("port", NUMBER, a), WORD("status", STATUS, b))
KTRACE_EVENT(PORT_CREATE,      0x142, QUAD, IPC, fields, WORD("port", NUMBER, a))
KTRACE_EVENT(PORT_QUEUE,       0x143, QUAD, IPC, fields, WORD("port", NUMBER, a), WORD("size", NUMBER, b))
KTRACE_EVENT(WAIT_ONE,         0x150, QUAD, IPC, wait_one, WORD("object", NUMBER, a), WORD("signals", SIGNALS, b), WIDE("deadline", SIGNED, d, c))
KTRACE_EVENT(WAIT_ONE_DONE,    0x151, QUAD, IPC, wait_one_done, WORD("object", NUMBER, a), WORD("observed", SIGNALS, b), WORD("status", STATUS, c))

KTRACE_EVENT(KWAIT_BLOCK,      0x160, QUAD, SCHED, queue_block, WIDE("queue", HEX, a, b))
KTRACE_EVENT(KWAIT_WAKE,       0x161, QUAD, SCHED, queue_wake, WIDE("queue", HEX, a, b), WORD("is_mutex", NUMBER, c))
KTRACE_EVENT(KWAIT_UNBLOCK,    0x162, QUAD, SCHED, queue_unblock, WIDE("queue", HEX, a, b), WORD("status", STATUS, c))

KTRACE_EVENT(VCPU_ENTER,       0x170, QUAD, TASKS, vcpu_enter, NO_FIELDS)
KTRACE_EVENT(VCPU_EXIT,        0x171, QUAD, TASKS, vcpu_exit, WORD("code", NUMBER, a), WIDE("exit_address", HEX, c, b))
KTRACE_EVENT(VCPU_BLOCK,       0x172, QUAD, TASKS, vcpu_block, WORD("code", NUMBER, a))
KTRACE_EVENT(VCPU_UNBLOCK,     0x173, QUAD, TASKS, vcpu_unblock, WORD("code", NUMBER, a))

KTRACE_EVENT(IPT_START,        0x200, QUAD, ARCH, fields, WORD("nominal_frequency", NUMBER, a), WIDE("kernel_cr3", HEX, d, c))
KTRACE_EVENT(IPT_CPU_INFO,     0x201, QUAD, ARCH, fields, WORD("processor_type", NUMBER, a), WORD("family", NUMBER, b), WORD("model", NUMBER, c), WORD("stepping", NUMBER, d))
KTRACE_EVENT(IPT_STOP,         0x202, QUAD, ARCH, fields, NO_FIELDS)
KTRACE_EVENT(IPT_PROCESS_CREATE, 0x203, QUAD, ARCH, fields, WIDE("process", NUMBER, b, a), WIDE("cr3", HEX, d, c))
KTRACE_EVENT(IPM_START,        0x204, QUAD, ARCH, fields, NO_FIELDS)
KTRACE_EVENT(IPM_STOP,         0x205, QUAD, ARCH, fields, NO_FIELDS)

// Named events: the tag holds a name id, and its flags give the kind. Words past the record's
// end mean nothing.
KTRACE_EVENT(PROBE,            NO_NUMBER, NAMED, PROBE, probe, WIDE("arg0", HEX, b, a), WIDE("arg1", HEX, d, c))
KTRACE_EVENT(DURATION_BEGIN,   NO_NUMBER, NAMED, PROBE, probe, WIDE("arg0", NUMBER, b, a), WIDE("arg1", NUMBER, d, c))
KTRACE_EVENT(DURATION_END,     NO_NUMBER, NAMED, PROBE, probe, WIDE("arg0", NUMBER, b, a), WIDE("arg1", NUMBER, d, c))
KTRACE_EVENT(COUNTER,          NO_NUMBER, NAMED, PROBE, counter, WIDE("counter", NUMBER, b, a), WIDE("value", SIGNED, d, c))
KTRACE_EVENT(FLOW_BEGIN,       NO_NUMBER, NAMED, PROBE, named_flow, WIDE("flow", NUMBER, b, a))
KTRACE_EVENT(FLOW_STEP,        NO_NUMBER, NAMED, PROBE, named_flow, WIDE("flow", NUMBER, b, a))
KTRACE_EVENT(FLOW_END,         NO_NUMBER, NAMED, PROBE, named_flow, WIDE("flow", NUMBER, b, a))

// FXT records inside ktrace ones. Their switches and thread and process names become the kinds above.
KTRACE_EVENT(WRAPPED_EVENT,    NO_NUMBER, OTHER, META, wrapped_event, NO_FIELDS)
KTRACE_EVENT(WRAPPED_DEFINITION, NO_NUMBER, OTHER, META, count_only, NO_FIELDS)

KTRACE_EVENT(UNKNOWN,          NO_NUMBER, OTHER, META, unknown, WORD("a", HEX, a), WORD("b", HEX, b), WORD("c", HEX, c), WORD("d", HEX, d))
// A whole record that cannot be used; a is an enum drop_reason.
KTRACE_EVENT(UNUSABLE,         NO_NUMBER, OTHER, META, unusable, NO_FIELDS)
// No record, but a place where records are missing; a is an enum ktrace_gap.
KTRACE_EVENT(GAP,              NO_NUMBER, OTHER, META, gap, NO_FIELDS)

// What the first records of a capture show of the kernel that wrote them. detect.c weighs it.
#ifndef KTRACE_GENERATIONS_GENERATION_HINTS_H
#define KTRACE_GENERATIONS_GENERATION_HINTS_H

#include "ktrace/generations/clock_offsets.h"

enum {
    MAX_HINTED_THREADS = 512,
    RECENT_DEATHS = 64
};

// A kernel thread, in switches that have no priorities.
struct kernel_thread_hint {
    uint32_t address;
    uint32_t preemptions;
    uint8_t cpu;
    bool has_run;
    bool is_named;
    bool is_named_idle;
    bool blocks_or_moves;
};

// Starts as all zeros.
struct generation_hints {
    enum ktrace_generation earliest; // by what only later kernels log; set from 2019 on
    uint64_t ticks_per_ms;
    uint32_t cpu_count;
    uint32_t lowest_koid; // 0 if none was seen

    uint32_t syscall_names;
    bool names_are_damaged; // so the lack of one shows nothing
    bool has_port_cancel;
    bool has_job_set_policy;
    bool has_vcpu_records;
    bool has_exit_names;
    bool waits_and_exits_share_names;

    uint32_t old_switches;
    uint32_t new_switches;
    uint32_t states_seen; // a bit for each raw state
    bool sleeps_in_state_4;
    bool runs_after_state_6;
    bool has_addresses;
    bool has_deadlines;

    uint32_t fault_flags_seen;
    bool has_faults;
    bool has_fault_exits;
    bool has_wait_queues;
    uint32_t number_after_process_create;

    bool shows_x86;
    bool shows_arm64;
    bool has_low_vectors;
    bool has_raw_wrapped_states;

    struct kernel_thread_hint threads[MAX_HINTED_THREADS];
    size_t thread_count;
    struct ktrace_handovers handovers;

    // For tests that span records.
    uint32_t nanosleep_plus_1;
    bool has_named_cpu[KTRACE_MAX_CPUS];
    bool is_in_nanosleep[KTRACE_MAX_CPUS];
    bool awaits_ipt_record;
    uint32_t dead_tids[RECENT_DEATHS];
    size_t deaths; // wrapped switches in state 5, or legacy ones in state 6
};

void generation_hints_gather(struct generation_hints *hints, const struct ktrace_framer *framer,
                             const struct head *head);

#endif

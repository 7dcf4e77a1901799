// What is known of the kernel that wrote a capture. The format changed many times under one
// version number, so detect.h works this out from the first records.
#ifndef KTRACE_RECORDS_KERNEL_H
#define KTRACE_RECORDS_KERNEL_H

#include "ktrace/records/events.h"

// Each generation starts with a change in how records are read. docs/formats.md lists them.
enum ktrace_generation {
    KTRACE_GEN_MAGENTA_V1,
    KTRACE_GEN_MAGENTA_V2, // lengths in tags
    KTRACE_GEN_2016_09,    // today's event numbers
    KTRACE_GEN_2017_03,    // a fault flag is added
    KTRACE_GEN_2017_04_03, // second numbering of thread states
    KTRACE_GEN_2017_04_13, // today's status codes; deadlines
    KTRACE_GEN_2017_10,    // today's fault flags
    KTRACE_GEN_2017_11,    // a vector is inserted; faults have an exit
    KTRACE_GEN_2018_03,    // VCPU events
    KTRACE_GEN_2018_05,    // priorities in switches
    KTRACE_GEN_2018_09,    // VCPU exits have their own names, and an address
    KTRACE_GEN_2019,       // today's thread states
    KTRACE_GEN_2020,       // groups SYSCALL and VM, counters
    KTRACE_GEN_2021,       // kernel threads have koids; deadlines in switches
    KTRACE_GEN_2022,       // wrapped FXT
    KTRACE_GENERATIONS,
};

enum ktrace_architecture {
    KTRACE_X86,
    KTRACE_ARM64,
};

// Zircon's koids start here; Magenta's were smaller.
enum {
    KTRACE_FIRST_KOID = 1024
};

struct ktrace_kernel {
    enum ktrace_generation generation;
    enum ktrace_architecture architecture;
    uint64_t ticks_per_second;   // 0 if the capture does not say
    uint32_t cpu_count;          // as far as the first records show
    uint32_t ipt_process_number; // the event number that IPT_PROCESS_CREATE has
    bool faults_have_exits;
    bool switches_have_deadlines;
    bool wrapped_states_are_raw;
    bool may_have_padding;
    bool has_small_koids;
    uint64_t clock_spread;                  // how far apart the CPUs' clocks are; nearly always 0
    int64_t clock_offsets[KTRACE_MAX_CPUS]; // how far each is ahead of most
    uint32_t idle_count;                    // for switches with no priorities
    uint32_t idle_addresses[KTRACE_MAX_CPUS];
};

// Times that disagree by up to 100 us are not held against each other, nor clocks.
static inline uint64_t ktrace_clock_slack(uint64_t ticks_per_second)
{
    return ticks_per_second / 10000 + 1;
}

const char *ktrace_generation_name(enum ktrace_generation generation);
const char *ktrace_architecture_name(enum ktrace_architecture architecture);

// What --generation asked for: a generation, an architecture, or both, as in "2019-arm64".
struct ktrace_choice {
    bool has_generation;
    bool has_architecture;
    enum ktrace_generation generation;
    enum ktrace_architecture architecture;
};

// Returns false, with a message that lists the names, if `text` is none of them. NULL chooses
// nothing.
bool ktrace_parse_choice(const char *text, struct ktrace_choice *choice, char *error,
                         size_t error_size);

#endif

// What the simulated threads do. Each mix of events follows that of a real 32 MiB capture.
#ifndef GENERATOR_WORKLOAD_H
#define GENERATOR_WORKLOAD_H

#include <stdint.h>

enum mix {
    MIX_USUAL,        // of 96,057 switches and 50,675 unblocks
    MIX_SWITCH_HEAVY, // of 152,287 and 81,500
    MIXES,
};

// The trace goes on until it has at least as many of each thing as is asked here.
struct plan {
    enum mix mix;
    uint64_t records;
    uint64_t cpus;
    uint64_t live_threads;
    uint64_t new_threads;     // made during the trace, each in place of one that has died
    uint64_t unread_messages; // written to one channel end whose peer never reads
};

// Returns the time of the last record.
uint64_t workload_run(const struct plan *plan);

#endif

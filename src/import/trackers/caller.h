// The call tracker's part of a thread, as one who calls and as one who serves.
#ifndef IMPORT_TRACKERS_CALLER_H
#define IMPORT_TRACKERS_CALLER_H

#include <stdbool.h>
#include <stdint.h>

// How the wait for the reply went.
enum call_wait {
    CALL_NEVER_BLOCKED,
    CALL_WOKEN,
    CALL_INTERRUPTED, // zx_channel_call_finish goes on with it
    CALL_UNEXPLAINED, // it failed, or the trace does not settle who ended it
};

// One zx_channel_call, as its own thread's records show it.
struct call_progress {
    uint64_t start;        // 0 if there is none
    uint64_t delivered_by; // the request was in its queue by then; 0 until that shows
    uint64_t step;         // of the message window: at the start or, if woken, at the unblock
    uint64_t woken_at;
    uint32_t woken_by;
    enum call_wait wait;
};

// Starts as all zeros. Wakes of kernel mutexes do not count here.
struct caller {
    struct call_progress call;
    uint64_t gaps_at_call;
    uint64_t last_wake; // that it made
    uint32_t woken_by;  // until it reads or waits again; else 0
    bool has_slept;     // since its last read
};

#endif

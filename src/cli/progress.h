// The line of --progress: bytes read, their rate and, where the size is known, a bar.
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

// One that is all zeros shows nothing.
struct progress {
    bool is_on;
    uint64_t total; // 0 if not known
    uint64_t done;
    double started_at;
    double shown_at;
};

void progress_start(struct progress *progress, uint64_t total);
void progress_add(struct progress *progress, uint64_t bytes);

// Ends the line, so that messages can follow.
void progress_end(struct progress *progress);

#endif

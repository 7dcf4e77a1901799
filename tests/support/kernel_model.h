// A small model of today's kernel: threads, CPUs and their buffers, and ffx's provider, steered by
// any bytes. It shares nothing with src/, and needs no test framework, so a fuzzer can link it.
#ifndef SUPPORT_KERNEL_MODEL_H
#define SUPPORT_KERNEL_MODEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MODEL_THREADS = 8,
    MODEL_DOUBTS = 16,
    MODEL_FIRST_TID = 2000,
};

struct model_doubt {
    uint64_t from, to;
    unsigned cpus; // a bit for each
};

struct model_trace {
    uint8_t *bytes; // for free()
    size_t size;
    uint64_t cpu_ticks[MODEL_THREADS]; // while this trace was on, whatever was lost
    bool is_of_provider;
    bool has_losses;
    bool has_evidence; // of a loss

    // The one case that docs/today.md names: records are lost, and nothing says when. A run whose
    // thread is on its CPU before and after may cross such a stretch.
    struct model_doubt doubts[MODEL_DOUBTS];
    size_t doubt_count;
};

struct model_trace model_run(const uint8_t *choices, size_t count);

#endif

// A small model of today's kernel: threads, CPUs and their rings, steered by any bytes. It shares
// nothing with src/, and needs no test framework, so a fuzzer can link it.
#ifndef SUPPORT_KERNEL_MODEL_H
#define SUPPORT_KERNEL_MODEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MODEL_THREADS = 8,
    MODEL_FIRST_TID = 2000,
};

struct model_trace {
    uint8_t *bytes; // for free()
    size_t size;
    uint64_t cpu_ticks[MODEL_THREADS]; // the truth, whatever was lost
    bool has_losses;
    // A start's header was refused, or a ring was full at a stream's last read, which can run
    // together with the one before.
    bool may_hide_loss;
};

struct model_trace model_run(const uint8_t *choices, size_t count);

#endif

// What must hold of any repair, for its fuzzer and its seeded test. Each function returns the first
// fault, in words that last until the next call, or NULL.
#ifndef SUPPORT_REPAIR_ORACLE_H
#define SUPPORT_REPAIR_ORACLE_H

#include "support/kernel_model.h"

// Whatever is taken for a kernel's buffer converts to a trace that passes --check, and that the
// fast paths have not changed.
const char *repair_fault_of_bytes(const uint8_t *bytes, size_t size);

// Besides, what the model wrote is not damaged, each loss that left evidence is told, and no thread
// gains time in any run but one that crosses a doubt.
const char *repair_fault_of_model(const struct model_trace *trace);

#endif

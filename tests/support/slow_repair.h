// Converts a kernel's buffer one record at a time, with no streak skimmed, and reads back what it
// writes.
#ifndef SUPPORT_SLOW_REPAIR_H
#define SUPPORT_SLOW_REPAIR_H

#include "ktrace2fxt.h"

void slow_repair(const uint8_t *bytes, size_t size, ktrace2fxt_write_fn *write, void *context);

#endif

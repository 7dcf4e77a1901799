// Runs the program's own --check on FXT. It needs no test framework, so a fuzzer can link it.
#ifndef SUPPORT_OWN_CHECK_H
#define SUPPORT_OWN_CHECK_H

#include <stddef.h>

// The first problem's message, which lasts until the next call; NULL if the file passes.
const char *own_check(const void *bytes, size_t size);

#endif

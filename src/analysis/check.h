// The verdict of --check, as text or JSON.
#ifndef ANALYSIS_CHECK_H
#define ANALYSIS_CHECK_H

#include "base/diagnostics.h"

struct check_result {
    const char *file; // or NULL
    const struct diagnostics *diagnostics;
    uint64_t records;
    bool is_ktrace;
    bool is_strict; // so a warning fails it too
};

void check_print(struct printer *out, bool as_json, struct check_result result);

#endif

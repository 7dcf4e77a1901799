// The verdict of --check, as text or JSON.
#ifndef ANALYSIS_CHECK_H
#define ANALYSIS_CHECK_H

#include "base/diagnostics.h"

void check_print(struct printer *out, bool as_json, const struct diagnostics *diagnostics,
                 bool is_ktrace, uint64_t records);

#endif

// The verdict of --check, as text or JSON.
#ifndef INSPECT_CHECK_H
#define INSPECT_CHECK_H

#include "inspect/findings.h"

// For ktrace input, which a conversion has judged.
void check_print_conversion(struct printer *out, bool as_json, const struct ktrace2fxt *converter);

// For FXT input.
void check_print_findings(struct printer *out, bool as_json, const struct findings *findings,
                          uint64_t records);

#endif

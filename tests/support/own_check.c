#include "support/own_check.h"

#include "inspect/inspect.h"

#include <stdio.h>
#include <stdlib.h>

static bool discard(void *context, const void *bytes, size_t size)
{
    (void)context;
    (void)bytes;
    (void)size;
    return true;
}

const char *own_check(const void *bytes, size_t size)
{
    static char problem[1024];
    problem[0] = '\0';
    struct inspector *inspector = inspector_new(INSPECT_CHECK, false, discard, NULL);
    if (inspector == NULL)
        abort();
    if (inspector_feed(inspector, bytes, size) != KTRACE2FXT_OK ||
        inspector_finish(inspector) != KTRACE2FXT_OK)
        snprintf(problem, sizeof problem, "%s", inspector_error(inspector));
    const struct ktrace2fxt_warning *warning = NULL;
    for (size_t i = 0; problem[0] == '\0' && (warning = inspector_warning(inspector, i)) != NULL;
         i++) {
        if (warning->is_damage)
            snprintf(problem, sizeof problem, "%s: %s", warning->code, warning->message);
    }
    inspector_free(inspector);
    return problem[0] != '\0' ? problem : NULL;
}

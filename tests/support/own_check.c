#include "support/own_check.h"

#include "base/diagnostics.h"
#include "pipeline/pipeline.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// What --check forgives in other people's files is still a fault in ours.
static bool is_untidy(const char *code)
{
    static const struct {
        const char *code;
        enum severity severity;
    } kinds[] = {
#define DIAGNOSTIC(name, code, severity) {code, SEVERITY_##severity},
#include "base/diagnostic_table.h"
#undef DIAGNOSTIC
    };
    for (size_t i = 0; i < DIAG_KINDS; i++) {
        if (kinds[i].severity == SEVERITY_UNTIDY && strcmp(kinds[i].code, code) == 0)
            return true;
    }
    return false;
}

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
    struct ktrace2fxt *inspector = ktrace2fxt_new(discard, NULL);
    pipeline_ask(inspector, (struct question){.kind = QUESTION_CHECK});
    if (inspector == NULL)
        abort();
    if (ktrace2fxt_feed(inspector, bytes, size) != KTRACE2FXT_OK ||
        ktrace2fxt_finish(inspector) != KTRACE2FXT_OK)
        snprintf(problem, sizeof problem, "%s", ktrace2fxt_error(inspector));
    const struct ktrace2fxt_warning *warning = NULL;
    for (size_t i = 0; problem[0] == '\0' && (warning = ktrace2fxt_warning(inspector, i)) != NULL;
         i++) {
        if (warning->is_damage || is_untidy(warning->code))
            snprintf(problem, sizeof problem, "%s: %s", warning->code, warning->message);
    }
    ktrace2fxt_free(inspector);
    return problem[0] != '\0' ? problem : NULL;
}

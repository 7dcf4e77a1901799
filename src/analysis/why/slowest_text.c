#include "analysis/why/wording.h"
#include "base/format.h"

#include <inttypes.h>

static void print_reason(struct printer *out, const struct why *why, const struct verdict *verdict,
                         const char *line_break)
{
    const struct share *share = &verdict->bottleneck;
    if (wording_headline_names_bottleneck(verdict))
        print(out, "it lost %s (%u%%) to %s;%s", format_time(share->duration_ns).text,
              wording_percent(share->duration_ns, verdict->operation.duration_ns),
              wording_bottleneck(share->bottleneck).text, line_break);
    wording_print_cause(out, why, verdict);
}

static void print_answer(struct printer *out, const struct why *why, const struct verdict *verdict)
{
    const struct operation *operation = &verdict->operation;
    const uint64_t count = why->operations.count;
    if (operation->kind == OPERATION_CPU_WAIT)
        print(out, "The slowest is");
    else if (count == 1)
        print(out, "The only operation is");
    else
        print(out, "The slowest of %s operations is", format_count(count).text);
    print(out, " %s on %s, at %s:\n", wording_operation(operation).text,
          wording_name(operation->thread).text, format_time(operation->duration_ns).text);
    print_reason(out, why, verdict, "\n");
    print(out, ".\n");
}

static void print_row(struct printer *out, const struct why *why, const struct verdict *verdict)
{
    const struct operation *operation = &verdict->operation;
    print(out, "\n%3" PRIu64 ". %9s  %s on %s", operation->rank + 1,
          format_time(operation->duration_ns).text, wording_operation(operation).text,
          wording_thread(operation->thread).text);
    print(out, " (%s)", operation->thread->process->name->text);
    if (wording_has_typical(operation))
        print(out, ", typically %s", format_time(operation->peers->median_ns).text);
    if ((operation->marks & OPERATION_PARTIAL) != 0)
        print(out, ", only partly in the trace");
    print(out, "\n%16s", "");
    if (!wording_headline_names_bottleneck(verdict) && verdict->own_reason != WAIT_OTHER &&
        verdict->cause.thread != operation->thread)
        print(out, "it waited for %s; ", wording_awaited(verdict->own_reason));
    print_reason(out, why, verdict, "\n                ");
    print(out, "\n%16s", "");
    wording_print_command(out, why, operation, NULL);
    print(out, "\n");
}

void why_print_slowest_text(struct printer *out, struct why *why)
{
    const struct verdict *verdict = sorter_next(why->verdicts);
    budget_print_text(out, &why->budget);
    if (verdict == NULL) {
        wording_print_nothing(out, why);
        return;
    }
    print_answer(out, why, verdict);
    for (; verdict != NULL; verdict = sorter_next(why->verdicts))
        print_row(out, why, verdict);
    print(out, "\nEach command shows that operation step by step.");
    if (why->operations.waits > 0)
        print(out, " Waits and unfinished ones (%s) are left out.",
              format_count(why->operations.waits).text);
    print(out, "\n");
    wording_print_missing_groups(out, why);
}

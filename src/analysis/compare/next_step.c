#include "analysis/compare/next_step.h"

#include "analysis/command.h"
#include "base/format.h"

#include <inttypes.h>

static void print_names(struct printer *out, const struct named_thread *thread)
{
    command_print_option(out, "process", thread->process->text);
    if (thread->scope != SCOPE_PROCESS)
        command_print_option(out, "thread", thread->name->text);
}

// The slowest slice, or the longest wait, step by step.
static void print_why(struct printer *out, const struct figure *figure)
{
    const struct example *example = &figure->example;
    const struct gauge *gauge = figure->gauge;
    print(out, "ktrace2fxt --why");
    if (figure->thread->is_one_thread)
        print_names(out, figure->thread);
    else
        print(out, " --thread %" PRIu64, example->tid);
    if (gauge->metric == METRIC_RUNNABLE) {
        print(out, " --at %s..%s", format_trace_time(example->start_ns).text,
              format_trace_time(example->start_ns + example->length_ns).text);
        return;
    }
    if (gauge->name->length > 0)
        command_print_option(out, "name", gauge->name->text);
    // At either end of the slice, its neighbour may be under way too.
    print(out, " --at %s", format_trace_time(example->start_ns + example->length_ns / 2).text);
}

// The calls, faults and CPU time of those threads alone.
static void print_stats(struct printer *out, const struct options *options,
                        const struct named_thread *thread)
{
    print(out, "ktrace2fxt --stats");
    if (thread->has_own_names)
        print_names(out, thread);
    else
        print(out, " --thread %" PRIu64, thread->tid);
    command_print_limits(out, options);
}

void next_step_suggest(struct comparison *comparison, const struct options *options)
{
    for (size_t i = 0; i < comparison->findings.count; i++) {
        struct figure_change *finding = comparison->findings.items[i];
        struct command_text command = {.heap = &comparison->heap};
        struct printer out = {.write = command_text_append, .context = &command};
        if (finding->figure->example.length_ns > 0)
            print_why(&out, finding->figure);
        else
            print_stats(&out, options, finding->figure->thread);
        command_print_input(&out, options, comparison_new_run(comparison)->file);
        printer_flush(&out);
        finding->why = command.text;
    }
}

#include "analysis/compare/next_step.h"

#include "analysis/command.h"
#include "base/format.h"

#include <inttypes.h>

static const char *word_command(struct comparison *comparison, const struct options *options,
                                const struct figure *figure)
{
    struct command_text command = {.heap = &comparison->heap};
    struct printer out = {.write = command_text_append, .context = &command};
    const struct named_thread *thread = figure->thread;
    const struct example *example = &figure->example;
    print(&out, "ktrace2fxt --why");
    if (thread->needs_ids) {
        print(&out, " --thread %" PRIu64, example->length_ns > 0 ? example->tid : thread->tid);
    } else {
        command_print_option(&out, "process", thread->process->text);
        command_print_option(&out, "thread", thread->name->text);
    }
    // At either end of the slice, its neighbour may be under way too.
    if (example->length_ns > 0)
        command_print_option(&out, "at",
                             format_trace_time(example->start_ns + example->length_ns / 2).text);
    command_print_input(&out, options, comparison_new_run(comparison)->file);
    printer_flush(&out);
    return command.text;
}

void next_step_suggest(struct comparison *comparison, const struct options *options)
{
    for (size_t i = 0; i < comparison->findings.count; i++) {
        struct figure_change *finding = comparison->findings.items[i];
        const enum metric metric = finding->figure->gauge->metric;
        if (metric_is_time(metric) && metric != METRIC_CPU)
            finding->why = word_command(comparison, options, finding->figure);
    }
}

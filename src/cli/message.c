#include "cli/message.h"

#include "cli/interrupt.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_LINE = 10000 // two paths of the greatest usual length, and a sentence
};

void message(const char *format, ...)
{
    char raw[MAX_LINE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);

    char safe[MAX_LINE];
    escape_controls(safe, sizeof safe, raw, strlen(raw));
    fprintf(stderr, PROGRAM_NAME ": %s\n", safe);
}

const char *message_reason(int error)
{
    return error != 0 ? strerror(error) : "no reason given";
}

void message_cannot(const char *name, const char *action, int error)
{
    interrupt_check(); // a call that a signal cut short is no news
    message("%s: cannot %s: %s", name, action, message_reason(error));
}

void message_out_of_memory(void)
{
    message("out of memory");
}

void message_warning(const char *input_name, const struct ktrace2fxt_warning *warning)
{
    if (warning->count > 1) {
        message("%s: warning: %s [%s, %s times]", input_name, warning->message, warning->code,
                format_count(warning->count).text);
    } else {
        message("%s: warning: %s [%s]", input_name, warning->message, warning->code);
    }
}

// Adds a phrase such as ", 8 dropped" to `text`, unless the figure is 0.
static void append_figure(char *text, size_t capacity, uint64_t figure, const char *label)
{
    const size_t used = strlen(text);
    if (figure > 0)
        snprintf(text + used, capacity - used, ", %s %s", format_count(figure).text, label);
}

void message_summary(const char *input_name, const char *output_name, bool is_unchanged,
                     const struct ktrace2fxt *converter)
{
    char facts[256] = "";
    const uint64_t cpus = ktrace2fxt_figure(converter, KTRACE2FXT_CPUS);
    const uint64_t ns = ktrace2fxt_figure(converter, KTRACE2FXT_DURATION_NS);
    const uint64_t records = ktrace2fxt_figure(converter, KTRACE2FXT_RECORDS_READ);
    if (ns > 0)
        snprintf(facts, sizeof facts, ", %s", format_precise_time(ns).text);
    append_figure(facts, sizeof facts, cpus, cpus == 1 ? "CPU" : "CPUs");
    append_figure(facts, sizeof facts, records, records == 1 ? "record" : "records");
    append_figure(facts, sizeof facts, ktrace2fxt_figure(converter, KTRACE2FXT_RECORDS_FILTERED),
                  "filtered");
    append_figure(facts, sizeof facts, ktrace2fxt_figure(converter, KTRACE2FXT_RECORDS_DROPPED),
                  "dropped");
    message("%s: generation %s%s; %s %s %s %s", input_name, ktrace2fxt_generation(converter), facts,
            is_unchanged ? "these" : "wrote",
            format_size(ktrace2fxt_figure(converter, KTRACE2FXT_OUTPUT_BYTES)).text,
            is_unchanged ? "are already in" : "to", output_name);
}

#include "analysis/compare/next_step.h"

#include "base/format.h"

#include <inttypes.h>
#include <stdio.h>

struct command {
    struct heap *heap;
    char *text;
    size_t length;
};

static void append_bytes(struct command *command, const char *bytes, size_t size)
{
    command->text = heap_resize(command->heap, command->text, command->length + size + 1, 1);
    memcpy(command->text + command->length, bytes, size);
    command->length += size;
    command->text[command->length] = '\0';
}

static void append(struct command *command, const char *text)
{
    append_bytes(command, text, strlen(text));
}

// A name from a trace must stay one word, whatever it holds.
static void append_quoted(struct command *command, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:@";
    if (word[strspn(word, plain)] == '\0') {
        append(command, word);
        return;
    }
    append(command, "'");
    for (size_t run = 0; word[run = strcspn(word, "'")] != '\0'; word += run + 1) {
        append_bytes(command, word, run);
        append(command, "'\\''");
    }
    append(command, word);
    append(command, "'");
}

static void append_option(struct command *command, const char *name, const char *value)
{
    append(command, " --");
    append(command, name);
    append(command, value[0] == '-' ? "=" : " ");
    append_quoted(command, value);
}

static void append_number(struct command *command, const char *name, uint64_t number)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRIu64, number);
    append_option(command, name, digits);
}

static const char *word_command(struct comparison *comparison, const struct options *options,
                                const struct figure *figure)
{
    struct command command = {.heap = &comparison->heap};
    const struct named_thread *thread = figure->thread;
    const struct example *example = &figure->example;
    append(&command, "ktrace2fxt --why");
    if (thread->needs_ids) {
        append_number(&command, "thread", example->length_ns > 0 ? example->tid : thread->tid);
    } else {
        append_option(&command, "process", thread->process->text);
        append_option(&command, "thread", thread->name->text);
    }
    // At either end of the slice, its neighbour may be under way too.
    if (example->length_ns > 0)
        append_option(&command, "at",
                      format_trace_time(example->start_ns + example->length_ns / 2).text);
    if (options->ticks_per_second != 0)
        append_number(&command, "ticks-per-second", options->ticks_per_second);
    if (options->generation != NULL)
        append_option(&command, "generation", options->generation);
    const char *file = comparison_new_run(comparison)->file;
    append(&command, file[0] == '-' && file[1] != '\0' ? " -- " : " ");
    append_quoted(&command, file);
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

#include "analysis/command.h"

#include "base/format.h"

#include <inttypes.h>

bool command_text_append(void *context, const void *bytes, size_t size)
{
    struct command_text *command = context;
    command->text = heap_resize(command->heap, command->text, command->length + size + 1, 1);
    memcpy(command->text + command->length, bytes, size);
    command->length += size;
    command->text[command->length] = '\0';
    return true;
}

void command_print_option(struct printer *out, const char *name, const char *value)
{
    print(out, " --%s%s", name, value[0] == '-' ? "=" : " ");
    print_shell_word(out, value);
}

static void print_each(struct printer *out, const char *name, const struct name_list *values)
{
    for (size_t i = 0; i < values->count; i++)
        command_print_option(out, name, values->words[i]);
}

void command_print_limits(struct printer *out, const struct options *options)
{
    const struct option_time *from = &options->from;
    const struct option_time *to = &options->to;
    // Without its "@", a time counts from the first event.
    if (from->is_given)
        print(out, " --from %s", format_trace_time(from->ns).text + !from->is_absolute);
    if (to->is_given)
        print(out, " --to %s", format_trace_time(to->ns).text + !to->is_absolute);
    print_each(out, "exclude", &options->excluded);
}

const char *command_choices(struct heap *heap, const struct options *options)
{
    struct command_text choices = {.heap = heap};
    struct printer out = {.write = command_text_append, .context = &choices};
    print_each(&out, "process", &options->processes);
    print_each(&out, "thread", &options->threads);
    print_each(&out, "name", &options->names);
    print_each(&out, "groups", &options->groups);
    command_print_limits(&out, options);
    printer_flush(&out);
    return choices.text != NULL ? choices.text : "";
}

void command_print_input(struct printer *out, const struct options *options, const char *file)
{
    print_each(out, "groups", &options->groups);
    print_each(out, "merge", &options->merged);
    if (options->generation != NULL)
        command_print_option(out, "generation", options->generation);
    if (options->ticks_per_second != 0)
        print(out, " --ticks-per-second %" PRIu64, options->ticks_per_second);
    print_shell_path(out, file != NULL ? file : "-");
}

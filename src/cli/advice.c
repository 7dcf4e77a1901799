#include "cli/advice.h"

#include "cli/message.h"
#include "cli/path.h"
#include "pipeline/sniff.h"

#include <stdio.h>
#include <string.h>

static bool append(void *context, const void *bytes, size_t size)
{
    struct fitted_advice *advice = context;
    const size_t used = strlen(advice->text);
    if (size >= sizeof advice->text - used)
        return false;
    memcpy(advice->text + used, bytes, size);
    advice->text[used + size] = '\0';
    return true;
}

static void print_path(struct printer *out, const char *path)
{
    print(out, " %s", path[0] == '-' ? "./" : "");
    print_shell_word(out, path);
}

struct fitted_advice advice_fit(const struct args *args, const char *path, const char *error)
{
    struct fitted_advice plain;
    snprintf(plain.text, sizeof plain.text, "%s", error);
    const char *end = strstr(error, SNIFF_PIPE_ADVICE);
    if (end == NULL)
        return plain;
    const char *tool = strrchr(error, ':') + strlen(": ");
    const int tool_length = (int)(end - tool);
    const bool is_piped = path_is_standard_stream(path);
    const bool can_pipe = is_piped || args_count_standard_inputs(args) == 0;

    struct fitted_advice advice = {""};
    struct printer out = {.write = append, .context = &advice};
    print_bytes(&out, error, (size_t)((can_pipe ? end : tool) - error));
    if (can_pipe && !is_piped)
        print_path(&out, path);
    print(&out, "%s" PROGRAM_NAME, can_pipe ? " | " : "");
    for (char *const *word = args->words; *word != NULL; word++) {
        const char *equals = strchr(*word, '=');
        print(&out, " ");
        if (path != *word && (equals == NULL || path != equals + 1)) {
            print_shell_word(&out, *word);
            continue;
        }
        print_bytes(&out, *word, (size_t)(path - *word));
        if (can_pipe) {
            print(&out, PATH_STANDARD_STREAM);
        } else {
            print(&out, "<(%.*s", tool_length, tool);
            print_path(&out, path);
            print(&out, ")");
        }
    }
    if (args->derived_output_path != NULL && path == args->input_path)
        print_path(&out, args->derived_output_path);
    return printer_flush(&out) ? advice : plain;
}

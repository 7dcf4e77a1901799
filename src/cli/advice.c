#include "cli/advice.h"

#include "base/bytes.h"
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

// Only the name can tell of an input that has not been read: opening a FIFO might never end.
static const char *guess_unpacker(const char *path)
{
    static const struct {
        const char *suffix;
        const char *command;
    } unpackers[] = {
        {".gz", "gzip -dc"},  {".Z", "gzip -dc"},    {".zst", "zstd -dc"}, {".xz", "xz -dc"},
        {".lzma", "xz -dc"},  {".bz2", "bzip2 -dc"}, {".lz4", "lz4 -dc"},  {".lz", "lzip -dc"},
        {".lzo", "lzop -dc"}, {".b64", "base64 -d"},
    };
    const char *suffix = strrchr(path, '.');
    for (size_t i = 0; suffix != NULL && i < COUNT_OF(unpackers); i++) {
        if (strcmp(suffix, unpackers[i].suffix) == 0)
            return unpackers[i].command;
    }
    return NULL;
}

// The inputs are numbered in the order in which they are read. NULL is past the last.
static const char *nth_input(const struct args *args, size_t n)
{
    if (args->mode == MODE_COMPARE)
        return n < args->operand_count ? args->operands[n] : NULL;
    if (n == 0)
        return args->input_path;
    return n <= args->merged_count ? args->merged_paths[n - 1] : NULL;
}

static bool word_names(const char *word, const char *path)
{
    const char *equals = strchr(word, '=');
    return path == word || (equals != NULL && path == equals + 1);
}

// The input that `word` names, if it is read after the one at `path` and looks packed too.
static const char *later_packed_input(const struct args *args, const char *path, const char *word)
{
    bool is_later = false;
    const char *input = NULL;
    for (size_t n = 0; (input = nth_input(args, n)) != NULL; n++) {
        if (is_later && word_names(word, input) && guess_unpacker(input) != NULL)
            return input;
        is_later |= input == path;
    }
    return NULL;
}

static void print_substitution(struct printer *out, const char *unpacker, size_t length,
                               const char *path)
{
    print(out, "<(%.*s", (int)length, unpacker);
    print_shell_path(out, path);
    print(out, ")");
}

// Returns false if the command does not fit.
static bool write_command(struct fitted_advice *advice, const struct args *args, const char *path,
                          const char *error, const char *end)
{
    const char *tool = strrchr(error, ':') + strlen(": ");
    const bool is_piped = path_is_standard_stream(path);
    const bool can_pipe = is_piped || args_count_standard_inputs(args) == 0;

    struct printer out = {.write = append, .context = advice};
    print_bytes(&out, error, (size_t)((can_pipe ? end : tool) - error));
    if (can_pipe && !is_piped)
        print_shell_path(&out, path);
    print(&out, "%s" PROGRAM_NAME, can_pipe ? " | " : "");
    for (char *const *word = args->words; *word != NULL; word++) {
        const bool is_this_input = word_names(*word, path);
        const char *packed = is_this_input ? path : later_packed_input(args, path, *word);
        print(&out, " ");
        if (!is_this_input && packed == NULL) {
            print_shell_word(&out, *word);
            continue;
        }
        print_bytes(&out, *word, (size_t)(packed - *word));
        const char *unpacker = packed != path ? guess_unpacker(packed) : NULL;
        if (unpacker != NULL)
            print_substitution(&out, unpacker, strlen(unpacker), packed);
        else if (can_pipe)
            print(&out, PATH_STANDARD_STREAM);
        else
            print_substitution(&out, tool, (size_t)(end - tool), path);
    }
    if (args->derived_output_path != NULL && path == args->input_path)
        print_shell_path(&out, args->derived_output_path);
    return printer_flush(&out);
}

void advice_fit(struct fitted_advice *advice, const struct args *args, const char *path,
                const char *error)
{
    const char *end = strstr(error, SNIFF_PIPE_ADVICE);
    advice->text[0] = '\0';
    if (end == NULL || !write_command(advice, args, path, error, end))
        snprintf(advice->text, sizeof advice->text, "%s", error);
}

#include "cli/output.h"

#include "cli/file.h"
#include "cli/message.h"
#include "cli/path.h"

#include "pipeline/sniff.h"

#include <stdlib.h>
#include <string.h>

#define SAME_FILE "it, as the trace goes to this file too"

static bool refuse(const struct output *output, const char *what)
{
    message("%s: will not overwrite %s; give the %s another name", output->name, what,
            output->is_trace ? "output" : "report");
    return false;
}

static bool cannot(const struct output *output, const char *action)
{
    message_cannot(output->name, action, errno);
    return false;
}

static bool holds_nothing_precious(const struct output *output)
{
    static uint8_t head[HEAD_CAPACITY];
    FILE *file = fopen(output->path, "rb");
    const size_t size = file != NULL ? fread(head, 1, sizeof head, file) : 0;
    const bool is_read = file != NULL && ferror(file) == 0;
    if (file != NULL)
        fclose(file);
    if (!is_read)
        return cannot(output, "check that it holds no capture");
    const char *what = sniff_irreplaceable(head, size);
    if (what == NULL && !output->is_trace && memchr(head, '\0', size) != NULL)
        what = "a trace or other binary data";
    if (what != NULL)
        message("%s: will not overwrite %s without --force; %s", output->name, what,
                output->is_trace ? "the input comes first, then the output"
                                 : "give the report another name");
    return what == NULL;
}

static bool open_temporary(struct output *output)
{
    char *path = path_temporary(output->path, "tmp");
    output->file = path != NULL ? fopen(path, "wbx") : NULL;
    if (output->file != NULL) {
        output->temporary_path = path;
        return true;
    }
    if (errno == EEXIST)
        refuse(output, SAME_FILE);
    else
        cannot(output, errno == ENOENT ? "write" : "create a temporary file in its folder");
    free(path);
    return false;
}

static bool open_path(struct output *output, const struct args *args, const struct input *inputs)
{
    const bool is_special = path_is_special(output->path);
    for (size_t i = 0; i <= args->merged_count && !is_special; i++) {
        if (strcmp(output->path, inputs[i].path) == 0)
            return refuse(output, "the input");
    }
    if (!is_special && file_is_missing(output->path))
        return open_temporary(output);

    // Appending is the one way to open a file for writing that does it no harm.
    output->file = fopen(output->path, "ab");
    if (output->file == NULL)
        return cannot(output, "write");
    setvbuf(output->file, NULL, _IONBF, 0);
    if (fseek(output->file, 0, SEEK_END) != 0)
        return true;
    if (ftell(output->file) == 0) {
        output->was_empty = !is_special;
        return true;
    }
    if (!args->is_forced && !holds_nothing_precious(output))
        return false;
    // Otherwise the input can only be finished FXT, which a copy of itself does not harm.
    for (size_t i = 0; i <= args->merged_count && (args->is_forced || args->has_filter); i++) {
        if (file_is_same(inputs[i].file, inputs[i].path, output->path))
            return refuse(output, "the input");
    }
    if (is_special)
        return true;
    fclose(output->file);
    return open_temporary(output);
}

static void note_failure(struct output *output)
{
    if (!output->failed)
        output->error = errno;
    output->failed = true;
}

static void store_piece(void *context)
{
    struct output *output = context;
    errno = 0;
    if (fwrite(output->piece, 1, output->piece_size, output->file) != output->piece_size)
        note_failure(output);
}

bool output_open(struct output *output, const char *path, bool is_trace, const struct args *args,
                 const struct input *inputs)
{
    const bool is_standard = path_is_standard_output(path);
    *output = (struct output){
        .path = path,
        .name = is_standard ? "standard output" : path,
        .file = is_standard ? stdout : NULL,
        .is_trace = is_trace,
        .writer = {.task = store_piece, .context = output},
    };
    if (!is_standard && !open_path(output, args, inputs))
        return false;
    if (is_standard || output->temporary_path != NULL)
        setvbuf(output->file, NULL, _IONBF, 0);
    if (is_trace)
        worker_start(&output->writer);
    return true;
}

bool output_write(void *context, const void *bytes, size_t size)
{
    struct output *output = context;
    worker_wait(&output->writer);
    if (output->failed)
        return false;
    output->piece = bytes;
    output->piece_size = size;
    output->size += size;
    worker_run(&output->writer);
    if (!output->is_trace)
        worker_wait(&output->writer);
    return true;
}

bool output_close(struct output *output)
{
    worker_stop(&output->writer);
    if (output->file != NULL && fclose(output->file) != 0)
        note_failure(output);
    output->file = NULL;
    return !output->failed;
}

// Two writers in place show in the size. A new name shows when its temporary file is made.
static bool is_shared(const struct output *output, const struct output *other)
{
    const bool are_replaced = output->temporary_path != NULL && other->temporary_path != NULL;
    FILE *file = output->was_empty || are_replaced ? fopen(output->path, "rb") : NULL;
    if (file == NULL)
        return false;
    const bool shared = are_replaced ? file_is_same(file, output->path, other->path)
                                     : file_size(file) > (int64_t)output->size;
    fclose(file);
    return shared;
}

bool output_is_apart(const struct output *report, const struct output *trace)
{
    return !(is_shared(report, trace) || is_shared(trace, report)) || refuse(report, SAME_FILE);
}

bool output_spares_input(const struct output *output, const struct input *input,
                         uint64_t input_bytes)
{
    return output->temporary_path == NULL || output->size >= input_bytes ||
           file_is_missing(output->path) || !file_is_same(input->file, input->path, output->path) ||
           refuse(output, "the input");
}

bool output_commit(struct output *output)
{
    if (output->temporary_path != NULL && rename(output->temporary_path, output->path) != 0)
        return cannot(output, "put the result in place");
    free(output->temporary_path);
    output->temporary_path = NULL;
    output->was_empty = false;
    return true;
}

void output_undo(struct output *output)
{
    if (output->temporary_path != NULL)
        remove(output->temporary_path);
    free(output->temporary_path);
    output->temporary_path = NULL;
    if (output->was_empty) {
        worker_wait(&output->writer);
        FILE *emptied = fopen(output->path, "wb");
        if (emptied != NULL)
            fclose(emptied);
    }
}

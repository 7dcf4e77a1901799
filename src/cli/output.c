#include "cli/output.h"

#include "cli/file.h"
#include "cli/interrupt.h"
#include "cli/message.h"
#include "cli/path.h"

#include <stdlib.h>
#include <string.h>

static bool refuse(struct output *output, enum guard_verdict verdict)
{
    output->refusal = verdict;
    output->failed = true;
    return false;
}

void output_explain_failure(const struct output *output)
{
    const char *name = output->name;
    const char *result = output->is_trace ? "output" : "report";
    switch (output->refusal) {
    case GUARD_UNREADABLE:
        message("%s: will not overwrite a file that cannot be compared with the input (%s); remove "
                "it, or give the %s another name",
                name, message_reason(output->guard.error), result);
        break;
    case GUARD_IS_INPUT:
        message("%s: will not overwrite the input; give the %s another name, or remove this file "
                "first if it is only a copy",
                name, result);
        break;
    case GUARD_NEEDS_FORCE:
        message("%s: will not overwrite %s without --force; %s", name, output->guard.needs_force,
                output->is_trace ? "the input comes first, then the output"
                                 : "give the report another name");
        break;
    case GUARD_IS_BEING_WRITTEN:
        message("%s: will not overwrite it, as another output or another program writes to this "
                "file too; give the %s another name",
                name, result);
        break;
    default:
        message_cannot(name, "write", output->error);
        break;
    }
}

static bool refuse_aloud(struct output *output, enum guard_verdict verdict)
{
    refuse(output, verdict);
    output_explain_failure(output);
    return false;
}

static bool cannot(const struct output *output, const char *action)
{
    message_cannot(output->name, action, errno);
    return false;
}

// ---- Opening ----

static bool open_temporary(struct output *output)
{
    char *path = path_temporary(output->path);
    if (path == NULL)
        return cannot(output, "write");
    output->file = fopen(path, "wbx");
    if (output->file != NULL) {
        output->temporary_path = path;
        return true;
    }
    if (errno == EEXIST)
        refuse_aloud(output, GUARD_IS_BEING_WRITTEN);
    else
        cannot(output, errno == ENOENT ? "write" : "create a temporary file in its folder");
    free(path);
    return false;
}

// Writing in place cannot wait for the inputs' ends, so their starts must tell.
static bool may_append(struct output *output, struct input *inputs, size_t input_count)
{
    for (size_t i = 0; i < input_count; i++) {
        const struct chunk *first = input_peek(&inputs[i]);
        guard_see_input(&output->guard, first->bytes, first->size);
        guard_end_input(&output->guard, inputs[i].is_pipe);
    }
    if (guard_objection(&output->guard) != GUARD_MAY_REPLACE)
        return refuse_aloud(output, guard_objection(&output->guard));
    guard_close(&output->guard);
    return true;
}

static bool open_path(struct output *output, const struct args *args, struct input *inputs)
{
    const struct guard_rules rules = {args->merged_count + 1, args->is_forced, output->is_trace,
                                      !args->changes_fxt};
    const bool is_special = path_is_special(output->path);
    bool names_input = false;
    for (size_t i = 0; i < rules.input_count && !is_special; i++)
        names_input |= strcmp(output->path, inputs[i].path) == 0;
    output->was_missing = !is_special && file_is_missing(output->path);
    if (output->was_missing)
        return open_temporary(output);

    // Appending is the one way to open a file for writing that does it no harm.
    output->file = fopen(output->path, "ab");
    if (output->file == NULL)
        return cannot(output, "write");
    const bool can_seek = file_can_seek(output->file);
    if (!can_seek || file_size(output->file) == 0) {
        output->was_empty = can_seek && !is_special;
        return !names_input || refuse_aloud(output, GUARD_IS_INPUT);
    }
    if (!is_special) {
        fclose(output->file);
        output->file = NULL;
    }
    guard_open(&output->guard, output->path, rules);
    if (is_special)
        return may_append(output, inputs, rules.input_count);
    output->guard.is_input = names_input;
    const enum guard_verdict objection = guard_objection(&output->guard);
    if (objection != GUARD_MAY_REPLACE && !guard_may_equal_result(&output->guard))
        return refuse_aloud(output, objection);
    // What a pipe brought may yet go beside the file.
    return (objection != GUARD_MAY_REPLACE && !inputs[0].is_pipe) || open_temporary(output);
}

// ---- Writing ----

static void note_failure(struct output *output)
{
    if (!output->failed)
        output->error = errno;
    output->failed = true;
}

// A signal may cut the write short. Whoever waits for it decides whether it goes on.
static void store_piece(void *context)
{
    struct output *output = context;
    // fwrite() goes on after a part is written, and without a second thread nobody would see the
    // signal. A pipe takes a write of this size whole or not at all.
    const size_t pipe_bytes = 4096;
    const bool may_block = !output->writer.has_thread && output->temporary_path == NULL;
    for (bool goes_on = true; goes_on && output->piece_size > 0;) {
        const size_t wanted =
            may_block && output->piece_size > pipe_bytes ? pipe_bytes : output->piece_size;
        errno = 0;
        const size_t stored = fwrite(output->piece, 1, wanted, output->file);
        output->piece += stored;
        output->piece_size -= stored;
        goes_on = stored == wanted;
    }
    if (output->piece_size > 0 && errno != EINTR)
        note_failure(output);
}

static bool await_piece(struct output *output)
{
    worker_wait(&output->writer);
    while (output->piece_size > 0 && !output->failed) {
        worker_run(&output->writer);
        worker_wait(&output->writer);
    }
    return !output->failed;
}

bool output_open(struct output *output, const char *path, bool is_trace, const struct args *args,
                 struct input *inputs)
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
    if (output->file == NULL)
        return true;
    setvbuf(output->file, NULL, _IONBF, 0);
    if (is_trace)
        worker_start(&output->writer);
    return true;
}

bool output_write(void *context, const void *bytes, size_t size)
{
    struct output *output = context;
    if (!await_piece(output))
        return false;
    if (output->was_empty && output->size == 0 && file_size(output->file) > 0)
        return refuse(output, GUARD_IS_BEING_WRITTEN);
    guard_see_result(&output->guard, bytes, size);
    output->size += size;
    const enum guard_verdict objection = guard_objection(&output->guard);
    if (objection != GUARD_MAY_REPLACE && !guard_may_equal_result(&output->guard) &&
        !interrupt_has_ended_input())
        return refuse(output, objection);
    if (output->file == NULL)
        return true;
    output->piece = bytes;
    output->piece_size = size;
    worker_run(&output->writer);
    return output->is_trace || await_piece(output);
}

bool output_flush(struct output *output)
{
    await_piece(output);
    worker_stop(&output->writer);
    return !output->failed;
}

// ---- Ending ----

static void close_file(struct output *output)
{
    if (output->file != NULL && fclose(output->file) != 0)
        note_failure(output);
    output->file = NULL;
}

// A file that came while the inputs were read, as from tee, was not compared with them.
static enum guard_verdict judge_newcomer(struct output *output)
{
    guard_open(&output->guard, output->path, (struct guard_rules){.is_forced = true});
    if (output->guard.size == 0)
        return guard_objection(&output->guard);
    output->guard.is_input = true;
    FILE *result = fopen(output->temporary_path, "rb");
    if (result == NULL)
        return GUARD_IS_BEING_WRITTEN;
    uint8_t bytes[BUFSIZ];
    for (size_t size = 0; (size = fread(bytes, 1, sizeof bytes, result)) > 0;)
        guard_see_result(&output->guard, bytes, size);
    fclose(result);
    return guard_verdict(&output->guard) == GUARD_EQUALS_RESULT ? GUARD_EQUALS_RESULT
                                                                : GUARD_IS_BEING_WRITTEN;
}

// An earlier partial result may be all that there is of a recording, so none is replaced.
static bool reserve_partial_path(struct output *output)
{
    for (unsigned number = 1;; number++) {
        char *path = path_partial(output->path, number);
        FILE *reserved = path != NULL ? fopen(path, "wbx") : NULL;
        if (reserved != NULL) {
            fclose(reserved);
            output->partial_path = path;
            return true;
        }
        const int error = errno;
        free(path);
        if (error != EEXIST) {
            message_cannot(output->name, "create a file beside it", error);
            return false;
        }
    }
}

bool output_close(struct output *output, uint64_t total_size)
{
    const int64_t size = output->was_empty ? file_size(output->file) : 0;
    if (size > (int64_t)output->size)
        refuse(output, GUARD_IS_BEING_WRITTEN);
    output->was_empty &= size <= (int64_t)total_size; // else emptying it would harm another's data
    close_file(output);
    if (output->failed)
        return refuse_aloud(output, output->refusal);
    if (interrupt_has_ended_input() && output->temporary_path != NULL)
        return reserve_partial_path(output);
    const enum guard_verdict verdict = output->was_missing && !file_is_missing(output->path)
                                           ? judge_newcomer(output)
                                           : guard_verdict(&output->guard);
    output->is_unchanged = verdict == GUARD_EQUALS_RESULT;
    return output->is_unchanged || verdict == GUARD_MAY_REPLACE || refuse_aloud(output, verdict);
}

bool output_commit(struct output *output)
{
    guard_close(&output->guard);
    output->was_empty = false;
    if (output->temporary_path == NULL || output->is_unchanged)
        return true;
    const bool is_partial = output->partial_path != NULL;
    if (rename(output->temporary_path, is_partial ? output->partial_path : output->path) != 0)
        return cannot(output, "put the result in place");
    free(output->temporary_path);
    output->temporary_path = NULL;
    if (is_partial) {
        message("%s: left as it was, since the input was interrupted; what had come is in %s",
                output->name, output->partial_path);
        output->name = output->partial_path;
    }
    return true;
}

void output_undo(struct output *output)
{
    if (output->temporary_path != NULL) {
        remove(output->temporary_path);
        if (output->partial_path != NULL)
            remove(output->partial_path);
    }
    free(output->temporary_path);
    output->temporary_path = NULL;
    if (output->was_empty && output->size > 0) {
        worker_wait(&output->writer);
        close_file(output); // which frees a descriptor for the next line
        FILE *emptied = fopen(output->path, "wb");
        if (emptied != NULL)
            fclose(emptied);
    }
}

void output_free(struct output *output)
{
    worker_stop(&output->writer);
    output_undo(output);
    close_file(output);
    guard_close(&output->guard);
    free(output->partial_path);
    *output = (struct output){.path = NULL};
}

#include "cli/input.h"

#include "cli/file.h"
#include "cli/interrupt.h"
#include "cli/message.h"
#include "cli/path.h"

#include <stdlib.h>

enum {
    // On some processors the system copies far faster into a buffer that starts on a page.
    PAGE_BYTES = 4096,
    CHUNK_CAPACITY = 256 * 1024,
    PIPE_CHUNK = 64 * 1024, // what a pipe holds, so that its writer can stay a chunk ahead
};

static bool has_failed(const struct input *input, int error)
{
    return ferror(input->file) != 0 && !(input->is_pipe && error == EINTR);
}

static void read_ahead(void *context)
{
    struct input *input = context;
    struct chunk *chunk = &input->ahead;
    const size_t wanted = input->is_pipe ? PIPE_CHUNK : CHUNK_CAPACITY;
    if (input->is_pipe && interrupt_has_ended_input()) {
        *chunk = (struct chunk){.bytes = chunk->bytes, .is_last = true};
        return;
    }
    errno = 0;
    chunk->size = fread(chunk->bytes, 1, wanted, input->file);
    chunk->error = errno;
    chunk->failed = has_failed(input, chunk->error);
    chunk->is_last = chunk->size < wanted;
}

static void note_failure(struct input *input, const char *action, int error)
{
    interrupt_check(); // a call that a signal cut short is no news
    if (error == EISDIR)
        snprintf(input->failure, sizeof input->failure,
                 "this is a directory; name one capture in it");
    else
        snprintf(input->failure, sizeof input->failure, "cannot %s: %s", action,
                 message_reason(error));
}

bool input_open(struct input *input, const char *path)
{
    const bool is_standard = path_is_standard_stream(path);
    input->path = path;
    input->name = is_standard ? "standard input" : path;
    input->file = is_standard ? stdin : fopen(path, "rb");
    if (input->file == NULL) {
        note_failure(input, "open", errno);
        input_explain_failure(input);
        return false;
    }
    if (!input->is_live)
        setvbuf(input->file, NULL, _IONBF, 0);
    input->current.bytes = aligned_alloc(PAGE_BYTES, CHUNK_CAPACITY);
    input->ahead.bytes = aligned_alloc(PAGE_BYTES, CHUNK_CAPACITY);
    if (input->current.bytes == NULL || input->ahead.bytes == NULL) {
        note_failure(input, "read", errno);
        message_out_of_memory();
        return false;
    }
    input->reader = (struct worker){.task = read_ahead, .context = input};
    input->is_pipe = !file_can_seek(input->file);
    if (!input->is_pipe)
        worker_start(&input->reader);
    return true;
}

uint64_t input_size(struct input *input)
{
    const long start = ftell(input->file);
    const long end = start < 0 ? start : file_size(input->file);
    fseek(input->file, start, SEEK_SET);
    return end > start ? (uint64_t)(end - start) : 0;
}

bool input_check_not_empty(struct input *input)
{
    if (path_is_special(input->path) || ftell(input->file) != 0)
        return true;
    const bool is_empty = getc(input->file) == EOF && ferror(input->file) == 0;
    rewind(input->file);
    if (!is_empty)
        return true;
    snprintf(input->failure, sizeof input->failure, "the input is empty");
    input_explain_failure(input);
    return false;
}

const struct chunk *input_peek(struct input *input)
{
    if (!input->is_reading_ahead)
        worker_run(&input->reader);
    input->is_reading_ahead = true;
    worker_wait(&input->reader);
    return &input->ahead;
}

const struct chunk *input_read(struct input *input)
{
    input_peek(input);
    const struct chunk used = input->current;
    input->current = input->ahead;
    input->ahead = used;
    if (input->current.failed)
        note_failure(input, "read", input->current.error);
    input->is_reading_ahead = !input->current.is_last && !input->is_pipe;
    if (input->is_reading_ahead)
        worker_run(&input->reader);
    return &input->current;
}

void input_note_end(struct input *input, int error)
{
    input->current.is_last = true;
    input->current.failed = has_failed(input, error);
    if (input->current.failed)
        note_failure(input, "read", error);
}

void input_explain_failure(const struct input *input)
{
    message("%s: %s", input->name, input->failure);
}

void input_close(struct input *input)
{
    worker_stop(&input->reader);
    free(input->current.bytes);
    free(input->ahead.bytes);
    if (input->file != NULL && input->file != stdin)
        fclose(input->file);
}

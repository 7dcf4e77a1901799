#include "cli/input.h"

#include "cli/file.h"
#include "cli/message.h"
#include "cli/path.h"

#include <stdlib.h>

enum {
    // On some processors the system copies far faster into a buffer that starts on a page.
    PAGE_BYTES = 4096,
    CHUNK_CAPACITY = 256 * 1024,
};

static void read_ahead(void *context)
{
    struct input *input = context;
    struct chunk *chunk = &input->ahead;
    errno = 0;
    chunk->size = fread(chunk->bytes, 1, CHUNK_CAPACITY, input->file);
    chunk->error = errno;
    chunk->failed = ferror(input->file) != 0;
    chunk->is_last = chunk->size < CHUNK_CAPACITY;
}

bool input_open(struct input *input, const char *path)
{
    const bool is_standard = path_is_standard_stream(path);
    input->path = path;
    input->name = is_standard ? "standard input" : path;
    input->file = is_standard ? stdin : fopen(path, "rb");
    if (input->file == NULL) {
        message_cannot(path, "open", errno);
        return false;
    }
    setvbuf(input->file, NULL, _IONBF, 0);
    input->current.bytes = aligned_alloc(PAGE_BYTES, CHUNK_CAPACITY);
    input->ahead.bytes = aligned_alloc(PAGE_BYTES, CHUNK_CAPACITY);
    if (input->current.bytes == NULL || input->ahead.bytes == NULL) {
        message_out_of_memory();
        return false;
    }
    input->reader = (struct worker){.task = read_ahead, .context = input};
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

const struct chunk *input_read(struct input *input)
{
    if (!input->is_reading_ahead)
        worker_run(&input->reader);
    worker_wait(&input->reader);
    const struct chunk used = input->current;
    input->current = input->ahead;
    input->ahead = used;
    input->is_reading_ahead = !input->current.is_last;
    if (input->is_reading_ahead)
        worker_run(&input->reader);
    return &input->current;
}

void input_explain_failure(const struct input *input)
{
    if (input->current.error == EISDIR)
        message("%s: this is a directory; name one capture in it", input->name);
    else
        message_cannot(input->name, "read", input->current.error);
}

bool input_close(struct input *input)
{
    if (input->is_reading_ahead)
        return false;
    worker_stop(&input->reader);
    free(input->current.bytes);
    free(input->ahead.bytes);
    if (input->file != NULL && input->file != stdin)
        fclose(input->file);
    return true;
}

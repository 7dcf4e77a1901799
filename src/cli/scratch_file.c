#include "cli/scratch_file.h"

#include "cli/message.h"
#include "cli/path.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>

static bool seek(FILE *file, uint64_t offset)
{
    return offset <= LONG_MAX && fseek(file, (long)offset, SEEK_SET) == 0;
}

static void write_piece(void *context)
{
    struct scratch_file *scratch = context;
    errno = 0;
    scratch->failed = !seek(scratch->file, scratch->offset) ||
                      fwrite(scratch->piece, 1, scratch->size, scratch->file) != scratch->size;
    scratch->error = errno;
}

static bool store(void *context, uint64_t offset, const void *bytes, size_t size)
{
    struct scratch_file *scratch = context;
    if (scratch->piece == NULL)
        worker_start(&scratch->writer);
    worker_wait(&scratch->writer);
    if (scratch->failed)
        return false;
    scratch->piece = bytes;
    scratch->size = size;
    scratch->offset = offset;
    worker_run(&scratch->writer);
    return true;
}

static bool load(void *context, uint64_t offset, void *bytes, size_t size)
{
    struct scratch_file *scratch = context;
    worker_wait(&scratch->writer);
    if (scratch->failed)
        return false;
    errno = 0;
    scratch->failed = !seek(scratch->file, offset) || fread(bytes, 1, size, scratch->file) != size;
    scratch->error = errno;
    return !scratch->failed;
}

// Its name is gone before anything is written, so not even SIGKILL leaves a part of the trace.
static FILE *create_in(const char *folder)
{
    char *path = path_temporary_in(folder);
    FILE *file = path != NULL ? fopen(path, "w+bx") : NULL;
    if (file != NULL && remove(path) != 0) {
        fclose(file);
        remove(path);
        file = NULL;
    }
    free(path);
    return file;
}

void scratch_file_lend(struct scratch_file *scratch, struct ktrace2fxt *converter)
{
    const char *folder = getenv("TMPDIR");
    const bool is_chosen = folder != NULL && folder[0] != '\0';
    scratch->folder = is_chosen ? folder : "the system's temporary folder (/tmp on Linux)";
    scratch->file = is_chosen ? create_in(folder) : tmpfile();
    scratch->error = errno;
    scratch->writer = (struct worker){.task = write_piece, .context = scratch};
    if (scratch->file == NULL)
        return;
    setvbuf(scratch->file, NULL, _IONBF, 0);
    ktrace2fxt_set_scratch(converter, store, load, scratch);
}

bool scratch_file_explain(struct scratch_file *scratch, enum ktrace2fxt_status status,
                          char *message, size_t size)
{
    worker_wait(&scratch->writer);
    const bool is_lacking = scratch->folder != NULL && scratch->file == NULL;
    if (status == KTRACE2FXT_NO_MEMORY ? !is_lacking : !scratch->failed)
        return false;
    snprintf(message, size, "%s scratch space in %s: %s; set TMPDIR to a folder with more room",
             is_lacking ? "out of memory, and cannot make" : "cannot use the", scratch->folder,
             message_reason(scratch->error));
    return true;
}

void scratch_file_close(struct scratch_file *scratch)
{
    if (scratch->file == NULL)
        return;
    worker_stop(&scratch->writer);
    fclose(scratch->file);
}

#include "cli/scratch_file.h"

#include <limits.h>

static bool seek(FILE *file, uint64_t offset)
{
    return offset <= LONG_MAX && fseek(file, (long)offset, SEEK_SET) == 0;
}

static void write_piece(void *context)
{
    struct scratch_file *scratch = context;
    scratch->failed = !seek(scratch->file, scratch->offset) ||
                      fwrite(scratch->piece, 1, scratch->size, scratch->file) != scratch->size;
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
    return !scratch->failed && seek(scratch->file, offset) &&
           fread(bytes, 1, size, scratch->file) == size;
}

void scratch_file_lend(struct scratch_file *scratch, struct ktrace2fxt *converter)
{
    scratch->file = tmpfile();
    scratch->writer = (struct worker){.task = write_piece, .context = scratch};
    if (scratch->file == NULL)
        return;
    setvbuf(scratch->file, NULL, _IONBF, 0);
    ktrace2fxt_set_scratch(converter, store, load, scratch);
}

void scratch_file_close(struct scratch_file *scratch)
{
    if (scratch->file == NULL)
        return;
    worker_stop(&scratch->writer);
    fclose(scratch->file);
}

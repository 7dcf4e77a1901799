#include "cli/output.h"

#include "base/bytes.h"
#include "cli/message.h"
#include "cli/path.h"
#include "ktrace/sniff.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    HEAD_SIZE = 4096
};

uint64_t output_new_salt(void)
{
    struct timespec now = {0};
    timespec_get(&now, TIME_UTC);
    return ((uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec) ^ (uintptr_t)&now;
}

// FNV-1a. A name made from a hash fits in the folder however long the real name is.
static uint64_t hash_name(const char *name, uint64_t salt)
{
    for (; *name != '\0'; name++)
        salt = (salt ^ (uint8_t)*name) * UINT64_C(0x100000001b3);
    return salt;
}

static bool is_readable(const char *path)
{
    FILE *file = fopen(path, "rb");
    if (file != NULL)
        fclose(file);
    return file != NULL;
}

static bool open_temporary(struct output *output, uint64_t salt)
{
    char name[64];
    snprintf(name, sizeof name, PROGRAM_NAME "-%016" PRIx64 ".tmp",
             hash_name(path_base_name(output->path), salt));
    char *path = path_beside(output->path, name);
    if (path == NULL) {
        message_out_of_memory();
        return false;
    }
    output->file = fopen(path, "wbx");
    if (output->file != NULL) {
        output->temporary_path = path;
        return true;
    }
    const int error = errno;
    if (is_readable(path))
        message("%s: the trace goes to this file too; give the report another name", output->name);
    else
        message_cannot(output->name, "create a temporary file in its folder", error);
    free(path);
    return false;
}

static bool may_overwrite(const char *path, enum output_kind kind)
{
    FILE *file = fopen(path, "rb");
    if (file == NULL) {
        message_cannot(path, "check that it holds no capture", errno);
        return false;
    }
    uint8_t head[HEAD_SIZE];
    const size_t size = fread(head, 1, sizeof head, file);
    fclose(file);
    if (sniff_irreplaceable(head, size) != NULL) {
        message("%s: will not overwrite a ktrace capture; %s", path,
                kind == OUTPUT_TRACE ? "the input comes first, then the output"
                                     : "give the report another name");
        return false;
    }
    if (kind == OUTPUT_TEXT && memchr(head, '\0', size) != NULL) {
        message("%s: will not overwrite a trace or other binary data; give the report another name",
                path);
        return false;
    }
    return true;
}

// Trying to read the file would be the obvious test, but that hangs on a FIFO.
static bool is_new_file(const char *path)
{
    FILE *probe = fopen(path, "wbx");
    if (probe == NULL)
        return false;
    fclose(probe);
    remove(path);
    return true;
}

static bool open_path(struct output *output, enum output_kind kind, uint64_t salt)
{
    if (is_new_file(output->path))
        return open_temporary(output, salt);

    // Appending is the one way to open a file for writing that does it no harm.
    output->file = fopen(output->path, "ab");
    if (output->file == NULL) {
        message_cannot(output->name, "write", errno);
        return false;
    }
    setvbuf(output->file, NULL, _IONBF, 0);
    if (fseek(output->file, 0, SEEK_END) != 0)
        return true;
    if (ftell(output->file) == 0) {
        output->was_empty = !path_is_special(output->path);
        return true;
    }
    if (!may_overwrite(output->path, kind))
        return false;
    if (path_is_special(output->path))
        return true;
    fclose(output->file);
    output->file = NULL;
    return open_temporary(output, salt);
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

bool output_open(struct output *output, const char *path, enum output_kind kind, uint64_t salt)
{
    const bool is_standard = path_is_standard_output(path);
    output->path = path;
    output->name = is_standard ? "standard output" : path;
    if (is_standard)
        output->file = stdout;
    else if (!open_path(output, kind, salt))
        return false;
    if (is_standard || output->temporary_path != NULL)
        setvbuf(output->file, NULL, _IONBF, 0);
    if (kind == OUTPUT_TRACE)
        worker_start(&output->writer, store_piece, output);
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
    if (worker_run(&output->writer))
        return true;
    store_piece(output);
    return !output->failed;
}

bool output_close(struct output *output)
{
    worker_stop(&output->writer);
    if (output->file != NULL && fclose(output->file) != 0)
        note_failure(output);
    output->file = NULL;
    return !output->failed;
}

bool output_lost_reader(const struct output *output)
{
#ifdef EPIPE
    return output->failed && output->error == EPIPE;
#else
    (void)output;
    return false;
#endif
}

bool output_commit(struct output *output)
{
    if (output->temporary_path != NULL && rename(output->temporary_path, output->path) != 0) {
        message_cannot(output->name, "put the result in place", errno);
        return false;
    }
    free(output->temporary_path);
    output->temporary_path = NULL;
    output->was_empty = false;
    return true;
}

void output_release(struct output *output)
{
    output_close(output);
    if (output->temporary_path != NULL)
        remove(output->temporary_path);
    free(output->temporary_path);
    FILE *emptied = output->was_empty ? fopen(output->path, "wb") : NULL;
    if (emptied != NULL)
        fclose(emptied);
}

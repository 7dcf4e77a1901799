// What ISO C can find out about files, which it can only open, rename and remove.
#ifndef CLI_FILE_H
#define CLI_FILE_H

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>

// ISO C allows these names but does not require them.
#ifndef ENOENT
enum {
    ENOENT = -1,
    EEXIST = -2,
    EISDIR = -3,
    EPIPE = -4
};
#endif

// Moves to the end of the file. Returns -1 for a pipe, or a size that is too large to tell.
long file_size(FILE *file);

// True also for a link to nothing. Creates nothing, and does not wait on a FIFO.
bool file_is_missing(const char *path);

// `file` is open at `path`, and `other_path` is no FIFO. A hard link counts as another file. An
// open descriptor has no name to follow, so it counts as the same file if it has the same bytes.
bool file_is_same(FILE *file, const char *path, const char *other_path);

#endif

// What ISO C can find out about a file, which it can only open, read and seek in.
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
    EPIPE = -4,
    EINTR = -5,
};
#endif

// False for a pipe or a terminal.
static inline bool file_can_seek(FILE *file)
{
    return fgetpos(file, &(fpos_t){0}) == 0;
}

// Moves to the end of the file. Returns -1 for a pipe, or a size that is too large to tell.
long file_size(FILE *file);

// True also for a link to nothing. Creates nothing, and does not wait on a FIFO.
bool file_is_missing(const char *path);

#endif

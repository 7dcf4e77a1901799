// What can be told about a file from its name alone.
#ifndef CLI_PATH_H
#define CLI_PATH_H

#include <stdbool.h>

#define PATH_STANDARD_STREAM "-"

bool path_is_standard_stream(const char *path);

// True for "-" and for the names that the system gives to that stream.
bool path_is_standard_input(const char *path);
bool path_is_standard_output(const char *path);

// True for "-", a device or an open descriptor: things to write into, never to replace.
bool path_is_special(const char *path);

// These return a new string for the caller to free, or NULL if there is no memory.
char *path_with_suffix(const char *path, const char *suffix);

// For out.fxt: out.partial.fxt if `number` is 1, then out.partial-2.fxt and so on.
char *path_partial(const char *path, unsigned number);

// A name in the folder of `path` that is hard to guess. Within a run it depends only on the last
// part of `path`, so two spellings of one name collide.
char *path_temporary(const char *path);

// The same in `folder`.
char *path_temporary_in(const char *folder);

#endif

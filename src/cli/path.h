// What can be told about a file from its name alone, which is nearly all that ISO C offers.
#ifndef CLI_PATH_H
#define CLI_PATH_H

#include <stdbool.h>

#define PATH_STANDARD_STREAM "-"

bool path_is_standard_stream(const char *path);

// True for "-" and for the names that the system gives to standard output.
bool path_is_standard_output(const char *path);

// True for "-", a device or an open descriptor: things to write into, never to replace.
bool path_is_special(const char *path);

// The part after the last slash.
const char *path_base_name(const char *path);

// These return a new string for the caller to free, or NULL if there is no memory.
char *path_with_suffix(const char *path, const char *suffix);
char *path_beside(const char *path, const char *base_name);

#endif

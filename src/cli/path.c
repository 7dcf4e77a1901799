#include "cli/path.h"

#include "base/interner.h"
#include "cli/message.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool path_is_standard_stream(const char *path)
{
    return strcmp(path, PATH_STANDARD_STREAM) == 0;
}

bool path_is_standard_input(const char *path)
{
    return path_is_standard_stream(path) || strcmp(path, "/dev/stdin") == 0 ||
           strcmp(path, "/dev/fd/0") == 0 || strcmp(path, "/proc/self/fd/0") == 0;
}

bool path_is_standard_output(const char *path)
{
    return path_is_standard_stream(path) || strcmp(path, "/dev/stdout") == 0 ||
           strcmp(path, "/dev/fd/1") == 0 || strcmp(path, "/proc/self/fd/1") == 0;
}

bool path_is_special(const char *path)
{
    // /dev/shm is a folder of ordinary files.
    return path_is_standard_stream(path) || starts_with(path, "/proc/") ||
           (starts_with(path, "/dev/") && !starts_with(path, "/dev/shm/"));
}

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash != NULL ? slash + 1 : path;
}

char *path_with_tail(const char *path, const char *old_tail, const char *new_tail)
{
    const size_t kept = (size_t)(old_tail - path);
    const size_t added = strlen(new_tail) + 1;
    char *result = malloc(kept + added);
    if (result != NULL) {
        memcpy(result, path, kept);
        memcpy(result + kept, new_tail, added);
    }
    return result;
}

char *path_with_suffix(const char *path, const char *suffix)
{
    // A number is no suffix: run.1 and run.2 must not end up with one name.
    const char *base = base_name(path);
    const char *dot = strrchr(base, '.');
    const bool has_suffix = dot != NULL && dot != base && isalpha((unsigned char)dot[1]);
    return path_with_tail(path, has_suffix ? dot : base + strlen(base), suffix);
}

char *path_temporary(const char *path, const char *suffix)
{
    static struct timespec first_call;
    if (first_call.tv_sec == 0)
        timespec_get(&first_call, TIME_UTC);
    // A hash fits in the folder however long the real name is.
    const uint64_t salt = (uint64_t)first_call.tv_sec << 32 ^ (uint64_t)first_call.tv_nsec;
    const uint64_t hash = hash_text(base_name(path), strlen(base_name(path)), salt);
    char name[64];
    snprintf(name, sizeof name, PROGRAM_NAME "-%016" PRIx64 ".%s", hash, suffix);
    return path_with_tail(path, base_name(path), name);
}

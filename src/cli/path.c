#include "cli/path.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool path_is_standard_stream(const char *path)
{
    return strcmp(path, PATH_STANDARD_STREAM) == 0;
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

const char *path_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash != NULL ? slash + 1 : path;
}

static char *replace_tail(const char *path, const char *old_tail, const char *new_tail)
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
    const char *base = path_base_name(path);
    const char *dot = strrchr(base, '.');
    const bool has_suffix = dot != NULL && dot != base && isalpha((unsigned char)dot[1]);
    return replace_tail(path, has_suffix ? dot : base + strlen(base), suffix);
}

char *path_beside(const char *path, const char *base_name)
{
    return replace_tail(path, path_base_name(path), base_name);
}

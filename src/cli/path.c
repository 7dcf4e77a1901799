#include "cli/path.h"

#include "base/bytes.h"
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

// The start of `path` up to `end`, and then two more parts.
static char *join(const char *path, const char *end, const char *middle, const char *tail)
{
    const size_t size = (size_t)(end - path) + strlen(middle) + strlen(tail) + 1;
    char *result = malloc(size);
    if (result != NULL)
        snprintf(result, size, "%.*s%s%s", (int)(end - path), path, middle, tail);
    return result;
}

// A number is no suffix: run.1 and run.2 must not end up with one name.
static const char *find_suffix(const char *path)
{
    const char *base = base_name(path);
    const char *dot = strrchr(base, '.');
    return dot != NULL && dot != base && isalpha((unsigned char)dot[1]) ? dot : base + strlen(base);
}

char *path_with_suffix(const char *path, const char *suffix)
{
    return join(path, find_suffix(path), suffix, "");
}

char *path_partial(const char *path, unsigned number)
{
    char middle[32] = ".partial";
    if (number > 1)
        snprintf(middle, sizeof middle, ".partial-%u", number);
    return join(path, find_suffix(path), middle, find_suffix(path));
}

// ISO C has no source of chance, but a nanosecond and two addresses that the system moves from run
// to run come close.
static char *temporary(const char *path, const char *end, const char *separator, const char *name)
{
    static uint64_t salt;
    if (salt == 0) {
        struct timespec now = {0};
        timespec_get(&now, TIME_UTC);
        const uint64_t chance[] = {(uint64_t)now.tv_sec, (uint64_t)now.tv_nsec, (uintptr_t)&now,
                                   (uintptr_t)&salt};
        salt = hash_words(chance, COUNT_OF(chance), 0);
    }
    // A hash fits in the folder however long the real name is.
    char hashed[64];
    snprintf(hashed, sizeof hashed, PROGRAM_NAME "-%016" PRIx64 ".tmp",
             hash_text(name, strlen(name), salt));
    return join(path, end, separator, hashed);
}

char *path_temporary(const char *path)
{
    return temporary(path, base_name(path), "", base_name(path));
}

char *path_temporary_in(const char *folder)
{
    return temporary(folder, folder + strlen(folder), "/", "");
}

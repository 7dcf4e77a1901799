#include "cli/file.h"

#include "cli/message.h"
#include "cli/path.h"

#include <stdlib.h>
#include <string.h>

long file_size(FILE *file)
{
    return fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
}

// Taken for a folder, a file that exists fails with another error, and is not opened.
bool file_is_missing(const char *path)
{
    char *inside = path_with_tail(path, path + strlen(path), "/.");
    FILE *folder = inside != NULL ? fopen(inside, "rb") : NULL;
    const bool is_missing = folder == NULL && errno == ENOENT;
    if (folder != NULL)
        fclose(folder);
    free(inside);
    return is_missing;
}

// Leaves `file` where it was. False for a pipe, which is not read.
static bool has_same_bytes(FILE *file, const char *other_path)
{
    fpos_t position;
    FILE *other = fgetpos(file, &position) == 0 ? fopen(other_path, "rb") : NULL;
    if (other == NULL)
        return false;
    char bytes[2][BUFSIZ];
    bool is_same = file_size(file) == file_size(other);
    rewind(file);
    rewind(other);
    for (size_t size = BUFSIZ; is_same && size == BUFSIZ;) {
        size = fread(bytes[0], 1, BUFSIZ, file);
        is_same =
            fread(bytes[1], 1, BUFSIZ, other) == size && memcmp(bytes[0], bytes[1], size) == 0;
    }
    fclose(other);
    fsetpos(file, &position);
    return is_same;
}

// Moves `name` aside for a moment, to see whether `path` goes with it. In doubt, says that it does.
static bool leads_to(const char *path, const char *name)
{
    char *aside = path_temporary(name, "moved");
    bool leads = aside == NULL;
    if (aside != NULL && rename(name, aside) == 0) {
        FILE *file = fopen(path, "rb");
        leads = file == NULL;
        if (file != NULL)
            fclose(file);
        if (rename(aside, name) != 0) {
            message("%s: cannot move it back from %s", name, aside);
            leads = true;
        }
    }
    free(aside);
    return leads;
}

// The bytes settle nearly every case, so only a file and its exact copy are ever moved.
bool file_is_same(FILE *file, const char *path, const char *other_path)
{
    return has_same_bytes(file, other_path) &&
           (path_is_special(path) || path_is_special(other_path) || leads_to(path, other_path) ||
            leads_to(other_path, path));
}

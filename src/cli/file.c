#include "cli/file.h"

long file_size(FILE *file)
{
    return fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
}

// Taken for a folder, a file that exists fails with another error, and is not opened.
bool file_is_missing(const char *path)
{
    char inside[FILENAME_MAX + sizeof "/."];
    snprintf(inside, sizeof inside, "%s/.", path);
    FILE *folder = fopen(inside, "rb");
    const bool is_missing = folder == NULL && errno == ENOENT;
    if (folder != NULL)
        fclose(folder);
    return is_missing;
}

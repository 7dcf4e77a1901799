#include "cli/failure.h"

#include "base/json.h"

#include <stdio.h>

static bool write_standard_output(void *context, const void *bytes, size_t size)
{
    (void)context;
    return fwrite(bytes, 1, size, stdout) == size && fflush(stdout) == 0;
}

void failure_print(const struct args *args, const char *path, const char *error)
{
    if (!args->as_json)
        return;
    struct printer printer = {.write = write_standard_output};
    struct json json = json_begin(&printer);
    json_text(&json, "file", path);
    if (args->mode == MODE_CHECK)
        json_flag(&json, "ok", false);
    if (args->mode == MODE_CHECK || args->mode == MODE_COMPARE)
        json_flag(&json, "passed", false);
    json_text(&json, "error", error);
    json_end(&json);
    printer_flush(&printer);
}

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
    struct json json = {.out = &printer};
    json_open(&json, NULL, '{');
    json_number(&json, "schema", JSON_SCHEMA);
    json_text(&json, "file", path);
    if (args->mode == MODE_CHECK)
        json_flag(&json, "ok", false);
    if (args->mode == MODE_CHECK || args->mode == MODE_COMPARE)
        json_flag(&json, "passed", false);
    json_text(&json, "error", error);
    json_close(&json, '}');
    print(&printer, "\n");
    printer_flush(&printer);
}

#include "base/json.h"

#include <inttypes.h>
#include <string.h>

void json_item(struct json *json, const char *key, size_t length)
{
    const size_t gap = json->is_compact ? 1 : 2;
    if (json->has_items)
        print_bytes(json->out, ", ", json->line_break != NULL ? 1 : gap);
    if (json->line_break != NULL)
        print(json->out, "%s", json->line_break);
    json->line_break = NULL;
    json->has_items = true;
    if (key == NULL)
        return;
    print_quoted(json->out, key, length);
    print_bytes(json->out, ": ", gap);
}

static struct printer *start(struct json *json, const char *key)
{
    json_item(json, key, key != NULL ? strlen(key) : 0);
    return json->out;
}

void json_open(struct json *json, const char *key, char bracket)
{
    print_bytes(start(json, key), &bracket, 1);
    json->has_items = false;
}

void json_close(struct json *json, char bracket)
{
    if (json->line_break != NULL && json->has_items)
        print(json->out, "%s", json->line_break);
    print_bytes(json->out, &bracket, 1);
    json->line_break = NULL;
    json->has_items = true;
}

void json_text(struct json *json, const char *key, const char *text)
{
    print_quoted(start(json, key), text, strlen(text));
}

void json_flag(struct json *json, const char *key, bool flag)
{
    print(start(json, key), "%s", flag ? "true" : "false");
}

void json_number_if(struct json *json, bool is_known, const char *key, uint64_t number)
{
    if (is_known)
        print(start(json, key), "%" PRIu64, number);
    else
        print(start(json, key), "null");
}

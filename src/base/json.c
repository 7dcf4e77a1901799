#include "base/json.h"

struct printer *json_item(struct json *json, const char *key)
{
    struct printer *out = json->out;
    if (json->has_items)
        print_char(out, ',');
    if (json->line_break != NULL)
        print_text(out, json->line_break);
    else if (json->has_items && !json->is_compact)
        print_char(out, ' ');
    json->line_break = NULL;
    json->has_items = true;
    if (key == NULL)
        return out;
    print_char(out, '"');
    print_text(out, key);
    print_text(out, "\":");
    if (!json->is_compact)
        print_char(out, ' ');
    return out;
}

void json_quoted_item(struct json *json, const char *key, size_t length)
{
    print_quoted(json_item(json, NULL), key, length);
    print_text(json->out, json->is_compact ? ":" : ": ");
}

void json_open(struct json *json, const char *key, char bracket)
{
    print_char(json_item(json, key), bracket);
    json->has_items = false;
}

void json_close(struct json *json, char bracket)
{
    if (json->line_break != NULL && json->has_items)
        print_text(json->out, json->line_break);
    print_char(json->out, bracket);
    json->line_break = NULL;
    json->has_items = true;
}

struct json json_begin(struct printer *out)
{
    struct json json = {.out = out};
    json_open(&json, NULL, '{');
    json_number(&json, "schema", JSON_SCHEMA);
    return json;
}

void json_end(struct json *json)
{
    json_close(json, '}');
    print_char(json->out, '\n');
}

void json_open_table(struct json *json, const char *key)
{
    json->line_break = "\n ";
    json_open(json, key, '[');
}

void json_open_row(struct json *json)
{
    json->line_break = "\n  ";
    json_open(json, NULL, '{');
}

void json_text(struct json *json, const char *key, const char *text)
{
    print_quoted(json_item(json, key), text, strlen(text));
}

void json_null(struct json *json, const char *key)
{
    print_text(json_item(json, key), "null");
}

void json_flag(struct json *json, const char *key, bool flag)
{
    print_text(json_item(json, key), flag ? "true" : "false");
}

void json_number_if(struct json *json, bool is_known, const char *key, uint64_t number)
{
    if (is_known)
        print_decimal(json_item(json, key), number);
    else
        json_null(json, key);
}

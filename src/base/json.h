// Writes JSON, and keeps track of its commas. Inside an array, every `key` is NULL. Other
// keys are the program's own words, and are not escaped.
#ifndef BASE_JSON_H
#define BASE_JSON_H

#include "base/format.h"

// The version of all the JSON that is written.
enum {
    JSON_SCHEMA = 1
};

// Set `out`, and leave the rest zero.
struct json {
    struct printer *out;
    bool is_compact;
    bool has_items;         // of the innermost object or array
    const char *line_break; // if not NULL, goes once before the next item or closing bracket
};

// Starts an item, whose value the caller prints to the result.
struct printer *json_item(struct json *json, const char *key);

// The same, for a key from a trace, which may hold any bytes.
void json_quoted_item(struct json *json, const char *key, size_t length);

// The answer to a question is an object that starts with the schema, and ends its line. A table
// in it is an array with a line for each row.
struct json json_begin(struct printer *out);
void json_end(struct json *json);
void json_open_table(struct json *json, const char *key);
void json_open_row(struct json *json);

void json_open(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);
void json_text(struct json *json, const char *key, const char *text);
void json_null(struct json *json, const char *key);
void json_flag(struct json *json, const char *key, bool flag);

static inline void json_text_or_null(struct json *json, const char *key, const char *text)
{
    if (text != NULL)
        json_text(json, key, text);
    else
        json_null(json, key);
}

// A number that is not known is null.
void json_number_if(struct json *json, bool is_known, const char *key, uint64_t number);

static inline void json_number(struct json *json, const char *key, uint64_t number)
{
    json_number_if(json, true, key, number);
}

#endif

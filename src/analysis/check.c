#include "analysis/check.h"

#include "base/bytes.h"
#include "base/format.h"
#include "base/json.h"

#include <inttypes.h>

static size_t count_offsets(const struct diagnostic *entry)
{
    return (size_t)min_u64(entry->warning.count, DIAG_MAX_OFFSETS);
}

static uint64_t count_occurrences(const struct diagnostics *diagnostics, bool of_problems)
{
    uint64_t count = 0;
    for (size_t i = 0; i < diagnostics->count; i++) {
        const struct ktrace2fxt_warning *warning = &diagnostics->list[i]->warning;
        count += warning->is_damage == of_problems ? warning->count : 0;
    }
    return count;
}

static void print_lines(struct printer *out, const struct diagnostics *diagnostics,
                        bool of_problems)
{
    for (size_t i = 0; i < diagnostics->count; i++) {
        const struct diagnostic *entry = diagnostics->list[i];
        const struct ktrace2fxt_warning *warning = &entry->warning;
        if (warning->is_damage != of_problems)
            continue;
        print(out, "%s: %s: ", of_problems ? "problem" : "warning", warning->code);
        print_text(out, warning->message);
        if (warning->count > 1) {
            const bool has_places = entry->offsets[1] != 0;
            print(out, " (%s in all", format_count(warning->count).text);
            for (size_t j = 1; has_places && j < count_offsets(entry); j++)
                print(out, "%s%" PRIu64, j == 1 ? "; also at " : ", ", entry->offsets[j]);
            print(out, "%s)", has_places && warning->count > DIAG_MAX_OFFSETS ? ", ..." : "");
        }
        print(out, "\n");
    }
}

static void put_array(struct json *json, const struct diagnostics *diagnostics, bool of_problems)
{
    json_open_table(json, of_problems ? "problems" : "warnings");
    for (size_t i = 0; i < diagnostics->count; i++) {
        const struct diagnostic *entry = diagnostics->list[i];
        if (entry->warning.is_damage != of_problems)
            continue;
        json_open_row(json);
        json_text(json, "code", entry->warning.code);
        json_number(json, "count", entry->warning.count);
        json_number(json, "first_offset", entry->warning.first_offset);
        json_open(json, "offsets", '[');
        for (size_t j = 0; j < count_offsets(entry); j++)
            json_number(json, NULL, entry->offsets[j]);
        json_close(json, ']');
        json_text(json, "message", entry->message);
        json_close(json, '}');
    }
    json_close(json, ']');
}

void check_print(struct printer *out, bool as_json, struct check_result result)
{
    const struct diagnostics *diagnostics = result.diagnostics;
    const uint64_t records = result.records;
    const bool is_ktrace = result.is_ktrace;
    const uint64_t problems = count_occurrences(diagnostics, true);
    const uint64_t warnings = count_occurrences(diagnostics, false);
    if (!as_json) {
        print_lines(out, diagnostics, true);
        print_lines(out, diagnostics, false);
        print(out, "%s: %s %s record%s, %s problem%s, %s warning%s\n",
              problems > 0 ? "failed" : "ok", format_count(records).text,
              is_ktrace ? "ktrace" : "FXT", format_plural(records), format_count(problems).text,
              format_plural(problems), format_count(warnings).text, format_plural(warnings));
        return;
    }
    struct json json = json_begin(out);
    if (result.file != NULL)
        json_text(&json, "file", result.file);
    json_text(&json, "format", is_ktrace ? "ktrace" : "fxt");
    json_number(&json, "records", records);
    json_flag(&json, "ok", problems == 0);
    json_flag(&json, "passed", problems == 0 && (warnings == 0 || !result.is_strict));
    put_array(&json, diagnostics, true);
    put_array(&json, diagnostics, false);
    json_end(&json);
}

#include "inspect/check.h"

#include "base/bytes.h"
#include "inspect/wording.h"

#include <inttypes.h>
#include <string.h>

// Has a converter or findings.
struct subject {
    const char *format;
    uint64_t records;
    const struct ktrace2fxt *converter;
    const struct findings *findings;
};

struct entry {
    const struct ktrace2fxt_warning *warning;
    const uint64_t *offsets;
    size_t offset_count;
};

// Returns false past the last.
static bool get_entry(const struct subject *subject, size_t index, struct entry *entry)
{
    if (subject->converter != NULL) {
        const struct ktrace2fxt_warning *warning = ktrace2fxt_warning(subject->converter, index);
        if (warning != NULL)
            *entry = (struct entry){warning, &warning->first_offset, 1};
        return warning != NULL;
    }
    const struct finding *finding = findings_get(subject->findings, index);
    if (finding != NULL) {
        *entry = (struct entry){&finding->warning, finding->offsets,
                                (size_t)min_u64(finding->warning.count, FINDING_MAX_OFFSETS)};
    }
    return finding != NULL;
}

static uint64_t count_occurrences(const struct subject *subject, bool of_problems)
{
    uint64_t count = 0;
    struct entry entry;
    for (size_t i = 0; get_entry(subject, i, &entry); i++) {
        if (entry.warning->is_damage == of_problems)
            count += entry.warning->count;
    }
    return count;
}

static void print_lines(struct printer *out, const struct subject *subject, bool of_problems)
{
    struct entry entry;
    for (size_t i = 0; get_entry(subject, i, &entry); i++) {
        const struct ktrace2fxt_warning *warning = entry.warning;
        if (warning->is_damage != of_problems)
            continue;
        print(out, "%s: %s: ", of_problems ? "problem" : "warning", warning->code);
        print_bytes(out, warning->message, strlen(warning->message));
        if (warning->count > 1) {
            const bool has_places = entry.offset_count > 1 && entry.offsets[1] != 0;
            print(out, " (%s in all", spell_count(warning->count).text);
            for (size_t j = 1; has_places && j < entry.offset_count; j++)
                print(out, "%s%" PRIu64, j == 1 ? "; also at " : ", ", entry.offsets[j]);
            print(out, "%s)", has_places && warning->count > entry.offset_count ? ", ..." : "");
        }
        print(out, "\n");
    }
}

static void print_text(struct printer *out, const struct subject *subject)
{
    const uint64_t problems = count_occurrences(subject, true);
    const uint64_t warnings = count_occurrences(subject, false);
    print_lines(out, subject, true);
    print_lines(out, subject, false);
    print(out, "%s: %s %s record%s, %s problem%s, %s warning%s\n", problems > 0 ? "failed" : "ok",
          spell_count(subject->records).text, subject->converter != NULL ? "ktrace" : "FXT",
          plural(subject->records), spell_count(problems).text, plural(problems),
          spell_count(warnings).text, plural(warnings));
}

static void print_array(struct printer *out, const struct subject *subject, bool of_problems)
{
    size_t printed = 0;
    struct entry entry;
    print(out, ",\n \"%s\": [", of_problems ? "problems" : "warnings");
    for (size_t i = 0; get_entry(subject, i, &entry); i++) {
        const struct ktrace2fxt_warning *warning = entry.warning;
        if (warning->is_damage != of_problems)
            continue;
        print(out, "%s\n  {\"code\": \"%s\", \"count\": %" PRIu64 ", \"first_offset\": %" PRIu64,
              printed++ > 0 ? "," : "", warning->code, warning->count, warning->first_offset);
        for (size_t j = 0; j < entry.offset_count; j++)
            print(out, "%s%" PRIu64, j == 0 ? ", \"offsets\": [" : ", ", entry.offsets[j]);
        print(out, "], \"message\": ");
        print_quoted(out, warning->message, strlen(warning->message));
        print(out, "}");
    }
    print(out, "]");
}

static void print_subject(struct printer *out, bool as_json, const struct subject *subject)
{
    if (!as_json) {
        print_text(out, subject);
        return;
    }
    print(out, "{\"schema\": 1, \"format\": \"%s\", \"records\": %" PRIu64 ", \"ok\": %s",
          subject->format, subject->records,
          count_occurrences(subject, true) == 0 ? "true" : "false");
    print_array(out, subject, true);
    print_array(out, subject, false);
    print(out, "}\n");
}

void check_print_conversion(struct printer *out, bool as_json, const struct ktrace2fxt *converter)
{
    const uint64_t records = ktrace2fxt_figure(converter, KTRACE2FXT_RECORDS_READ);
    print_subject(out, as_json, &(struct subject){"ktrace", records, converter, NULL});
}

void check_print_findings(struct printer *out, bool as_json, const struct findings *findings,
                          uint64_t records)
{
    print_subject(out, as_json, &(struct subject){"fxt", records, NULL, findings});
}

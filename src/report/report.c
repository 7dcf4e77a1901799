#include "report/report.h"

#include <inttypes.h>
#include <string.h>

enum {
    SCHEMA = 1
};

static struct tally tally_of(const struct record_counts *counts, size_t kind)
{
    if (kind == KTRACE_GAP)
        return (struct tally){0};
    return (struct tally){counts->read[kind], counts->converted[kind], counts->filtered[kind],
                          counts->dropped[kind]};
}

struct tally report_total(const struct report *report)
{
    struct tally total = {.read = report->copied_records, .converted = report->copied_records};
    for (size_t kind = 0; kind < KTRACE_KINDS; kind++) {
        const struct tally part = tally_of(&report->counts, kind);
        total.read += part.read;
        total.converted += part.converted;
        total.filtered += part.filtered;
        total.dropped += part.dropped;
    }
    return total;
}

static void print_tally(struct printer *printer, struct tally tally)
{
    print(printer,
          "{\"read\": %" PRIu64 ", \"converted\": %" PRIu64 ", \"filtered\": %" PRIu64
          ", \"dropped\": %" PRIu64 "}",
          tally.read, tally.converted, tally.filtered, tally.dropped);
}

static void print_events(const struct report *report, struct printer *printer)
{
    const char *separator = "";
    print(printer, "  \"events\": {");
    for (size_t kind = 0; kind < KTRACE_KINDS; kind++) {
        const struct tally tally = tally_of(&report->counts, kind);
        if (tally.read == 0)
            continue;
        print(printer, "%s\n    \"%s\": ", separator,
              ktrace_describe((enum ktrace_kind)kind)->name);
        print_tally(printer, tally);
        separator = ",";
    }
    if (report->copied_records > 0) {
        print(printer, "\n    \"FXT_RECORD\": ");
        print_tally(printer, report_total(report));
    }
    print(printer, "\n  },\n");
}

static void print_drops(const struct record_counts *counts, struct printer *printer)
{
    static const char *const reasons[DROP_REASONS] = {
        [DROP_TOO_DEEP] = "too-deep",   [DROP_WILD_TIME] = "wild-timestamp",
        [DROP_MALFORMED] = "malformed", [DROP_UNSUPPORTED] = "unsupported",
        [DROP_REPEATED] = "repeated",
    };
    const char *separator = "";
    print(printer, "  \"dropped\": {");
    for (size_t reason = 0; reason < DROP_REASONS; reason++) {
        if (counts->dropped_for[reason] == 0)
            continue;
        print(printer, "%s\"%s\": %" PRIu64, separator, reasons[reason],
              counts->dropped_for[reason]);
        separator = ", ";
    }
    print(printer, "},\n");
}

static const char *truth(bool value)
{
    return value ? "true" : "false";
}

static void print_warnings(const struct warnings *warnings, struct printer *printer)
{
    print(printer, "  \"warnings\": [");
    for (size_t i = 0; i < warnings->count; i++) {
        const struct ktrace2fxt_warning *warning = &warnings->list[i];
        print(printer,
              "%s\n    {\"code\": \"%s\", \"count\": %" PRIu64 ", \"first_offset\": %" PRIu64
              ", \"damage\": %s, \"message\": ",
              i > 0 ? "," : "", warning->code, warning->count, warning->first_offset,
              truth(warning->is_damage));
        print_quoted(printer, warning->message, strlen(warning->message));
        print(printer, "}");
    }
    print(printer, "%s],\n", warnings->count > 0 ? "\n  " : "");
}

void report_print(const struct report *report, struct printer *printer)
{
    print(printer, "{\n  \"schema\": %d,\n", SCHEMA);
    print(printer,
          "  \"input\": {\"bytes\": %" PRIu64
          ", \"generation\": \"%s\", \"architecture\": \"%s\", \"ticks_per_second\": %" PRIu64
          ", \"cpus\": %" PRIu32 ", \"duration_ns\": %" PRIu64 ", \"buffer_full\": %s},\n",
          report->input_bytes, report->generation, report->architecture, report->ticks_per_second,
          report->cpus, report->duration_ns, truth(report->buffer_full));
    print(printer, "  \"records\": ");
    print_tally(printer, report_total(report));
    print(printer, ",\n");
    print_events(report, printer);
    print_drops(&report->counts, printer);
    print(printer, "  \"bytes_skipped\": %" PRIu64 ",\n", report->bytes_skipped);
    print_warnings(&report->warnings, printer);
    print(printer, "  \"output\": {\"bytes\": %" PRIu64 ", \"records\": %" PRIu64 "}\n}\n",
          report->output_bytes, report->output_records);
}

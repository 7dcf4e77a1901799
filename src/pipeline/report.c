#include "pipeline/report.h"

#include "base/json.h"

static struct tally tally_of(const struct record_counts *counts, size_t kind)
{
    if (kind == KTRACE_GAP)
        return (struct tally){0};
    return (struct tally){counts->read[kind], counts->converted[kind], counts->filtered[kind],
                          counts->dropped[kind]};
}

struct tally report_total(const struct report *report)
{
    struct tally total = report->fxt_records;
    for (size_t kind = 0; kind < KTRACE_KINDS; kind++) {
        const struct tally part = tally_of(&report->counts, kind);
        total.read += part.read;
        total.converted += part.converted;
        total.filtered += part.filtered;
        total.dropped += part.dropped;
    }
    return total;
}

static void put_tally(struct json *json, const char *line_break, const char *key,
                      struct tally tally)
{
    json->line_break = line_break;
    json_open(json, key, '{');
    json_number(json, "read", tally.read);
    json_number(json, "converted", tally.converted);
    json_number(json, "filtered", tally.filtered);
    json_number(json, "dropped", tally.dropped);
    json_close(json, '}');
}

static struct json *on_new_line(struct json *json)
{
    json->line_break = "\n  ";
    return json;
}

static void put_counts(struct json *json, const struct report *report)
{
    static const char *const reasons[DROP_REASONS] = {
        [DROP_TOO_DEEP] = "too-deep",         [DROP_WILD_TIME] = "wild-timestamp",
        [DROP_MALFORMED] = "malformed",       [DROP_UNSUPPORTED] = "unsupported",
        [DROP_REPEATED] = "repeated",         [DROP_UNPAIRED_FLOW] = "unpaired-flow",
        [DROP_EARLY_WAKEUP] = "early-wakeup", [DROP_EARLIER_TRACE] = "earlier-trace",
    };
    put_tally(json, "\n  ", "records", report_total(report));
    json_open(on_new_line(json), "events", '{');
    for (size_t kind = 0; kind < KTRACE_KINDS; kind++) {
        const struct tally tally = tally_of(&report->counts, kind);
        if (tally.read > 0)
            put_tally(json, "\n    ", ktrace_describe((enum ktrace_kind)kind)->name, tally);
    }
    if (report->fxt_records.read > 0)
        put_tally(json, "\n    ", "FXT_RECORD", report->fxt_records);
    json_close(on_new_line(json), '}');
    json_open(on_new_line(json), "dropped", '{');
    for (size_t reason = 0; reason < DROP_REASONS; reason++) {
        if (report->counts.dropped_for[reason] > 0)
            json_number(json, reasons[reason], report->counts.dropped_for[reason]);
    }
    json_close(json, '}');
}

static void put_warnings(struct json *json, const struct diagnostics *diagnostics)
{
    json_open(on_new_line(json), "warnings", '[');
    for (size_t i = 0; i < diagnostics->count; i++) {
        const struct ktrace2fxt_warning *warning = &diagnostics->list[i]->warning;
        json->line_break = "\n    ";
        json_open(json, NULL, '{');
        json_text(json, "code", warning->code);
        json_number(json, "count", warning->count);
        json_number(json, "first_offset", warning->first_offset);
        json_flag(json, "damage", warning->is_damage);
        json_text(json, "message", warning->message);
        json_close(json, '}');
    }
    json_close(on_new_line(json), ']');
}

void report_print(const struct report *report, struct printer *printer)
{
    struct json *json = &(struct json){.out = printer};
    json_open(json, NULL, '{');
    json_number(on_new_line(json), "schema", JSON_SCHEMA);
    if (report->file != NULL)
        json_text(on_new_line(json), "file", report->file);
    json_open(on_new_line(json), "input", '{');
    json_number(json, "bytes", report->input_bytes);
    json_text(json, "generation", report->generation);
    json_text(json, "architecture", report->architecture);
    json_number(json, "ticks_per_second", report->ticks_per_second);
    json_number(json, "cpus", report->cpus);
    json_number(json, "duration_ns", report->duration_ns);
    json_flag(json, "buffer_full", report->buffer_full);
    json_close(json, '}');
    put_counts(json, report);
    json_number(on_new_line(json), "bytes_skipped", report->bytes_skipped);
    put_warnings(json, &report->diagnostics);
    json_open(on_new_line(json), "output", '{');
    json_number(json, "bytes", report->output_bytes);
    json_number(json, "records", report->output_records);
    json_close(json, '}');
    json->line_break = "\n";
    json_end(json);
}

#include "analysis/dump/dump.h"

#include "base/format.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    THREAD_WIDTH = 24,
    TYPE_WIDTH = 16,
};

void dump_init(struct dump *dump, struct heap *heap, const struct options *options,
               struct printer *out, bool as_json)
{
    *dump = (struct dump){.out = out, .as_json = as_json, .extent.first_ns = UINT64_MAX};
    selection_init(&dump->selection, heap, options);
}

void dump_finish(const struct dump *dump, struct diagnostics *diagnostics)
{
    selection_report_misses(&dump->selection, &dump->extent, diagnostics);
}

void dump_set_time(struct dump *dump, struct dump_line *line, uint64_t ticks,
                   uint64_t ticks_per_second)
{
    line->has_time = true;
    line->ticks = ticks;
    line->ns = line->end_ns = viewer_ns(&dump->clock, ticks, ticks_per_second);
    dump->extent.last_ns = max_u64(dump->extent.last_ns, line->ns);
    // A dump cannot wait to see whether a later record is earlier.
    if (dump->extent.ticks_per_second == 0) {
        dump->extent.first_ns = line->ns;
        dump->extent.ticks_per_second = ticks_per_second;
        selection_place_window(&dump->selection, &dump->extent);
    }
}

static bool is_chosen(const struct options *options, const struct dump_line *line)
{
    return (line->thread != NULL && selection_keeps_thread(line->thread)) ||
           (line->other_thread != NULL && selection_keeps_thread(line->other_thread)) ||
           (options->threads.count == 0 &&
            (line->process != NULL ? line->process->is_chosen : options->processes.count == 0));
}

static bool is_kept(struct dump *dump, const struct dump_line *line)
{
    struct selection *selection = &dump->selection;
    const struct options *options = selection->options;
    if (!options_have_filter(options))
        return true;
    if (!selection_keeps_category(selection, line->category) || !is_chosen(options, line))
        return false;
    // A window may hold no record, and still slices that began before it.
    selection->has_kept = true;
    if (!line->has_time)
        return options->from.ns == 0 && !options->to.is_given;
    return selection_keeps_span(selection, line->ns, line->end_ns);
}

static void put(struct dump *dump, const char *text)
{
    print_bytes(dump->out, text, strlen(text));
}

static void begin_json(struct dump *dump, const struct dump_line *line)
{
    const struct trace_thread *thread = line->thread;
    dump->json = (struct json){.out = dump->out, .is_compact = true};
    json_open(&dump->json, NULL, '{');
    json_number(&dump->json, "offset", line->offset);
    json_text(&dump->json, "type", line->type);
    if (line->has_time) {
        json_number(&dump->json, "ticks", line->ticks);
        json_number(&dump->json, "ns", line->ns);
    }
    if (line->has_cpu)
        json_number(&dump->json, "cpu", line->cpu);
    if (thread == NULL)
        return;
    json_number(&dump->json, "pid", thread->process->pid);
    json_number(&dump->json, "tid", thread->tid);
    if (thread->name->length > 0)
        json_text(&dump->json, "thread_name", thread->name->text);
}

static void begin_text(struct dump *dump, const struct dump_line *line)
{
    const struct trace_thread *thread = line->thread;
    print(dump->out, "%9" PRIu64, line->offset);
    if (line->has_time)
        print(dump->out, " %7" PRIu64 ".%09" PRIu64, line->ns / NS_PER_SECOND,
              line->ns % NS_PER_SECOND);
    else
        print(dump->out, " %17s", "-");
    if (line->has_cpu)
        print(dump->out, " cpu%-3u ", (unsigned)line->cpu);
    else
        put(dump, " -      ");
    char who[TASK_MAX_NAME + 32] = "-";
    if (thread != NULL) {
        snprintf(who, sizeof who, "%" PRIu64 "%s%s", thread->tid,
                 thread->name->length > 0 ? ":" : "", thread->name->text);
    }
    // A space would shift the later columns for awk.
    for (char *space = strchr(who, ' '); space != NULL; space = strchr(space, ' '))
        *space = '_';
    print_cell(dump->out, who, THREAD_WIDTH);
    print(dump->out, " %s", line->type);
    dump->padding_owed = (int)subtract_saturating(TYPE_WIDTH, strlen(line->type));
}

bool dump_begin_line(struct dump *dump, const struct dump_line *line)
{
    if (dump->out->failed || !is_kept(dump, line))
        return false;
    if (dump->as_json)
        begin_json(dump, line);
    else
        begin_text(dump, line);
    return true;
}

void dump_end_line(struct dump *dump)
{
    put(dump, dump->as_json ? "}\n" : "\n");
}

static bool is_one_plain_word(struct fxt_text text)
{
    for (size_t i = 0; i < text.length; i++) {
        if (text.bytes[i] <= ' ' || text.bytes[i] > '~' || strchr("\"\\=", text.bytes[i]) != NULL)
            return false;
    }
    return text.length > 0;
}

static void put_text(struct dump *dump, struct fxt_text text)
{
    if (!dump->as_json && is_one_plain_word(text))
        print_bytes(dump->out, text.bytes, text.length);
    else
        print_quoted(dump->out, text.bytes, text.length);
}

static void put_word(struct dump *dump, struct fxt_text text)
{
    print(dump->out, " %*s", dump->padding_owed, "");
    dump->padding_owed = 0;
    put_text(dump, text);
}

static void put_key(struct dump *dump, struct fxt_text key)
{
    if (dump->as_json) {
        json_item(&dump->json, key.bytes, key.length);
    } else {
        put_word(dump, key);
        put(dump, "=");
    }
}

static void put_double(struct dump *dump, uint64_t bits)
{
    double value = 0;
    _Static_assert(sizeof value == sizeof bits, "FXT's doubles are IEEE 754");
    memcpy(&value, &bits, sizeof value);
    if (!isfinite(value)) {
        put_text(dump, fxt_text_of(isnan(value) ? "nan" : value > 0 ? "inf" : "-inf"));
        return;
    }
    // 17 digits always give the value back, but turn 0.1 into 0.10000000000000001.
    char digits[32];
    snprintf(digits, sizeof digits, "%.15g", value);
    print(dump->out, "%.*g", strtod(digits, NULL) == value ? 15 : 17, value);
}

static void put_blob(struct dump *dump, struct fxt_text blob)
{
    put(dump, dump->as_json ? "\"hex:" : "hex:");
    for (size_t i = 0; i < blob.length; i++)
        print(dump->out, "%02x", (unsigned)(uint8_t)blob.bytes[i]);
    put(dump, dump->as_json ? "\"" : "");
}

static void put_field(struct dump *dump, struct fxt_decoded_arg field)
{
    const bool is_signed = field.type == FXT_ARG_INT32 || field.type == FXT_ARG_INT64;
    put_key(dump, field.name);
    if (field.type == FXT_ARG_STRING)
        put_text(dump, field.text);
    else if (field.type == FXT_ARG_BLOB)
        put_blob(dump, field.text);
    else if (field.type == FXT_ARG_NULL)
        put(dump, "null");
    else if (field.type == FXT_ARG_BOOL)
        put(dump, field.value != 0 ? "true" : "false");
    else if (field.type == FXT_ARG_DOUBLE)
        put_double(dump, field.value);
    else if (field.type == FXT_ARG_POINTER) // a string in JSON, whose numbers lose low bits
        print(dump->out, dump->as_json ? "\"0x%" PRIx64 "\"" : "0x%" PRIx64, field.value);
    else if (is_signed && field.value > INT64_MAX)
        print(dump->out, "-%" PRIu64, 0 - field.value);
    else
        print(dump->out, "%" PRIu64, field.value);
}

void dump_number(struct dump *dump, const char *key, enum fxt_arg_type type, uint64_t value)
{
    put_field(dump,
              (struct fxt_decoded_arg){.type = type, .name = fxt_text_of(key), .value = value});
}

void dump_text(struct dump *dump, const char *key, const char *text)
{
    put_key(dump, fxt_text_of(key));
    put_text(dump, fxt_text_of(text));
}

// The trace names these itself, so in JSON they go in an object, where none can clash with ours.
void dump_args(struct dump *dump, const struct fxt_record *record)
{
    const bool is_nested = dump->as_json && record->arg_count > 0;
    if (is_nested)
        json_open(&dump->json, "args", '{');
    for (size_t i = 0; i < record->arg_count; i++) {
        if (record->args[i].type <= FXT_ARG_BLOB)
            put_field(dump, record->args[i]);
    }
    if (is_nested)
        json_close(&dump->json, '}');
}

void dump_title(struct dump *dump, const char *key, struct fxt_text text)
{
    if (dump->as_json)
        put_field(dump, (struct fxt_decoded_arg){FXT_ARG_STRING, fxt_text_of(key), text, 0});
    else
        put_word(dump, text);
}

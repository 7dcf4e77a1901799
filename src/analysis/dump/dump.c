#include "analysis/dump/dump.h"

#include "base/format.h"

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
    dump->threads = heap_alloc(heap, 1, sizeof *dump->threads);
    dump->texts = heap_alloc(heap, 1, sizeof *dump->texts);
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
    const struct trace_thread *thread = line->thread;
    if ((thread != NULL && selection_keeps_thread(thread)) ||
        (line->other_thread != NULL && selection_keeps_thread(line->other_thread)))
        return true;
    if (thread != NULL && (thread->is_excluded || thread->process->is_excluded))
        return false;
    return options->threads.count == 0 &&
           (line->process != NULL ? line->process->is_chosen : options->processes.count == 0);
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

static void put_thread_members(struct json *json, const struct trace_thread *thread)
{
    json_number(json, "pid", thread->process->pid);
    json_number(json, "tid", thread->tid);
    if (thread->name->length > 0)
        json_text(json, "thread_name", thread->name->text);
}

static void put_thread_cell(struct printer *out, const struct trace_thread *thread)
{
    size_t room = THREAD_WIDTH - print_decimal(out, thread->tid);
    if (thread->name->length > 0) {
        print_char(out, ':');
        room--;
    }
    // A space would shift the later columns for awk.
    char name[TASK_MAX_NAME + 1];
    for (size_t i = 0; i <= thread->name->length; i++)
        name[i] = (char)(thread->name->text[i] == ' ' ? '_' : thread->name->text[i]);
    print_cell(out, name, room);
}

static void put_thread(struct dump *dump, const struct trace_thread *thread)
{
    const struct memo_key key = {thread->tid, thread->process->pid, thread->name->number};
    if (memo_recall(dump->threads, dump->out, key))
        return;
    if (dump->as_json)
        put_thread_members(&dump->json, thread);
    else
        put_thread_cell(dump->out, thread);
    memo_keep(dump->threads, dump->out);
}

static void begin_json(struct dump *dump, const struct dump_line *line)
{
    struct printer *out = dump->out;
    dump->json = (struct json){.out = out, .is_compact = true, .has_items = true};
    print_text(out, "{\"offset\":");
    print_decimal(out, line->offset);
    print_text(out, ",\"type\":\"");
    print_text(out, line->type);
    print_char(out, '"');
    if (line->has_time) {
        print_text(out, ",\"ticks\":");
        print_decimal(out, line->ticks);
        print_text(out, ",\"ns\":");
        print_decimal(out, line->ns);
    }
    if (line->has_cpu) {
        print_text(out, ",\"cpu\":");
        print_decimal(out, line->cpu);
    }
    if (line->thread != NULL)
        put_thread(dump, line->thread);
}

static void begin_text(struct dump *dump, const struct dump_line *line)
{
    struct printer *out = dump->out;
    print_padded(out, line->offset, 9, ' ');
    if (line->has_time) {
        print_char(out, ' ');
        print_padded(out, line->ns / NS_PER_SECOND, 7, ' ');
        print_char(out, '.');
        print_padded(out, line->ns % NS_PER_SECOND, 9, '0');
    } else {
        print_text(out, "                 -");
    }
    if (line->has_cpu) {
        print_text(out, " cpu");
        print_spaces(out, 1 + (size_t)subtract_saturating(3, print_decimal(out, line->cpu)));
    } else {
        print_text(out, " -      ");
    }
    if (line->thread != NULL)
        put_thread(dump, line->thread);
    else
        print_cell(out, "-", THREAD_WIDTH);
    print_char(out, ' ');
    print_text(out, line->type);
    dump->padding_owed = (size_t)subtract_saturating(TYPE_WIDTH, strlen(line->type));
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
    if (dump->as_json)
        print_char(dump->out, '}');
    print_char(dump->out, '\n');
}

static bool is_one_plain_word(struct fxt_text text)
{
    for (size_t i = 0; i < text.length; i++) {
        const char byte = text.bytes[i];
        if (byte <= ' ' || byte > '~' || byte == '"' || byte == '\\' || byte == '=')
            return false;
    }
    return text.length > 0;
}

void dump_text_value(struct dump *dump, struct fxt_text text)
{
    if (text.serial != 0 &&
        memo_recall(dump->texts, dump->out, (struct memo_key){text.serial, 0, 0}))
        return;
    if (!dump->as_json && is_one_plain_word(text))
        print_bytes(dump->out, text.bytes, text.length);
    else
        print_quoted(dump->out, text.bytes, text.length);
    if (text.serial != 0)
        memo_keep(dump->texts, dump->out);
}

static void start_word(struct dump *dump)
{
    if (dump->padding_owed > 0)
        print_spaces(dump->out, dump->padding_owed);
    dump->padding_owed = 0;
    print_char(dump->out, ' ');
}

void dump_key(struct dump *dump, const char *key)
{
    if (dump->as_json) {
        json_item(&dump->json, key);
    } else {
        start_word(dump);
        print_text(dump->out, key);
        print_char(dump->out, '=');
    }
}

static void put_arg_name(struct dump *dump, struct fxt_text name)
{
    if (dump->as_json) {
        json_quoted_item(&dump->json, name.bytes, name.length);
    } else {
        start_word(dump);
        dump_text_value(dump, name);
        print_char(dump->out, '=');
    }
}

static void put_double(struct dump *dump, uint64_t bits)
{
    double value = 0;
    _Static_assert(sizeof value == sizeof bits, "FXT's doubles are IEEE 754");
    memcpy(&value, &bits, sizeof value);
    if (!isfinite(value)) {
        dump_text_value(dump, fxt_text_of(isnan(value) ? "nan" : value > 0 ? "inf" : "-inf"));
        return;
    }
    // 17 digits always give the value back, but turn 0.1 into 0.10000000000000001.
    char digits[32];
    snprintf(digits, sizeof digits, "%.15g", value);
    print(dump->out, "%.*g", strtod(digits, NULL) == value ? 15 : 17, value);
}

// A pointer is a string in JSON, whose numbers lose low bits, and so is a blob.
static void put_json_quote(struct dump *dump)
{
    if (dump->as_json)
        print_char(dump->out, '"');
}

static void put_blob(struct dump *dump, struct fxt_text blob)
{
    put_json_quote(dump);
    print_text(dump->out, "hex:");
    for (size_t i = 0; i < blob.length; i++)
        print_hex(dump->out, (uint8_t)blob.bytes[i], 2);
    put_json_quote(dump);
}

static void put_number(struct dump *dump, enum fxt_arg_type type, uint64_t value)
{
    if (type == FXT_ARG_NULL) {
        print_text(dump->out, "null");
    } else if (type == FXT_ARG_BOOL) {
        print_text(dump->out, value != 0 ? "true" : "false");
    } else if (type == FXT_ARG_DOUBLE) {
        put_double(dump, value);
    } else if (type == FXT_ARG_POINTER) {
        put_json_quote(dump);
        print_text(dump->out, "0x");
        print_hex(dump->out, value, 1);
        put_json_quote(dump);
    } else if ((type == FXT_ARG_INT32 || type == FXT_ARG_INT64) && value > INT64_MAX) {
        print_char(dump->out, '-');
        print_decimal(dump->out, 0 - value);
    } else {
        print_decimal(dump->out, value);
    }
}

static void put_arg(struct dump *dump, const struct fxt_decoded_arg *arg)
{
    put_arg_name(dump, arg->name);
    if (arg->type == FXT_ARG_STRING)
        dump_text_value(dump, arg->text);
    else if (arg->type == FXT_ARG_BLOB)
        put_blob(dump, arg->text);
    else
        put_number(dump, arg->type, arg->value);
}

void dump_number(struct dump *dump, const char *key, enum fxt_arg_type type, uint64_t value)
{
    dump_key(dump, key);
    put_number(dump, type, value);
}

void dump_text(struct dump *dump, const char *key, const char *text)
{
    dump_key(dump, key);
    dump_text_value(dump, fxt_text_of(text));
}

// The trace names these itself, so in JSON they go in an object, where none can clash with ours.
void dump_args(struct dump *dump, const struct fxt_record *record)
{
    const bool is_nested = dump->as_json && record->arg_count > 0;
    if (is_nested)
        json_open(&dump->json, "args", '{');
    for (size_t i = 0; i < record->arg_count; i++) {
        if (record->args[i].type <= FXT_ARG_BLOB)
            put_arg(dump, &record->args[i]);
    }
    if (is_nested)
        json_close(&dump->json, '}');
}

void dump_title(struct dump *dump, const char *key, struct fxt_text text)
{
    if (dump->as_json)
        json_item(&dump->json, key);
    else
        start_word(dump);
    dump_text_value(dump, text);
}

#include "analysis/dump/dump.h"

#include "base/format.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

uint64_t dump_ns(struct dump *dump, uint64_t ticks, uint64_t ticks_per_second)
{
    return viewer_ns(&dump->clock, ticks, ticks_per_second);
}

void dump_set_time(struct dump *dump, struct dump_line *line, uint64_t ticks,
                   uint64_t ticks_per_second)
{
    line->has_time = true;
    line->ticks = ticks;
    line->ns = line->end_ns = dump_ns(dump, ticks, ticks_per_second);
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
        dump_unsigned_field(dump, "cpu", line->cpu);
    if (thread == NULL)
        return;
    json_number(&dump->json, "pid", thread->process->pid);
    json_number(&dump->json, "tid", thread->tid);
    if (thread->name->length > 0)
        dump_text_field(dump, "thread_name", thread->name->text);
}

static void begin_text(struct dump *dump, const struct dump_line *line)
{
    const struct trace_thread *thread = line->thread;
    print(dump->out, "%9" PRIu64, line->offset);
    if (line->has_time) {
        print(dump->out, " %7" PRIu64 ".%09" PRIu64, line->ns / NS_PER_SECOND,
              line->ns % NS_PER_SECOND);
    } else {
        print(dump->out, " %17s", "-");
    }
    if (line->has_cpu)
        print(dump->out, " cpu%-3u ", (unsigned)line->cpu);
    else
        put(dump, " -      ");
    char who[TASK_MAX_NAME + 32] = "-";
    if (thread != NULL) {
        snprintf(who, sizeof who, "%" PRIu64 "%s%s", thread->tid,
                 thread->name->length > 0 ? ":" : "", thread->name->text);
    }
    print_cell(dump->out, who, THREAD_WIDTH);
    print(dump->out, " %s", line->type);
    dump->padding_owed = subtract_saturating(TYPE_WIDTH, strlen(line->type));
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

void dump_begin_group(struct dump *dump, const char *name)
{
    if (dump->as_json)
        json_open(&dump->json, name, '{');
}

void dump_end_group(struct dump *dump)
{
    if (dump->as_json)
        json_close(&dump->json, '}');
}

static void separate(struct dump *dump)
{
    for (; dump->padding_owed > 0; dump->padding_owed--)
        put(dump, " ");
    put(dump, " ");
}

void dump_key(struct dump *dump, const char *key, size_t length)
{
    if (dump->as_json) {
        json_item(&dump->json, key, length);
        return;
    }
    separate(dump);
    dump_text(dump, key, length);
    put(dump, "=");
}

void dump_unsigned(struct dump *dump, uint64_t value)
{
    print(dump->out, "%" PRIu64, value);
}

void dump_signed(struct dump *dump, uint64_t twos_complement)
{
    if (twos_complement > INT64_MAX)
        print(dump->out, "-%" PRIu64, 0 - twos_complement);
    else
        dump_unsigned(dump, twos_complement);
}

void dump_hex(struct dump *dump, uint64_t value)
{
    const char *quote = dump->as_json ? "\"" : "";
    print(dump->out, "%s0x%" PRIx64 "%s", quote, value, quote);
}

void dump_double(struct dump *dump, uint64_t bits)
{
    double value = 0;
    _Static_assert(sizeof value == sizeof bits, "FXT's doubles are IEEE 754");
    memcpy(&value, &bits, sizeof value);
    if (!isfinite(value)) {
        const char *infinity = value > 0 ? "inf" : "-inf";
        const char *word = isnan(value) ? "nan" : infinity;
        dump_text(dump, word, strlen(word));
        return;
    }
    // 17 digits always give the value back, but turn 0.1 into 0.10000000000000001.
    char digits[32];
    snprintf(digits, sizeof digits, "%.15g", value);
    if (strtod(digits, NULL) != value)
        snprintf(digits, sizeof digits, "%.17g", value);
    put(dump, digits);
}

void dump_literal(struct dump *dump, const char *literal)
{
    put(dump, literal);
}

static bool is_one_plain_word(const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (text[i] <= ' ' || text[i] > '~' || text[i] == '"' || text[i] == '\\' || text[i] == '=')
            return false;
    }
    return length > 0;
}

void dump_text(struct dump *dump, const char *text, size_t length)
{
    if (!dump->as_json && is_one_plain_word(text, length))
        print_bytes(dump->out, text, length);
    else
        print_quoted(dump->out, text, length);
}

void dump_unsigned_field(struct dump *dump, const char *key, uint64_t value)
{
    dump_key(dump, key, strlen(key));
    dump_unsigned(dump, value);
}

void dump_hex_field(struct dump *dump, const char *key, uint64_t value)
{
    dump_key(dump, key, strlen(key));
    dump_hex(dump, value);
}

void dump_text_field(struct dump *dump, const char *key, const char *text)
{
    dump_key(dump, key, strlen(key));
    dump_text(dump, text, strlen(text));
}

void dump_title(struct dump *dump, const char *key, const char *text, size_t length)
{
    if (dump->as_json)
        dump_key(dump, key, strlen(key));
    else
        separate(dump);
    dump_text(dump, text, length);
}

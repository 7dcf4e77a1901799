#include "inspect/dump.h"

#include "inspect/wording.h"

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
    *dump = (struct dump){.out = out, .as_json = as_json};
    roster_init(&dump->roster, heap);
    filter_init(&dump->filter, options, &dump->roster);
}

void dump_finish(const struct dump *dump, struct findings *findings)
{
    filter_report_misses(&dump->filter, dump->last_ns - dump->origin_ns, findings);
}

uint64_t dump_ns(struct dump *dump, uint64_t ticks, uint64_t ticks_per_second)
{
    const uint64_t given_rate = dump->filter.options->ticks_per_second;
    return viewer_ns(&dump->clock, ticks, given_rate != 0 ? given_rate : ticks_per_second);
}

void dump_set_time(struct dump *dump, struct dump_line *line, uint64_t ticks,
                   uint64_t ticks_per_second)
{
    line->has_time = true;
    line->ticks = ticks;
    line->ns = line->end_ns = dump_ns(dump, ticks, ticks_per_second);
    dump->last_ns = max_u64(dump->last_ns, line->ns);
    // A dump cannot wait to see whether a later record is earlier.
    if (!dump->has_origin) {
        dump->has_origin = true;
        dump->origin_ns = line->ns;
        filter_set_origin(&dump->filter, line->ns);
    }
}

static bool is_kept(struct dump *dump, const struct dump_line *line)
{
    struct filter *filter = &dump->filter;
    const struct options *options = filter->options;
    if (options->groups.count > 0 &&
        !filter_keeps_category(filter,
                               roster_name(&dump->roster, line->category, line->category_length)))
        return false;
    if (options->processes.count > 0 &&
        !(line->thread != NULL && filter_keeps_process(filter, line->thread->process)) &&
        !(line->other_process != NULL && filter_keeps_process(filter, line->other_process)))
        return false;
    if (!line->has_time)
        return options->from_ns == 0 && options->to_ns == UINT64_MAX;
    return filter_keeps_span(filter, line->ns, line->end_ns);
}

static void put(struct dump *dump, const char *text)
{
    print_bytes(dump->out, text, strlen(text));
}

static void begin_json(struct dump *dump, const struct dump_line *line)
{
    const struct thread *thread = line->thread;
    print(dump->out, "{\"offset\":%" PRIu64 ",\"type\":\"%s\"", line->offset, line->type);
    if (line->has_time)
        print(dump->out, ",\"ticks\":%" PRIu64 ",\"ns\":%" PRIu64, line->ticks, line->ns);
    if (line->has_cpu)
        dump_unsigned_field(dump, "cpu", line->cpu);
    if (thread == NULL)
        return;
    print(dump->out, ",\"pid\":%" PRIu64 ",\"tid\":%" PRIu64, thread->process->pid, thread->tid);
    if (thread->name->length > 0)
        dump_text_field(dump, "thread_name", thread->name->text);
}

static void begin_text(struct dump *dump, const struct dump_line *line)
{
    const struct thread *thread = line->thread;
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
    char who[ROSTER_MAX_NAME + 32] = "-";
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
        print(dump->out, ",\"%s\":{", name);
    dump->is_first_in_group = true;
}

void dump_end_group(struct dump *dump)
{
    if (dump->as_json)
        put(dump, "}");
    dump->is_first_in_group = false;
}

static void separate(struct dump *dump)
{
    if (!dump->as_json) {
        for (; dump->padding_owed > 0; dump->padding_owed--)
            put(dump, " ");
        put(dump, " ");
    } else if (!dump->is_first_in_group) {
        put(dump, ",");
    }
    dump->is_first_in_group = false;
}

void dump_key(struct dump *dump, const char *key, size_t length)
{
    separate(dump);
    dump_text(dump, key, length);
    put(dump, dump->as_json ? ":" : "=");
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

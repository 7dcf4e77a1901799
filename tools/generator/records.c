#include "records.h"

#include "today.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_RECORD = 48,
    EVENT_MASK = 0xfff,
};

static uint8_t buffer[256 * 1024];
static size_t used;
static bool is_today;
static uint64_t byte_count;
static uint64_t record_count;
static uint64_t event_counts[EVENT_MASK + 1];

static void flush(void)
{
    if (!is_today && (fwrite(buffer, 1, used, stdout) != used || fflush(stdout) != 0)) {
        perror("generate-ktrace");
        exit(EXIT_FAILURE);
    }
    used = 0;
}

static void store(uint8_t *bytes, uint32_t word)
{
    bytes[0] = (uint8_t)word;
    bytes[1] = (uint8_t)(word >> 8);
    bytes[2] = (uint8_t)(word >> 16);
    bytes[3] = (uint8_t)(word >> 24);
}

static uint8_t *begin_record(enum tag tag, uint32_t size, uint32_t id, uint64_t ticks)
{
    if (used + MAX_RECORD > sizeof buffer)
        flush();
    uint8_t *record = buffer + used;
    used += size;
    byte_count += size;
    record_count++;
    event_counts[tag & EVENT_MASK]++;
    store(record, (uint32_t)tag << 8 | size / 8);
    store(record + 4, id);
    store(record + 8, (uint32_t)ticks);
    store(record + 12, (uint32_t)(ticks >> 32));
    return record;
}

void records_restate(void)
{
    is_today = true;
}

void write_quad(enum tag tag, uint32_t tid, uint64_t ticks, struct fields fields)
{
    uint8_t *record = begin_record(tag, 32, tid, ticks);
    store(record + 16, fields.a);
    store(record + 20, fields.b);
    store(record + 24, fields.c);
    store(record + 28, fields.d);
    if (is_today)
        today_quad(tag, tid, ticks, fields);
}

void write_tiny(enum tag tag, uint32_t cpu, uint32_t number, uint64_t ticks)
{
    begin_record(tag, 16, number << 8 | cpu, ticks);
    if (is_today)
        today_tiny(tag, cpu, number, ticks);
}

void write_name(enum tag tag, uint32_t id, uint32_t owner, const char *name)
{
    const uint32_t size = (13 + (uint32_t)strlen(name) + 7) / 8 * 8;
    strncpy((char *)begin_record(tag, size, id, owner) + 12, name, size - 12);
    if (is_today)
        today_name(tag, id, owner, name);
}

void write_cut_record(uint64_t ticks)
{
    write_quad(OBJECT_DELETE, 0, ticks, (struct fields){0});
    used -= 16;
    byte_count -= 16;
    record_count--;
    event_counts[OBJECT_DELETE & EVENT_MASK]--;
}

uint64_t records_written(void)
{
    return record_count;
}

void records_finish(void)
{
    static const struct {
        enum tag tag;
        const char *name;
    } listed[] = {
        {CONTEXT_SWITCH, "CONTEXT_SWITCH"}, {SYSCALL_ENTER, "SYSCALL_ENTER"},
        {PAGE_FAULT, "PAGE_FAULT"},         {CHANNEL_WRITE, "CHANNEL_WRITE"},
        {CHANNEL_READ, "CHANNEL_READ"},     {THREAD_NAME, "THREAD_NAME"},
    };
    flush();
    if (is_today)
        today_finish();
    fprintf(stderr, "{\"bytes\": %" PRIu64 ", \"records\": %" PRIu64 ", \"events\": {", byte_count,
            record_count);
    for (size_t i = 0; i < sizeof listed / sizeof listed[0]; i++) {
        fprintf(stderr, "%s\"%s\": %" PRIu64, i > 0 ? ", " : "", listed[i].name,
                event_counts[listed[i].tag & EVENT_MASK]);
    }
    fputs("}}\n", stderr);
}

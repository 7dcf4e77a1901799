// What the dumps of both formats share: which records the filters let through, and a line's form.
//
// A line of text has five aligned columns (offset, seconds, CPU, thread, type), with "-" for what
// a record lacks, and then its fields. A line of JSON is one object.
#ifndef ANALYSIS_DUMP_DUMP_H
#define ANALYSIS_DUMP_DUMP_H

#include "base/json.h"
#include "timeline/selection.h"

struct dump {
    struct printer *out;
    bool as_json;
    struct json json;
    struct selection selection;
    struct viewer_clock clock;
    struct fxt_extent extent; // from the first time in file order
    uint64_t padding_owed;    // printed before a field, so that no line ends in spaces
};

struct dump_line {
    uint64_t offset;
    const char *type;
    bool has_time; // this and the next three: see dump_set_time()
    uint64_t ticks;
    uint64_t ns;
    uint64_t end_ns;
    bool has_cpu;
    uint16_t cpu;
    const struct trace_thread *thread; // may be NULL

    // For the filters only. The line is kept for its thread, or for one of these two.
    const struct trace_thread *other_thread;
    const struct trace_process *process;
    struct fxt_text category;
};

void dump_init(struct dump *dump, struct heap *heap, const struct options *options,
               struct printer *out, bool as_json);
void dump_finish(const struct dump *dump, struct diagnostics *diagnostics);

uint64_t dump_ns(struct dump *dump, uint64_t ticks, uint64_t ticks_per_second);
void dump_set_time(struct dump *dump, struct dump_line *line, uint64_t ticks,
                   uint64_t ticks_per_second);

// Returns false, and prints nothing, if the filters leave the line out.
bool dump_begin_line(struct dump *dump, const struct dump_line *line);
void dump_end_line(struct dump *dump);

// Fields that the trace names itself go in a group, where they cannot clash with ours in JSON.
void dump_begin_group(struct dump *dump, const char *name);
void dump_end_group(struct dump *dump);

// A field is a key and then one value.
void dump_key(struct dump *dump, const char *key, size_t length);
void dump_unsigned(struct dump *dump, uint64_t value);
void dump_signed(struct dump *dump, uint64_t twos_complement);
void dump_hex(struct dump *dump, uint64_t value); // a string in JSON, whose numbers lose low bits
void dump_double(struct dump *dump, uint64_t bits);
void dump_literal(struct dump *dump, const char *literal); // true, false or null
void dump_text(struct dump *dump, const char *text, size_t length);

void dump_unsigned_field(struct dump *dump, const char *key, uint64_t value);
void dump_hex_field(struct dump *dump, const char *key, uint64_t value);
void dump_text_field(struct dump *dump, const char *key, const char *text);

// A field that says what the record is about. In text it stands without its key.
void dump_title(struct dump *dump, const char *key, const char *text, size_t length);

#endif

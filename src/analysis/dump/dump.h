// What the dumps of both formats share: which records the filters let through, and a line's form.
//
// A line of text has five aligned columns (offset, seconds, CPU, thread, type), with "-" for what
// a record lacks, and then its fields. A line of JSON is one object.
#ifndef ANALYSIS_DUMP_DUMP_H
#define ANALYSIS_DUMP_DUMP_H

#include "analysis/dump/memo.h"
#include "base/json.h"
#include "model/selection.h"

struct dump {
    struct printer *out;
    bool as_json;
    struct json json;
    struct selection selection;
    struct viewer_clock clock;
    struct fxt_extent extent; // from the first time in file order
    size_t padding_owed;      // printed before a field, so that no line ends in spaces
    struct memo *threads;
    struct memo *texts;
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

void dump_set_time(struct dump *dump, struct dump_line *line, uint64_t ticks,
                   uint64_t ticks_per_second);

// Returns false, and prints nothing, if the filters leave the line out.
bool dump_begin_line(struct dump *dump, const struct dump_line *line);
void dump_end_line(struct dump *dump);

// The fields of a line. A key is one plain word, and a number's type says how it is shown.
void dump_number(struct dump *dump, const char *key, enum fxt_arg_type type, uint64_t value);
void dump_text(struct dump *dump, const char *key, const char *text);
void dump_args(struct dump *dump, const struct fxt_record *record);

// The two halves of dump_text().
void dump_key(struct dump *dump, const char *key);
void dump_text_value(struct dump *dump, struct fxt_text text);

// A field that says what the record is about. In text it stands without its key.
void dump_title(struct dump *dump, const char *key, struct fxt_text text);

#endif

// Writes events as they are given, and accounts for the ktrace records behind them. Each record
// must meet just one of emit_source(), emit_count(), emit_stand_in() and emit_drop().
#ifndef IMPORT_COMMON_EMITTER_H
#define IMPORT_COMMON_EMITTER_H

#include "import/common/label_table.h"
#include "ktrace/records/record_counts.h"

struct emitter {
    struct fxt_writer writer;
    struct record_counts *counts;
    bool notes_sources; // see importer.h
};

struct arg_list {
    const struct fxt_arg *items;
    size_t count;
};

#define ARGS(array) ((struct arg_list){array, COUNT_OF(array)})
#define NO_ARGS ((struct arg_list){NULL, 0})

// Slow paths get a copy of the arguments. A handler's own array then never leaves it, and on the
// fast path the compiler builds the record straight from registers.
static ALWAYS_INLINE struct arg_list emit_copy_args(struct fxt_arg *copy, struct arg_list args)
{
    for (size_t i = 0; i < args.count; i++)
        copy[i] = args.items[i];
    return (struct arg_list){args.count > 0 ? copy : NULL, args.count};
}

// Where an instant is, so that an arrow can be tied to it long after it was written.
struct anchor {
    struct fxt_thread thread;
    uint64_t ticks;
};

// For a record that no filter removes, or on a fast path, where there are no notes.
static inline void emit_count(struct emitter *emitter, enum ktrace_kind kind)
{
    emitter->counts->converted[kind]++;
}

// For the record that the next output stands for. KTRACE_GAP says that it stands for none.
static inline void emit_source(struct emitter *emitter, enum ktrace_kind kind)
{
    emit_count(emitter, kind);
    if (emitter->notes_sources && kind != KTRACE_GAP)
        fxt_write_source_note(emitter->writer.output, (uint8_t)kind, false);
}

static inline void emit_drop(struct emitter *emitter, enum ktrace_kind kind,
                             enum drop_reason reason)
{
    emitter->counts->dropped[kind]++;
    emitter->counts->dropped_for[reason]++;
}

static ALWAYS_INLINE bool emit_event_fast(struct emitter *emitter, enum fxt_event_type type,
                                          struct fxt_thread *thread, uint64_t ticks,
                                          struct label *label, struct arg_list args, uint64_t extra)
{
    const struct fxt_event event = {type,       thread,     &label->fxt, ticks,
                                    args.items, args.count, extra};
    return fxt_write_event_fast(&emitter->writer, &event);
}

static ALWAYS_INLINE void emit_event(struct emitter *emitter, enum fxt_event_type type,
                                     struct fxt_thread *thread, uint64_t ticks, struct label *label,
                                     struct arg_list args, uint64_t extra)
{
    if (emit_event_fast(emitter, type, thread, ticks, label, args, extra))
        return;
    struct fxt_arg copy[FXT_MAX_ARGS];
    args = emit_copy_args(copy, args);
    const struct fxt_event event = {type,       thread,     &label->fxt, ticks,
                                    args.items, args.count, extra};
    fxt_write_event(&emitter->writer, &event);
}

static inline struct arg_list emit_add_mark(struct fxt_arg copy[FXT_MAX_ARGS], struct arg_list args,
                                            enum arg_key mark)
{
    args.count = min_size(args.count, FXT_MAX_ARGS - 1);
    emit_copy_args(copy, args);
    copy[args.count] = fxt_bool_arg((uint16_t)mark, true);
    return (struct arg_list){copy, args.count + 1};
}

// For an instant whose place was reserved earlier. `mark` is mostly KEY_EMPTY, for none.
static ALWAYS_INLINE void emit_marked_instant(struct emitter *emitter, struct anchor *at,
                                              struct label *label, struct arg_list args,
                                              enum arg_key mark)
{
    struct fxt_arg copy[FXT_MAX_ARGS];
    if (mark == KEY_EMPTY)
        emit_event(emitter, FXT_INSTANT, &at->thread, at->ticks, label, args, 0);
    else
        emit_event(emitter, FXT_INSTANT, &at->thread, at->ticks, label,
                   emit_add_mark(copy, args, mark), 0);
}

// For a record that another's output absorbs. A filter judges it as if it were this instant.
static inline void emit_stand_in(struct emitter *emitter, enum ktrace_kind kind,
                                 struct fxt_thread *thread, uint64_t ticks, struct label *label)
{
    emit_count(emitter, kind);
    if (!emitter->notes_sources)
        return;
    fxt_write_source_note(emitter->writer.output, (uint8_t)kind, true);
    emit_event(emitter, FXT_INSTANT, thread, ticks, label, NO_ARGS, 0);
}

#endif

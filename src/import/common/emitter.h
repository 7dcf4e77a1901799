// Where all that the importer finds leaves it: straight to the writer in a plain conversion, and
// otherwise as items. It also accounts for the ktrace records behind them. Each record must be the
// `source` of just one call here, or meet emit_count() or emit_drop().
#ifndef IMPORT_COMMON_EMITTER_H
#define IMPORT_COMMON_EMITTER_H

#include "import/common/cut_lane.h"
#include "ktrace/records/record_counts.h"

struct emitter {
    struct producer *producer; // NULL in a plain conversion
    struct cut_lane *lane;     // NULL but in a cut
    struct tick_window passed; // as cut_lane_start() says
    struct record_counts *counts;
    struct fxt_writer writer;
};

struct arg_list {
    const struct fxt_arg *items;
    size_t count;
    const struct fxt_args *packed; // that go before `items`, as a kernel's FXT has them; or NULL
};

// When a record says that something happened, and where and what the record is.
struct stamp {
    uint64_t ticks;
    uint64_t offset;
    enum ktrace_kind source;
};

#define ARGS(array) ((struct arg_list){array, COUNT_OF(array), NULL})
#define NO_ARGS ((struct arg_list){NULL, 0, NULL})

// Slow paths get a copy of the arguments. A handler's own array then never leaves it, and on the
// fast path the compiler builds the record straight from registers.
static ALWAYS_INLINE struct arg_list emit_copy_args(struct fxt_arg *copy, struct arg_list args)
{
    for (size_t i = 0; i < args.count; i++)
        copy[i] = args.items[i];
    return (struct arg_list){args.count > 0 ? copy : NULL, args.count, args.packed};
}

// For a record that no filter removes.
static inline void emit_count(struct emitter *emitter, enum ktrace_kind kind)
{
    emitter->counts->converted[kind]++;
}

static inline void emit_drop(struct emitter *emitter, enum ktrace_kind kind,
                             enum drop_reason reason)
{
    emitter->counts->dropped[kind]++;
    emitter->counts->dropped_for[reason]++;
}

// The `extra` of an end is the start of its slice. This one leaves the counting to its caller.
static ALWAYS_INLINE bool emit_event_fast(struct emitter *emitter, struct sources sources,
                                          enum fxt_event_type type, struct fxt_thread *thread,
                                          uint64_t ticks, struct label *label, struct arg_list args,
                                          uint64_t extra)
{
    const struct fxt_event own = {type, thread, &label->fxt, ticks, args.items, args.count, extra};
    if (emitter->producer == NULL ||
        (label->is_passed && type <= FXT_COMPLETE &&
         cut_lane_holds(emitter->passed, cut_lane_span(type, ticks, extra))))
        return fxt_write_event_fast(&emitter->writer, &own);
    if (produce_event_fast(emitter->producer, &own, label, sources))
        return true;
    if (label->fxt.name == NULL)
        return false;
    struct fxt_arg copy[FXT_MAX_ARGS];
    args = emit_copy_args(copy, args);
    const struct fxt_event event = {type,       thread,     &label->fxt, ticks,
                                    args.items, args.count, extra};
    if (emitter->lane != NULL)
        cut_lane_event(emitter->lane, &event, label, sources);
    else
        produce_event(emitter->producer, &event, label, sources);
    return true;
}

static ALWAYS_INLINE void emit_event(struct emitter *emitter, enum ktrace_kind source,
                                     enum fxt_event_type type, struct fxt_thread *thread,
                                     uint64_t ticks, struct label *label, struct arg_list args,
                                     uint64_t extra)
{
    if (source != NO_SOURCE_RECORD)
        emit_count(emitter, source);
    if (emit_event_fast(emitter, sources_of(source), type, thread, ticks, label, args, extra))
        return;
    struct fxt_arg copy[FXT_MAX_ARGS];
    args = emit_copy_args(copy, args);
    const struct fxt_event event = {type,       thread,     &label->fxt, ticks,
                                    args.items, args.count, extra};
    fxt_write_event(&emitter->writer, &event);
}

// For a list with packed arguments, which only the slow paths of a plain conversion take.
static inline void emit_packed_event(struct emitter *emitter, enum fxt_event_type type,
                                     struct fxt_thread thread, uint64_t ticks, struct label *label,
                                     struct arg_list args, uint64_t extra)
{
    const struct fxt_any_record record = {.ticks = ticks,
                                          .subtype = (uint8_t)type,
                                          .thread.koids = {thread.pid, thread.tid},
                                          .args = *args.packed,
                                          .added_args = args.items,
                                          .added_count = args.count};
    fxt_write_any_event(&emitter->writer, &record, &label->fxt, extra);
}

static inline struct arg_list emit_add_mark(struct fxt_arg copy[FXT_MAX_ARGS], struct arg_list args,
                                            enum arg_key mark)
{
    args.count = min_size(args.count, FXT_MAX_ARGS - 1);
    emit_copy_args(copy, args);
    copy[args.count] = fxt_bool_arg((uint16_t)mark, true);
    return (struct arg_list){copy, args.count + 1, args.packed};
}

// For an instant whose place was reserved earlier. `mark` is mostly KEY_EMPTY, for none.
static ALWAYS_INLINE void emit_marked_instant(struct emitter *emitter, enum ktrace_kind source,
                                              struct anchor *at, struct label *label,
                                              struct arg_list args, enum arg_key mark)
{
    struct fxt_arg copy[FXT_MAX_ARGS];
    if (mark == KEY_EMPTY)
        emit_event(emitter, source, FXT_INSTANT, &at->thread, at->ticks, label, args, 0);
    else
        emit_event(emitter, source, FXT_INSTANT, &at->thread, at->ticks, label,
                   emit_add_mark(copy, args, mark), 0);
}

// For a record that another's output stands for. A filter judges it as if it were this instant.
static inline void emit_absorbed(struct emitter *emitter, enum ktrace_kind source,
                                 struct fxt_thread *thread, uint64_t ticks, struct label *label)
{
    emit_count(emitter, source);
    if (emitter->producer != NULL)
        produce_absorbed(emitter->producer, (struct anchor){*thread, ticks}, label, source);
}

static ALWAYS_INLINE void emit_flow_event(struct emitter *emitter, enum fxt_event_type type,
                                          struct anchor *at, struct label *label, uint64_t id)
{
    const struct fxt_event event = {type, &at->thread, &label->fxt, at->ticks, NULL, 0, id};
    if (!fxt_write_event_fast(&emitter->writer, &event)) {
        const struct fxt_event copy = event;
        fxt_write_event(&emitter->writer, &copy);
    }
}

static ALWAYS_INLINE void emit_arrow(struct emitter *emitter, struct anchor *from,
                                     struct anchor *to, struct arrow_meaning meaning, uint64_t id)
{
    if (emitter->producer != NULL) {
        const struct arrow_meaning copy = meaning;
        if (emitter->lane == NULL)
            produce_arrow(emitter->producer, from, to, &copy, id);
        if (emitter->lane == NULL || !cut_lane_arrow(emitter->lane, from, to, &copy, id))
            return;
    }
    emit_flow_event(emitter, FXT_FLOW_BEGIN, from, meaning.flow, id);
    emit_flow_event(emitter, FXT_FLOW_END, to, meaning.flow, id);
}

// Returns whether the record is to be written.
static inline bool emit_scheduling(struct emitter *emitter, enum item_type type,
                                   const struct fxt_switch *change, enum ktrace_kind source)
{
    if (emitter->producer == NULL)
        return true;
    if (emitter->lane != NULL)
        return cut_lane_scheduling(emitter->lane, type, change, source);
    produce_scheduling(emitter->producer, type, change, source);
    return false;
}

static inline void emit_switch(struct emitter *emitter, enum ktrace_kind source,
                               struct fxt_switch *change)
{
    emit_count(emitter, source);
    if (emit_scheduling(emitter, ITEM_SWITCH, change, source))
        fxt_write_switch(&emitter->writer, change);
}

// Of the incoming thread, by the outgoing one unless its tid is 0.
static inline void emit_wakeup(struct emitter *emitter, const struct fxt_switch *change)
{
    if (emit_scheduling(emitter, ITEM_WAKEUP, change, NO_SOURCE_RECORD))
        fxt_write_wakeup(&emitter->writer, change->ticks, change->cpu, change->in.tid,
                         change->out.tid);
}

static inline void emit_process(struct emitter *emitter, enum ktrace_kind source, uint32_t pid,
                                const char *name)
{
    emit_count(emitter, source);
    if (emitter->producer == NULL || produce_process(emitter->producer, pid, name, source))
        fxt_write_process(emitter->writer.output, fxt_koid(&emitter->writer, pid), name);
}

static inline void emit_process_end(struct emitter *emitter, uint32_t pid)
{
    if (emitter->producer != NULL)
        produce_process_end(emitter->producer, pid);
}

static inline void emit_thread(struct emitter *emitter, enum ktrace_kind source,
                               struct fxt_thread thread, const char *name)
{
    const struct fxt_koids koids = {thread.pid, thread.tid};
    emit_count(emitter, source);
    if (emitter->producer == NULL || produce_thread(emitter->producer, koids, name, source))
        fxt_write_thread(emitter->writer.output, fxt_koids(&emitter->writer, koids), name);
}

static inline void emit_buffer_full(struct emitter *emitter, uint32_t provider, uint64_t ticks)
{
    if (emitter->producer == NULL || produce_overflow(emitter->producer, ticks))
        fxt_write_buffer_full(emitter->writer.output, provider);
}

#endif

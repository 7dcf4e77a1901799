// Writes slices and instants, and keeps them well formed: times rise on each track, slices nest,
// every begin gets an end, and an end with no begin closes nothing else.
//
// A slice with anything inside is written as a begin and an end, not as one complete event:
// Perfetto keeps ties in file order, so only that form nests however coarse the clock is.
//
// A function that takes a stamp uses its time and accounts for its record. handlers/fast_paths.h
// explains the halves named _fast and _slow.
#ifndef IMPORT_TRACKERS_SLICE_TRACKER_H
#define IMPORT_TRACKERS_SLICE_TRACKER_H

#include "import/common/emitter.h"

#include <assert.h>

enum slice_kind {
    SLICE_SYSCALL,
    SLICE_INTERRUPT,
    SLICE_EXCEPTION,
    SLICE_FAULT,
    SLICE_WAIT,
    SLICE_MUTEX_WAIT,
    SLICE_NAMED,
    SLICE_TIMED,    // one record gives its start and its end, so no loss can hide the end
    SLICE_DEFERRED, // nothing is written until its end shows what it is: IRQ 14, or a guest's run
    SLICE_ABSORBED, // it was deferred, and a slice inside it stands for both
};

struct open_slice {
    struct label *label;
    uint64_t start;
    enum slice_kind kind;
    uint32_t word; // of a timed slice: where its record starts
};

// A row of the timeline: a thread, a CPU or `unknown thread`. Only this tracker changes one.
struct track {
    struct fxt_thread id;
    uint32_t depth;
    uint32_t fast_depth; // slices below it may take the fast paths; 0 if no event may
    uint32_t capacity;
    struct open_slice *stack;
    uint64_t min_ticks;      // no event goes before this, but for the two cases below
    uint64_t reserved_until; // an instant may go back as far as this, and `run_start`

    // One event that was logged late may go between `late_from` and `off_since`.
    uint64_t late_from;
    uint64_t off_since; // the end of the thread's last run
    uint64_t run_start;
    bool has_left_cpu;

    // For a while after a track is first seen, it can have unmatched ends: those of slices that
    // began before the trace. They are drawn from `first_seen`.
    uint8_t unmatched_events; // for how many more events; 0 if it is over
    uint8_t unmatched_levels; // how many more such slices can nest
    uint64_t first_seen;

    bool is_shared;       // it stands in for several threads, so it has only instants
    bool has_shown_fault; // lent to the fault handlers
    uint32_t too_deep;    // begins that were dropped, and whose ends will be
    uint32_t cut_short;   // timed slices that were closed before their ends came
    uint32_t carried_count;
    uint32_t carried_capacity;
    struct open_slice *carried;   // its CPU's slices that were open when the thread left
    struct closed_slices *closed; // NULL until slice_expect_complete()
    struct open_slice first_stack[4];
};

struct slice_tracker {
    const struct import_context *context;
    uint32_t open_calls;    // slices of zx_channel_call, on all tracks
    struct emitter emitter; // others borrow it; held by value, it saves each event a load
};

// `track` starts as all zeros.
void slice_track_init(struct track *track, struct fxt_thread id, bool is_shared);
void slice_track_free(struct slice_tracker *slices, struct track *track);

void slice_allow_unmatched(struct track *track, uint64_t first_seen);
void slice_forbid_unmatched(struct track *track);

// A slice on a CPU's track that spans a switch belongs to the thread. It is closed there, and
// continued where and when that runs next. If that is never, `thread` or `cpu` is NULL.
void slice_carry(struct slice_tracker *slices, struct track *cpu, struct track *thread,
                 uint64_t ticks);
void slice_continue(struct slice_tracker *slices, struct track *cpu, struct track *thread,
                    uint64_t ticks);

// Ends the deferred slice at `depth`, under the label given now.
void slice_end_deferred(struct slice_tracker *slices, struct track *track, struct stamp stamp,
                        uint32_t depth, struct label *label, struct arg_list args);

// A whole slice that the kernel timed itself, and logged at its end. It may enclose earlier ones,
// as far back as slice_expect_complete() was first called.
void slice_expect_complete(struct slice_tracker *slices, struct track *track);
void slice_complete(struct slice_tracker *slices, struct track *track, struct stamp stamp,
                    uint64_t start, struct label *label, struct arg_list args);

// The same slice where events come in the order of their starts: it is begun, and later ended, by
// stamps of one record.
void slice_end_timed(struct slice_tracker *slices, struct track *track, struct stamp stamp,
                     struct label *label, struct arg_list args);

// Whether the timed slice of this record was begun on the track.
bool slice_awaits_timed_end(const struct track *track, uint64_t offset);

// A timed slice with nothing inside it.
void slice_leaf(struct slice_tracker *slices, struct track *track, struct stamp stamp, uint64_t end,
                struct label *label, struct arg_list args);

// Where records may be lost, it closes all but the timed slices and those around them.
void slice_close_unsure(struct slice_tracker *slices, struct track *track, uint64_t ticks);

// For an end whose begin is known to be missing.
void slice_end_unmatched(struct slice_tracker *slices, struct track *track, struct stamp stamp,
                         struct label *label, enum slice_kind kind, struct arg_list args);

void slice_begin_slow(struct slice_tracker *slices, struct track *track, struct stamp stamp,
                      struct label *label, enum slice_kind kind, struct arg_list args);
void slice_end_slow(struct slice_tracker *slices, struct track *track, struct stamp stamp,
                    struct label *label, enum slice_kind kind, struct arg_list args);
uint64_t slice_instant_slow(struct slice_tracker *slices, struct track *track,
                            enum ktrace_kind source, uint64_t ticks, struct label *label,
                            struct arg_list args);
void slice_close_slow(struct slice_tracker *slices, struct track *track, uint32_t depth,
                      uint64_t ticks, bool is_unfinished);
uint64_t slice_place_slow(struct track *track, uint64_t ticks);
void slice_start_run_slow(struct slice_tracker *slices, struct track *track, uint64_t ticks);

// How many slices lie under the innermost open one with this label.
#define SLICE_NOT_OPEN UINT32_MAX
static inline uint32_t slice_depth_of(const struct track *track, const struct label *label)
{
    uint32_t depth = track->depth - 1;
    while (depth != SLICE_NOT_OPEN && track->stack[depth].label->id != label->id)
        depth--;
    return depth;
}

static inline bool slice_top_is(const struct track *track, enum slice_kind kind)
{
    return track->depth > 0 && track->stack[track->depth - 1].kind == kind;
}

// Closes any slices at `depth` and above, marked as unfinished or not.
static inline void slice_close_from(struct slice_tracker *slices, struct track *track,
                                    uint32_t depth, uint64_t ticks, bool is_unfinished)
{
    if (depth < track->depth)
        slice_close_slow(slices, track, depth, ticks, is_unfinished);
}

// For a label whose slices do not nest: if one is open, it has lost its end.
static inline void slice_close_lost(struct slice_tracker *slices, struct track *track,
                                    const struct label *label, uint64_t ticks)
{
    slice_close_from(slices, track, slice_depth_of(track, label), ticks, true);
}

// Lets the next slice stand for the deferred one on top too.
static inline void slice_absorb_top(struct track *track)
{
    assert(slice_top_is(track, SLICE_DEFERRED));
    track->stack[track->depth - 1].kind = SLICE_ABSORBED;
}

static inline void slice_start_run(struct slice_tracker *slices, struct track *track,
                                   uint64_t ticks)
{
    if (track->fast_depth == 0)
        slice_start_run_slow(slices, track, ticks);
    // Where no switch says when the thread last ran, its events do.
    if (!track->has_left_cpu)
        track->off_since = track->min_ticks;
    track->late_from = track->min_ticks;
    track->run_start = ticks;
    track->min_ticks = max_u64(track->min_ticks, ticks);
}

static inline void slice_end_run(struct track *track, uint64_t ticks)
{
    track->off_since = ticks;
    track->has_left_cpu = true;
}

// Where an event with this time goes on the track.
static inline uint64_t slice_place(struct track *track, uint64_t ticks)
{
    if (ticks <= track->min_ticks)
        return slice_place_slow(track, ticks);
    track->min_ticks = ticks;
    return ticks;
}

// Perfetto ties an arrow to the slice that its thread opened last. So that this is the one at
// `ticks` even if that is written much later, nothing else may start in the same nanosecond.
static inline void slice_reserve(const struct slice_tracker *slices, struct track *track,
                                 uint64_t ticks)
{
    track->reserved_until = max_u64(track->reserved_until, ticks + slices->context->nanosecond);
    track->min_ticks = max_u64(track->min_ticks, track->reserved_until);
}

static ALWAYS_INLINE bool slice_append_fast(struct slice_tracker *slices, struct track *track,
                                            enum fxt_event_type type, enum ktrace_kind source,
                                            uint64_t ticks, struct label *label,
                                            struct arg_list args, uint64_t start, bool is_brief)
{
    struct emitter *emitter = &slices->emitter;
    const struct sources sources = {sources_of(source).start, SOURCE_NONE, is_brief};
    if (ticks <= track->min_ticks ||
        !emit_event_fast(emitter, sources, type, &track->id, ticks, label, args, start))
        return false;
    emit_count(emitter, source);
    track->min_ticks = ticks;
    return true;
}

static ALWAYS_INLINE bool slice_begin_fast(struct slice_tracker *slices, struct track *track,
                                           struct stamp stamp, struct label *label,
                                           enum slice_kind kind, struct arg_list args)
{
    const uint64_t ticks = stamp.ticks;
    const uint32_t depth = track->depth;
    const bool is_call = kind == SLICE_SYSCALL && label_is_call(label);
    if (depth >= track->fast_depth || ticks <= track->min_ticks)
        return false;
    if (kind == SLICE_DEFERRED) {
        emit_absorbed(&slices->emitter, stamp.source, &track->id, ticks, label);
        slice_reserve(slices, track, ticks);
    } else if (!slice_append_fast(slices, track, FXT_BEGIN, stamp.source, ticks, label, args, 0,
                                  false)) {
        return false;
    }
    track->stack[depth] = (struct open_slice){label, ticks, kind, 0};
    track->depth = depth + 1;
    slices->open_calls += is_call;
    return true;
}

static ALWAYS_INLINE bool slice_end_fast(struct slice_tracker *slices, struct track *track,
                                         struct stamp stamp, struct label *label,
                                         enum slice_kind kind, struct arg_list args)
{
    const uint32_t depth = track->depth - 1;
    const bool is_call = kind == SLICE_SYSCALL && label_is_call(label);
    if (depth >= track->fast_depth || track->stack[depth].label != label ||
        !slice_append_fast(slices, track, FXT_END, stamp.source, stamp.ticks, label, args,
                           track->stack[depth].start,
                           kind == SLICE_SYSCALL && depth == 0 && label->role < SYSCALL_CALL &&
                               track->stack[depth].start > track->run_start &&
                               track->run_start > track->off_since))
        return false;
    track->depth = depth;
    slices->open_calls -= is_call;
    return true;
}

static ALWAYS_INLINE void slice_begin(struct slice_tracker *slices, struct track *track,
                                      struct stamp stamp, struct label *label, enum slice_kind kind,
                                      struct arg_list args)
{
    struct fxt_arg copy[FXT_MAX_ARGS];
    if (!slice_begin_fast(slices, track, stamp, label, kind, args))
        slice_begin_slow(slices, track, stamp, label, kind, emit_copy_args(copy, args));
}

static ALWAYS_INLINE void slice_end(struct slice_tracker *slices, struct track *track,
                                    struct stamp stamp, struct label *label, enum slice_kind kind,
                                    struct arg_list args)
{
    struct fxt_arg copy[FXT_MAX_ARGS];
    if (!slice_end_fast(slices, track, stamp, label, kind, args))
        slice_end_slow(slices, track, stamp, label, kind, emit_copy_args(copy, args));
}

// A begin and its end with nothing between or around them, as one record. The caller accounts
// for them.
static ALWAYS_INLINE bool slice_pair_fast(struct slice_tracker *slices, struct track *track,
                                          struct stamp begin, struct stamp end, struct label *label)
{
    struct emitter *emitter = &slices->emitter;
    const struct sources sources = {sources_of(begin.source).start, sources_of(end.source).start,
                                    true};
    if (track->depth > 0 || track->fast_depth == 0 || begin.ticks <= track->min_ticks ||
        end.ticks < begin.ticks ||
        !emit_event_fast(emitter, sources, FXT_COMPLETE, &track->id, begin.ticks, label, NO_ARGS,
                         end.ticks))
        return false;
    track->min_ticks = end.ticks;
    return true;
}

// Returns the time that it got. `source` is as in emitter.h.
static ALWAYS_INLINE uint64_t slice_instant_at(struct slice_tracker *slices, struct track *track,
                                               enum ktrace_kind source, uint64_t ticks,
                                               struct label *label, struct arg_list args)
{
    if (track->fast_depth != 0 &&
        slice_append_fast(slices, track, FXT_INSTANT, source, ticks, label, args, 0, false))
        return ticks;
    struct fxt_arg copy[FXT_MAX_ARGS];
    return slice_instant_slow(slices, track, source, ticks, label, emit_copy_args(copy, args));
}

static ALWAYS_INLINE void slice_instant(struct slice_tracker *slices, struct track *track,
                                        struct stamp stamp, struct label *label,
                                        struct arg_list args)
{
    slice_instant_at(slices, track, stamp.source, stamp.ticks, label, args);
}

// An instant that an arrow can be tied to.
static ALWAYS_INLINE struct anchor slice_anchor(struct slice_tracker *slices, struct track *track,
                                                struct stamp stamp, struct label *label,
                                                struct arg_list args)
{
    // An earlier time could be that of a slice, which would then take the arrow.
    uint64_t ticks = stamp.ticks;
    if (ticks < track->min_ticks && ticks >= track->run_start && !track->is_shared)
        ticks = track->min_ticks;
    ticks = slice_instant_at(slices, track, stamp.source, ticks, label, args);
    slice_reserve(slices, track, ticks);
    return (struct anchor){track->id, ticks};
}

#endif

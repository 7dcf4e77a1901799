// Writes slices and instants, and keeps them well formed: times rise on each track, slices nest,
// every begin gets an end, and an end with no begin closes nothing else.
//
// A slice with anything inside is written as a begin and an end, not as one complete event:
// Perfetto keeps ties in file order, so only that form nests however coarse the clock is.
#ifndef IMPORT_SLICES_H
#define IMPORT_SLICES_H

#include "import/state.h"

void track_init(struct importer *importer, struct track *track, struct fxt_thread id);

// From `ticks` on, the track may show the ends of slices whose start is missing.
void track_make_fresh(struct importer *importer, struct track *track, uint64_t ticks);
// For a fresh thread that left its CPU at `left` and is back at `ticks`.
void track_resume_freshness(struct importer *importer, struct track *track, uint64_t left,
                            uint64_t ticks);
void track_end_freshness(struct importer *importer, struct track *track);

// Closes the slices at `depth` and above, marked as unfinished or not.
void close_slices(struct importer *importer, struct track *track, uint32_t depth, uint64_t ticks,
                  bool is_unfinished);

// How many slices lie under the innermost open one with this label; NOT_OPEN if there is none.
#define NOT_OPEN UINT32_MAX
uint32_t depth_of(const struct track *track, const struct label *label);

// Ends the slice of kind SLICE_GUEST or SLICE_FAULT_ENTRY at `depth`, under the label given now.
void slice_reveal(struct importer *importer, struct track *track, uint32_t depth,
                  const struct ktrace_event *event, struct label *label, struct args args);

// For an end whose begin is known to be missing.
void slice_end_alone(struct importer *importer, struct track *track,
                     const struct ktrace_event *event, struct label *label, enum slice_kind kind,
                     struct args args);

// For a track that may get such slices as the next: the sooner, the more they can enclose.
void track_keep_history(struct importer *importer, struct track *track);

// A whole slice that the kernel timed itself. It may enclose earlier ones.
void slice_complete(struct importer *importer, struct track *track, uint64_t start,
                    const struct ktrace_event *event, struct label *label, struct args args);

// A counter's sample or a part of an async span, neither of which nests.
void write_unnested(struct importer *importer, const struct ktrace_event *source,
                    const struct fxt_event *event);

// For a record that is absorbed by another's output.
void write_stand_in(struct importer *importer, const struct ktrace_event *event,
                    struct track *track, uint64_t ticks, struct label *label);

// The careful halves of the functions below.
uint64_t place_late_time(struct track *track, uint64_t ticks);
void begin_with_care(struct importer *importer, const struct ktrace_event *event, uint64_t ticks,
                     struct track *track, struct label *label, enum slice_kind kind,
                     struct args args);
void end_with_care(struct importer *importer, const struct ktrace_event *event, struct track *track,
                   struct label *label, enum slice_kind kind, struct args args);
struct anchor instant_with_care(struct importer *importer, const struct ktrace_event *event,
                                struct track *track, uint64_t ticks, struct label *label,
                                struct args args);

struct arg_buffer {
    struct fxt_arg list[FXT_MAX_ARGS];
};

// The careful halves get a copy. A handler's own array then never leaves it, and the compiler can
// build the record straight from registers.
static ALWAYS_INLINE struct args copy_args(struct arg_buffer *buffer, struct args args)
{
    for (size_t i = 0; i < args.count; i++)
        buffer->list[i] = args.list[i];
    return args.count > 0 ? (struct args){buffer->list, args.count} : NO_ARGS;
}

// Where an event with this time goes on the track.
static inline uint64_t place_time(struct track *track, uint64_t ticks)
{
    if (ticks <= track->floor)
        return place_late_time(track, ticks);
    track->floor = ticks;
    return ticks;
}

static inline struct open_slice *top_slice(const struct track *track)
{
    return track->depth > 0 ? &track->slices[track->depth - 1] : NULL;
}

// Perfetto ties an arrow to the slice that its thread opened last. So that this is the anchor
// even if the arrow is written much later, nothing else may start in the same nanosecond.
static inline void keep_clear(const struct importer *importer, struct track *track, uint64_t ticks)
{
    track->clear_until = max_u64(track->clear_until, ticks + importer->nanosecond);
    track->floor = max_u64(track->floor, track->clear_until);
}

// Writes an event as it is, with no regard to the track's order.
static ALWAYS_INLINE void write_on(struct importer *importer, struct fxt_thread *thread,
                                   enum fxt_event_type type, uint64_t ticks, struct label *label,
                                   struct args args, uint64_t extra)
{
    struct fxt_writer *writer = &importer->writer;
    struct arg_buffer buffer;
    if (fxt_is_ready(writer, thread, &label->fxt))
        fxt_put_event(
            writer,
            &(struct fxt_event){type, thread, &label->fxt, ticks, args.list, args.count, extra},
            label->fxt.refs);
    else
        fxt_write_event(writer,
                        &(struct fxt_event){type, thread, &label->fxt, ticks,
                                            copy_args(&buffer, args).list, args.count, extra});
}

// Writes the event if it is in order and the writer is ready for it. Returns whether it did.
static ALWAYS_INLINE bool append_event(struct importer *importer, struct track *track,
                                       enum fxt_event_type type, uint64_t ticks,
                                       struct label *label, struct args args)
{
    if (ticks <= track->floor || !fxt_is_ready(&importer->writer, &track->id, &label->fxt))
        return false;
    fxt_put_event(
        &importer->writer,
        &(struct fxt_event){type, &track->id, &label->fxt, ticks, args.list, args.count, 0},
        label->fxt.refs);
    track->floor = ticks;
    return true;
}

// Whether an end with this label would simply close the innermost slice.
static inline bool ends_plainly(const struct track *track, const struct label *label)
{
    return track->depth - 1 < track->plain_depth && track->slices[track->depth - 1].label == label;
}

// These two do nothing, and return false, unless the event needs no care.
static ALWAYS_INLINE bool try_begin(struct importer *importer, const struct ktrace_event *event,
                                    struct track *track, struct label *label, enum slice_kind kind,
                                    struct args args)
{
    const uint64_t ticks = event->ticks;
    const uint32_t depth = track->depth;
    if (depth >= track->plain_depth ||
        (kind < SLICE_GUEST ? !append_event(importer, track, FXT_BEGIN, ticks, label, args)
                            : ticks <= track->floor))
        return false;
    if (kind >= SLICE_GUEST)
        keep_clear(importer, track, ticks);
    importer->counts->converted[event->kind]++;
    struct open_slice *slice = &track->slices[depth];
    slice->label = label;
    slice->start = ticks;
    slice->kind = kind;
    track->depth = depth + 1;
    return true;
}

static ALWAYS_INLINE bool try_end(struct importer *importer, const struct ktrace_event *event,
                                  struct track *track, struct label *label, struct args args)
{
    if (!ends_plainly(track, label) ||
        !append_event(importer, track, FXT_END, event->ticks, label, args))
        return false;
    importer->counts->converted[event->kind]++;
    track->depth--;
    return true;
}

// A begin and its end with nothing between them, as one record. Does nothing, and returns false,
// unless they need no care.
static ALWAYS_INLINE bool try_whole_slice(struct importer *importer, struct track *track,
                                          const struct ktrace_event *event, struct label *label)
{
    const uint64_t start = event[0].ticks;
    const uint64_t end = event[1].ticks;
    if (track->depth > 0 || track->plain_depth == 0 || start <= track->floor || end < start ||
        !fxt_is_ready(&importer->writer, &track->id, &label->fxt))
        return false;
    track->floor = end;
    importer->counts->converted[event[0].kind]++;
    importer->counts->converted[event[1].kind]++;
    fxt_put_event(&importer->writer,
                  &(struct fxt_event){FXT_COMPLETE, &track->id, &label->fxt, start, NULL, 0, end},
                  label->fxt.refs);
    return true;
}

static ALWAYS_INLINE void slice_begin(struct importer *importer, const struct ktrace_event *event,
                                      struct track *track, struct label *label,
                                      enum slice_kind kind, struct args args)
{
    struct arg_buffer buffer;
    if (!try_begin(importer, event, track, label, kind, args))
        begin_with_care(importer, event, event->ticks, track, label, kind,
                        copy_args(&buffer, args));
}

static ALWAYS_INLINE void slice_end(struct importer *importer, const struct ktrace_event *event,
                                    struct track *track, struct label *label, enum slice_kind kind,
                                    struct args args)
{
    struct arg_buffer buffer;
    if (!try_end(importer, event, track, label, args))
        end_with_care(importer, event, track, label, kind, copy_args(&buffer, args));
}

static ALWAYS_INLINE struct anchor instant_at(struct importer *importer,
                                              const struct ktrace_event *event, struct track *track,
                                              uint64_t ticks, struct label *label, struct args args)
{
    if (track->plain_depth != 0 && append_event(importer, track, FXT_INSTANT, ticks, label, args)) {
        importer->counts->converted[event->kind]++;
        return (struct anchor){track->id, ticks};
    }
    struct arg_buffer buffer;
    return instant_with_care(importer, event, track, ticks, label, copy_args(&buffer, args));
}

static ALWAYS_INLINE void write_instant(struct importer *importer, struct track *track,
                                        const struct ktrace_event *event, struct label *label,
                                        struct args args)
{
    instant_at(importer, event, track, event->ticks, label, args);
}

static ALWAYS_INLINE struct anchor write_anchor(struct importer *importer, struct track *track,
                                                const struct ktrace_event *event,
                                                struct label *label, struct args args)
{
    // An earlier time could be that of a slice, which would then take the arrow.
    const uint64_t ticks = event->ticks;
    const uint64_t in_order = ticks >= track->run_start && !track->takes_only_instants
                                  ? max_u64(ticks, track->floor)
                                  : ticks;
    const struct anchor anchor = instant_at(importer, event, track, in_order, label, args);
    keep_clear(importer, track, anchor.ticks);
    return anchor;
}

#endif

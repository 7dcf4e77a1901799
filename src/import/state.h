// What the importer knows at one point of the trace. Each part belongs to the module named beside
// it; the others only read it.
#ifndef IMPORT_STATE_H
#define IMPORT_STATE_H

#include "base/pool.h"
#include "import/labels.h"
#include "import/track.h"
#include "ktrace/reader.h"
#include "ktrace/records/record_counts.h"

// ---- threads.c ----

enum idleness {
    IDLENESS_UNKNOWN,
    IS_IDLE,
    IS_NOT_IDLE,
};

struct carried_slice {
    struct label *label;
    enum slice_kind kind;
};

struct thread {
    struct thread *newer; // in order of joining a segment
    struct thread *older;
    uint64_t key;       // see thread_key()
    uint64_t ready_key; // the key while its events can go straight to its track, else NOT_READY
    struct cpu *cpu;    // where it runs, if that is known
    uint64_t segment;   // the last one in which it did anything
    struct track track;
    uint64_t run_segment; // the last one in which it was on a CPU
    uint64_t off_since;
    const char *foreseen_name;
    struct interned *logged_name; // of a kernel thread known by its address
    enum idleness idleness;
    bool has_process;
    bool is_announced;
    bool may_have_been_released;
    bool is_listed;
    bool is_buried;
    bool was_born_in_trace;
    bool has_left_a_cpu;
    bool run_is_logged; // it came on its CPU by a record, not by a repair

    uint32_t deadline_ns;
    uint32_t carried_count; // its CPU's slices that were open when it left
    uint32_t carried_capacity;
    struct carried_slice *carried;

    uint64_t last_ipc_ticks; // channels.c
    bool is_waiting;         // wakeups.c, with the rest
    uint64_t queue;
    uint64_t wakes_at_block;
    uint64_t gaps_at_block;
    uint64_t wakes_at_switch_in;
};

enum {
    RECENT_THREADS = 1024,
    GRAVEYARD_SIZE = 256,
    RELEASED_KOID_WORDS = 16384,
};

struct threads {
    struct thread *recent[RECENT_THREADS]; // by koid; never NULL, but perhaps another thread
    struct map by_key;
    struct map processes;
    struct pool thread_pool;
    struct pool process_pool;
    struct thread *newest;
    struct thread *oldest;
    struct thread *graveyard[GRAVEYARD_SIZE];
    uint64_t burials;
    uint32_t made_up_count;
    uint64_t highest_released;
    uint64_t released[RELEASED_KOID_WORDS]; // a bit for each koid, modulo their number
    struct thread nobody;
    struct track unknown_track;
    struct track marker_track;
    struct fxt_thread stand_in_idle;
};

// ---- cpus.c ----

struct cpu {
    struct track *user_track; // of `current`, if that can make syscalls
    struct thread *current;   // NULL if not known
    struct track track;
    uint8_t number;
    uint8_t priority;
    bool has_track;
    bool has_run;           // in this segment
    bool is_in_fault_entry; // for when `current` is not known
    struct fxt_thread idle; // its tid is 0 until it is seen

    // lookahead.c: how far the window has been searched for this CPU's next switch
    uint64_t searched_to;
    uint64_t last_hole;
};

// ---- schedule_log.c ----

struct logged_switch {
    struct fxt_switch change; // of a wakeup, `in` is the thread
    bool is_wakeup;
    bool is_logged; // it stands for a record
};

struct schedule_log {
    uint64_t latest; // the time of the newest switch
    bool takes_first_runs;
    struct logged_switch *held;
    uint64_t held_from;
    uint64_t held_to;
    uint64_t written_ticks;
    struct fxt_switch first_runs[KTRACE_MAX_CPUS];
    size_t first_run_count;
};

// ---- importer.c ----

enum {
    KEPT_KOID_WORDS = 1024
};

struct channel_ends;
struct channels;
struct wakeups;

// A segment is a stretch of the trace with nothing much missing: pauses and large holes end one.
struct importer {
    struct fxt_writer writer;
    struct record_counts *counts;
    const struct ktrace_reader *reader;
    const struct options *options;
    struct diagnostics *diagnostics;
    struct heap *heap;

    bool notes_sources;
    bool has_origin;
    uint64_t origin;
    uint64_t end;
    uint64_t nanosecond; // the fewest ticks that Perfetto always tells apart
    uint64_t segment;    // from 1
    uint64_t segment_start;
    uint64_t gaps; // of any size, so far
    bool cpus_are_resolved;
    bool has_switches;
    uint32_t cpu_count;
    uint64_t next_inference; // the position at which lookahead.c may search the whole window again
    uint32_t calls_in_progress;
    struct thread *last_switched_in;
    uint64_t wake_count; // wakeups.c

    uint64_t flow_count; // arrows.c, with the next three
    struct map named_flows;
    struct map priority_chains;
    struct pool flow_pool;

    uint64_t kept_koids[KEPT_KOID_WORDS]; // see may_be_kept()
    struct channel_ends *channel_ends;
    struct channels *channels;
    struct wakeups *wakeups;
    struct threads threads;
    struct schedule_log schedule;
    struct labels labels;
    struct cpu cpus[KTRACE_MAX_CPUS];
};

static inline void note_kept(struct importer *importer, uint32_t koid)
{
    importer->kept_koids[koid / 64 % KEPT_KOID_WORDS] |= UINT64_C(1) << koid % 64;
}

// False only if no thread, process or channel end has had this koid. Most deleted objects are of
// other types, and this spares them three searches.
static inline bool may_be_kept(const struct importer *importer, uint32_t koid)
{
    return (importer->kept_koids[koid / 64 % KEPT_KOID_WORDS] >> koid % 64 & 1) != 0;
}

static inline struct label *fixed_label(struct importer *importer, enum fixed_label label)
{
    return importer->labels.fixed[label];
}

// The name of the kind in lower case, in its usual group.
static inline struct label *kind_label(struct importer *importer, enum ktrace_kind kind)
{
    return importer->labels.of_kind[kind];
}

static inline struct fxt_arg spelled_arg(struct importer *importer, uint16_t name,
                                         enum ktrace_format format, uint32_t value)
{
    return fxt_string_arg(
        name, fxt_string_ref(&importer->writer, spelled(&importer->labels, format, value)));
}

static inline void drop_record(struct importer *importer, const struct ktrace_event *event,
                               enum drop_reason reason)
{
    importer->counts->dropped[event->kind]++;
    importer->counts->dropped_for[reason]++;
}

// Counts a record whose output is written next.
static inline void note_source(struct importer *importer, enum ktrace_kind kind)
{
    importer->counts->converted[kind]++;
    if (importer->notes_sources)
        fxt_write_source_note(importer->writer.output, (uint8_t)kind, false);
}

#endif

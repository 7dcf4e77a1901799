#include "import/trackers/thread_tracker.h"

#include "import/common/lookahead.h"

#include <inttypes.h>
#include <stdio.h>

// Made-up ids. Perfetto shows an id beside each name and keeps only 32 bits, so they are taken
// from below Zircon's first koid, or from a high range if the capture has koids that small.
enum {
    FIRST_CPU_ID = 100,
    MARKER_ID = FIRST_CPU_ID + KTRACE_MAX_CPUS,
    UNKNOWN_THREAD_ID,
    MADE_UP_IDLE_ID,
    UNKNOWN_PROCESS_ID,
    FIRST_KERNEL_THREAD_ID = 400,
    HIGH_IDS = 0x71000000,
    HIGH_ID_COUNT = 0x08000000,
};

enum {
    MAX_LIVE_THREADS = 131072
};

struct process {
    const char *previewed_name;
    bool is_written;
};

static uint32_t made_up_id(const struct thread_tracker *threads, uint32_t small_id)
{
    const bool is_small = small_id < KTRACE_FIRST_KOID && !threads->context->has_small_koids;
    return is_small ? small_id : HIGH_IDS + (small_id - FIRST_CPU_ID) % HIGH_ID_COUNT;
}

static bool may_be_made_up(const struct thread_tracker *threads, uint32_t koid)
{
    return koid - HIGH_IDS < HIGH_ID_COUNT ||
           (koid >= FIRST_CPU_ID && made_up_id(threads, koid) == koid);
}

static bool is_given(const char *name)
{
    return name != NULL && name[0] != '\0';
}

// ---- Processes ----

// Returns NULL past the limit.
static struct process *find_process(struct thread_tracker *threads, uint32_t pid)
{
    struct process *process = map_get(&threads->processes, pid);
    if (process != NULL || threads->processes.count == MAX_LIVE_THREADS)
        return process;
    process = pool_take(&threads->process_pool);
    *process = (struct process){0};
    map_put(&threads->processes, pid, process);
    koid_set_add(&threads->seen, pid);
    return process;
}

// Writes the process under `name`. With none, it writes only one that has not been yet.
static void write_process(struct thread_tracker *threads, enum ktrace_kind source, uint32_t pid,
                          const char *name)
{
    struct emitter *emitter = &threads->slices->emitter;
    struct process *process = find_process(threads, pid);
    if (process != NULL && process->is_written && !is_given(name)) {
        emit_count(emitter, source);
        return;
    }
    name = name == NULL && process != NULL ? process->previewed_name : name;
    char made_up[32];
    if (!is_given(name)) {
        snprintf(made_up, sizeof made_up, "process %" PRIu64, fxt_koid(&emitter->writer, pid));
        name = pid == made_up_id(threads, UNKNOWN_PROCESS_ID) ? FXT_UNKNOWN_PROCESS
               : pid == 0                                     ? "kernel"
                                                              : made_up;
    }
    if (process != NULL)
        *process = (struct process){.is_written = true};
    emit_process(emitter, source, pid, name);
}

void thread_tracker_init(struct thread_tracker *threads, struct slice_tracker *slices,
                         struct wakeup_tracker *wakeups)
{
    struct heap *heap = slices->context->heap;
    threads->context = slices->context;
    threads->slices = slices;
    threads->wakeups = wakeups;
    map_init(&threads->by_key, heap);
    map_init(&threads->processes, heap);
    pool_init(&threads->thread_pool, heap, sizeof(struct thread));
    pool_init(&threads->process_pool, heap, sizeof(struct process));
    threads->ends.newer = threads->ends.older = &threads->ends;
    threads->ends.fast_key = THREAD_NO_KEY;
    for (size_t i = 0; i < COUNT_OF(threads->recent); i++)
        threads->recent[i] = &threads->ends;
}

void thread_name_process(struct thread_tracker *threads, uint32_t pid, const char *name)
{
    write_process(threads, NO_SOURCE_RECORD, pid, name);
}

uint32_t thread_unknown_process(struct thread_tracker *threads)
{
    const uint32_t pid = made_up_id(threads, UNKNOWN_PROCESS_ID);
    thread_name_process(threads, pid, NULL);
    return pid;
}

// ---- Lifetimes ----

static void unlink_thread(struct thread *thread)
{
    thread->newer->older = thread->older;
    thread->older->newer = thread->newer;
    thread->newer = thread->older = thread;
}

static void relink(struct thread_tracker *threads, struct thread *thread, bool as_newest)
{
    unlink_thread(thread);
    thread->older = as_newest ? threads->ends.older : &threads->ends;
    thread->newer = thread->older->newer;
    thread->older->newer = thread->newer->older = thread;
}

struct thread *thread_find(struct thread_tracker *threads, uint64_t key)
{
    struct thread *thread = thread_get(threads, key);
    if (thread != NULL)
        return thread;
    thread = pool_take(&threads->thread_pool);
    *thread =
        (struct thread){.newer = thread, .older = thread, .key = key, .fast_key = THREAD_NO_KEY};
    thread->has_process = !thread_has_koid(thread);
    thread->may_be_released =
        key <= threads->highest_released && koid_set_may_have(&threads->released, (uint32_t)key);
    map_put(&threads->by_key, key, thread);
    if (thread_has_koid(thread))
        koid_set_add(&threads->seen, (uint32_t)key);
    relink(threads, thread, false);
    return thread;
}

static void deactivate(struct thread_tracker *threads, struct thread *thread, uint64_t ticks)
{
    slice_close_unsure(threads->slices, &thread->track, ticks);
    slice_continue(threads->slices, NULL, &thread->track, ticks);
    wakeup_stop_waiting(&thread->waiter);
    thread->fast_key = THREAD_NO_KEY;
    thread->segment = 0;
}

static void release(struct thread_tracker *threads, struct thread *thread, uint64_t ticks)
{
    assert(thread->cpu == NULL && !thread->is_dead);
    slice_close_from(threads->slices, &thread->track, 0, ticks, true);
    deactivate(threads, thread, ticks);
    unlink_thread(thread);
    map_remove(&threads->by_key, thread->key);
    if (thread_has_koid(thread) && thread->is_written) {
        threads->highest_released = max_u64(threads->highest_released, thread->key);
        koid_set_add(&threads->released, (uint32_t)thread->key);
    }
    slice_track_free(threads->slices, &thread->track);
    // `recent` may still point here, but an inactive thread passes none of its readers' checks.
    pool_give(&threads->thread_pool, thread);
}

// A CPU can still have an idle thread as its current one after that has left another CPU.
static bool is_in_use(const struct thread *thread)
{
    return thread->cpu != NULL || thread->idleness == IS_IDLE;
}

void thread_deactivate(struct thread_tracker *threads, struct thread *thread, uint64_t ticks)
{
    deactivate(threads, thread, ticks);
    relink(threads, thread, false);
}

void thread_deactivate_waiting(struct thread_tracker *threads, uint64_t ticks)
{
    for (struct thread *thread = threads->ends.older, *older = NULL; thread->segment != 0;
         thread = older) {
        older = thread->older;
        if (thread->cpu != NULL)
            relink(threads, thread, true);
        else
            deactivate(threads, thread, ticks);
    }
}

// A koid is not reused, but records can still name it for a while, so the dead are kept that
// long. An address is reused, and the next thread there needs a tid of its own.
void thread_mark_dead(struct thread_tracker *threads, struct thread *thread, uint64_t ticks)
{
    if (is_in_use(thread) || (thread->is_dead && thread->segment == 0))
        return;
    if (!thread_has_koid(thread)) {
        release(threads, thread, ticks);
        return;
    }
    slice_close_from(threads->slices, &thread->track, 0, ticks, true);
    thread_deactivate(threads, thread, ticks);
    if (thread->is_dead)
        return;
    thread->is_dead = true;
    struct thread **slot =
        &threads->recently_dead[threads->deaths++ % COUNT_OF(threads->recently_dead)];
    struct thread *expired = *slot;
    *slot = thread;
    if (expired == NULL)
        return;
    expired->is_dead = false;
    if (expired->segment == 0 && !is_in_use(expired))
        release(threads, expired, ticks);
}

void thread_note_deletion(struct thread_tracker *threads, uint32_t koid, uint64_t ticks)
{
    // Most deleted objects are of other types, and this spares them two searches.
    if (!koid_set_may_have(&threads->seen, koid))
        return;
    struct thread *thread = thread_get(threads, koid);
    if (thread != NULL) {
        thread_mark_dead(threads, thread, ticks);
    } else if (koid != 0 && map_get(&threads->processes, koid) != NULL) {
        pool_give(&threads->process_pool, map_remove(&threads->processes, koid));
        emit_process_end(&threads->slices->emitter, koid);
    }
}

bool thread_is_over_limit(const struct thread_tracker *threads)
{
    return threads->by_key.count > MAX_LIVE_THREADS || threads->processes.count == MAX_LIVE_THREADS;
}

void thread_enforce_limit(struct thread_tracker *threads, struct stamp stamp)
{
    diagnostics_add(threads->context->diagnostics, DIAG_THREAD_LIMIT, stamp.offset,
                    "more than %d threads or processes are alive near byte %" PRIu64
                    "; some were forgotten, and can lack their names",
                    MAX_LIVE_THREADS, stamp.offset);
    struct thread *thread = threads->ends.newer;
    while (thread != &threads->ends && threads->by_key.count > MAX_LIVE_THREADS) {
        struct thread *newer = thread->newer;
        const bool awaits_name = thread->previewed_name != NULL && !thread->is_written;
        if (thread->cpu == NULL && !thread->is_dead && !awaits_name)
            release(threads, thread, stamp.ticks);
        thread = newer;
    }
}

// ---- Identity ----

void thread_set_process(struct thread *thread, uint32_t pid)
{
    if (thread->is_written || !thread_has_koid(thread))
        return;
    thread->pid = pid;
    thread->has_process = true;
}

void thread_note_birth(struct thread_tracker *threads, uint32_t koid, uint32_t pid)
{
    struct thread *thread = thread_find(threads, koid);
    thread_set_process(thread, pid);
    thread->was_born_in_trace = true;
}

static void fix_ids(struct thread_tracker *threads, struct thread *thread)
{
    const uint32_t koid = thread_has_koid(thread) ? (uint32_t)thread->key : 0;
    if (thread->has_process || lookahead_process_of(threads->context->window, koid, &thread->pid))
        thread_name_process(threads, thread->pid, NULL);
    else
        thread->pid = thread_unknown_process(threads);
    // A released thread's koid stands for its old process and state already.
    const bool keeps_koid = koid != 0 && !thread->may_be_released && !may_be_made_up(threads, koid);
    const uint32_t tid =
        keeps_koid ? koid : made_up_id(threads, FIRST_KERNEL_THREAD_ID + threads->made_up_count++);
    slice_track_init(&thread->track, (struct fxt_thread){thread->pid, tid, 0}, false);
    thread->is_written = true;
}

static void write_name(struct thread_tracker *threads, enum ktrace_kind source, uint64_t key,
                       struct fxt_thread id, const char *name)
{
    struct emitter *emitter = &threads->slices->emitter;
    char made_up[40];
    if (!is_given(name))
        snprintf(made_up, sizeof made_up,
                 key <= UINT32_MAX ? "thread %" PRIu64 : "kernel thread %#" PRIx64,
                 fxt_koid(&emitter->writer, (uint32_t)key));
    emit_thread(emitter, source, id, is_given(name) ? name : made_up);
}

void thread_name(struct thread_tracker *threads, struct fxt_thread id, const char *name)
{
    write_name(threads, NO_SOURCE_RECORD, id.tid, id, name);
}

struct thread *thread_find_named(struct thread_tracker *threads, struct fxt_thread id)
{
    struct thread *thread = thread_find(threads, id.tid);
    if (!thread->is_written) {
        slice_track_init(&thread->track, id, false);
        thread->idleness = IS_NOT_IDLE;
        thread->is_written = true;
    }
    return thread;
}

// As write_process().
static void write_kernel_object(struct thread_tracker *threads, enum ktrace_kind source,
                                struct thread *thread, const char *name)
{
    struct emitter *emitter = &threads->slices->emitter;
    if (thread->is_written && !is_given(name)) {
        emit_count(emitter, source);
        return;
    }
    if (!thread->is_written)
        fix_ids(threads, thread);
    if (is_given(name) && thread->idleness == IDLENESS_UNKNOWN &&
        strncmp(name, "idle", strlen("idle")) != 0)
        thread->idleness = IS_NOT_IDLE;
    write_name(threads, source, thread->key, thread->track.id, name);
}

static struct thread *find_named_thread(struct thread_tracker *threads,
                                        const struct ktrace_event *event)
{
    struct thread *thread = thread_find(threads, event->id);
    if ((event->traits & KTRACE_NO_PROCESS) == 0)
        thread_set_process(thread, event->a);
    return thread;
}

// The text lasts until its record is taken, and by then the thread or process is written.
void thread_preview_name(struct thread_tracker *threads, const struct ktrace_event *event,
                         const char *text)
{
    if (event->kind == KTRACE_PROC_NAME) {
        struct process *process = find_process(threads, event->id);
        if (process != NULL && !process->is_written && process->previewed_name == NULL)
            process->previewed_name = text;
    } else if (event->kind == KTRACE_THREAD_NAME && event->id != 0) {
        struct thread *thread = find_named_thread(threads, event);
        if (!thread->is_written && thread->previewed_name == NULL)
            thread->previewed_name = text;
    }
}

void thread_take_name(struct thread_tracker *threads, const struct ktrace_event *event,
                      const char *text, uint64_t ticks)
{
    if (event->kind == KTRACE_PROC_NAME) {
        write_process(threads, event->kind, event->id, text);
    } else if (event->kind == KTRACE_KTHREAD_NAME) {
        // Another name than before means that the address has changed hands.
        struct interned *name = fxt_intern(threads->context->strings, text);
        struct thread *thread = thread_find(threads, thread_key(0, event->id));
        if (thread->logged_name != NULL && thread->logged_name != name && !is_in_use(thread)) {
            release(threads, thread, ticks);
            thread = thread_find(threads, thread_key(0, event->id));
        }
        thread->logged_name = name;
        write_kernel_object(threads, event->kind, thread, text);
    } else if (event->id != 0) {
        write_kernel_object(threads, event->kind, find_named_thread(threads, event), text);
    } else {
        emit_drop(&threads->slices->emitter, event->kind, DROP_MALFORMED);
    }
}

void thread_activate(struct thread_tracker *threads, struct thread *thread, uint64_t ticks)
{
    if (thread->segment == threads->context->segment)
        return;
    if (!thread->is_written)
        write_kernel_object(threads, NO_SOURCE_RECORD, thread, thread->previewed_name);
    thread->segment = threads->context->segment;
    relink(threads, thread, true);
    if (!thread->was_born_in_trace || thread->track.has_left_cpu)
        slice_allow_unmatched(&thread->track, ticks);
}

void thread_settle_idleness(struct thread *thread, uint8_t priority)
{
    if (thread->idleness == IDLENESS_UNKNOWN)
        thread->idleness = thread->pid == 0 && priority == 0 ? IS_IDLE : IS_NOT_IDLE;
}

// ---- Made-up threads ----

static struct track *open_track(struct thread_tracker *threads, struct track *track,
                                uint32_t small_id, const char *name)
{
    if (track->id.tid == 0) {
        const struct fxt_thread id = {.tid = made_up_id(threads, small_id)};
        slice_track_init(track, id, small_id == UNKNOWN_THREAD_ID);
        emit_thread(&threads->slices->emitter, NO_SOURCE_RECORD, id, name);
    }
    return track;
}

void thread_open_cpu_track(struct thread_tracker *threads, struct track *track, uint8_t cpu)
{
    char name[16];
    snprintf(name, sizeof name, "cpu-%u", (unsigned)cpu);
    open_track(threads, track, FIRST_CPU_ID + (uint32_t)cpu, name);
}

struct track *thread_unknown_track(struct thread_tracker *threads)
{
    return open_track(threads, &threads->unknown_track, UNKNOWN_THREAD_ID, "unknown thread");
}

struct track *thread_marker_track(struct thread_tracker *threads)
{
    return open_track(threads, &threads->marker_track, MARKER_ID, FXT_CATEGORY_MARKER);
}

struct fxt_thread thread_made_up_idle(struct thread_tracker *threads)
{
    return open_track(threads, &threads->made_up_idle, MADE_UP_IDLE_ID, "idle")->id;
}

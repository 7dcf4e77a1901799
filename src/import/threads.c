#include "import/threads.h"

#include "import/lookahead.h"
#include "import/slices.h"
#include "import/wakeups.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

// Made-up ids. Perfetto shows an id beside each name and keeps only 32 bits, so they are taken
// from below Zircon's first koid, or from a high range if the capture has koids that small.
enum {
    FIRST_CPU_ID = 100,
    MARKER_ID = FIRST_CPU_ID + KTRACE_MAX_CPUS,
    UNKNOWN_THREAD_ID,
    STAND_IN_IDLE_ID,
    UNKNOWN_PROCESS_ID,
    FIRST_KERNEL_THREAD_ID = 400,
    HIGH_IDS = 0x71000000,
    HIGH_ID_COUNT = 0x08000000,
};

struct process {
    const char *foreseen_name;
    bool is_announced;
};

static uint32_t made_up_id(const struct importer *importer, uint32_t small_id)
{
    const bool is_small = small_id < KTRACE_FIRST_KOID && !importer->reader->kernel.has_small_koids;
    return is_small ? small_id : HIGH_IDS + (small_id - FIRST_CPU_ID) % HIGH_ID_COUNT;
}

static bool may_be_made_up(const struct importer *importer, uint32_t koid)
{
    return koid - HIGH_IDS < HIGH_ID_COUNT ||
           (koid >= FIRST_CPU_ID && made_up_id(importer, koid) == koid);
}

void threads_init(struct importer *importer)
{
    struct threads *threads = &importer->threads;
    map_init(&threads->by_key, importer->heap);
    map_init(&threads->processes, importer->heap);
    pool_init(&threads->thread_pool, importer->heap, sizeof(struct thread));
    pool_init(&threads->process_pool, importer->heap, sizeof(struct process));
    threads->nobody.ready_key = NOT_READY;
    for (size_t i = 0; i < RECENT_THREADS; i++)
        threads->recent[i] = &threads->nobody;
    name_process(importer, NULL, 0, "kernel");
}

// ---- Processes ----

// Returns NULL past the limit.
static struct process *find_process(struct importer *importer, uint32_t pid)
{
    struct threads *threads = &importer->threads;
    struct process *process = map_get(&threads->processes, pid);
    if (process != NULL || threads->processes.count == MAX_LIVE_THREADS)
        return process;
    process = pool_take(&threads->process_pool);
    *process = (struct process){0};
    map_put(&threads->processes, pid, process);
    note_kept(importer, pid);
    return process;
}

bool name_process(struct importer *importer, const struct ktrace_event *event, uint32_t pid,
                  const char *name)
{
    struct process *process = find_process(importer, pid);
    char made_up[32];
    if (name == NULL || name[0] == '\0') {
        if (process != NULL && process->is_announced)
            return false;
        snprintf(made_up, sizeof made_up, "process %" PRIu32, pid);
        name = pid == made_up_id(importer, UNKNOWN_PROCESS_ID) ? "unknown process" : made_up;
    }
    if (process != NULL)
        *process = (struct process){.is_announced = true};
    if (event != NULL)
        note_source(importer, event->kind);
    fxt_write_process(importer->writer.output, pid, name);
    return true;
}

static void announce_process(struct importer *importer, uint32_t pid)
{
    const struct process *process = find_process(importer, pid);
    if (process == NULL || !process->is_announced)
        name_process(importer, NULL, pid, process != NULL ? process->foreseen_name : NULL);
}

// ---- Threads ----

static void unlist(struct threads *threads, struct thread *thread)
{
    if (!thread->is_listed)
        return;
    *(thread->newer != NULL ? &thread->newer->older : &threads->newest) = thread->older;
    *(thread->older != NULL ? &thread->older->newer : &threads->oldest) = thread->newer;
    thread->is_listed = false;
}

// Those of this segment are kept ahead of the others.
static void list(struct threads *threads, struct thread *thread, bool as_newest)
{
    unlist(threads, thread);
    thread->newer = as_newest ? NULL : threads->oldest;
    thread->older = as_newest ? threads->newest : NULL;
    *(thread->newer != NULL ? &thread->newer->older : &threads->newest) = thread;
    *(thread->older != NULL ? &thread->older->newer : &threads->oldest) = thread;
    thread->is_listed = true;
}

static void end_activity(struct importer *importer, struct thread *thread, uint64_t ticks)
{
    close_slices(importer, &thread->track, 0, ticks, true);
    stop_waiting(importer, thread);
    thread->carried_count = 0;
    thread->ready_key = NOT_READY;
    thread->segment = 0;
}

static void release(struct importer *importer, struct thread *thread, uint64_t ticks)
{
    struct threads *threads = &importer->threads;
    end_activity(importer, thread, ticks);
    unlist(threads, thread);
    map_remove(&threads->by_key, thread->key);
    if (thread->key <= UINT32_MAX && thread->is_announced) {
        threads->highest_released = max_u64(threads->highest_released, thread->key);
        threads->released[thread->key / 64 % RELEASED_KOID_WORDS] |= UINT64_C(1)
                                                                     << thread->key % 64;
    }
    if (thread->track.slices != thread->track.first_slices)
        heap_free(importer->heap, thread->track.slices);
    heap_free(importer->heap, thread->carried);
    heap_free(importer->heap, thread->track.history);
    if (importer->last_switched_in == thread)
        importer->last_switched_in = NULL;
    pool_give(&threads->thread_pool, thread);
}

// A CPU can still have an idle thread as its current one after that has left another CPU.
static bool is_in_use(const struct thread *thread)
{
    return thread->cpu != NULL || thread->idleness == IS_IDLE;
}

struct thread *find_thread(struct importer *importer, uint64_t key)
{
    struct threads *threads = &importer->threads;
    struct thread *thread = map_get(&threads->by_key, key);
    if (thread != NULL)
        return thread;
    thread = pool_take(&threads->thread_pool);
    *thread = (struct thread){.key = key, .ready_key = NOT_READY, .has_process = key > UINT32_MAX};
    thread->may_have_been_released =
        key <= threads->highest_released &&
        (threads->released[key / 64 % RELEASED_KOID_WORDS] >> key % 64 & 1) != 0;
    map_put(&threads->by_key, key, thread);
    note_kept(importer, (uint32_t)key);
    list(threads, thread, false);
    return thread;
}

void set_process(struct thread *thread, uint32_t pid)
{
    if (thread->is_announced || thread->key > UINT32_MAX)
        return;
    thread->track.id.pid = pid;
    thread->has_process = true;
}

void foresee_name(struct importer *importer, const struct ktrace_event *event, const char *text)
{
    if (event->kind == KTRACE_PROC_NAME) {
        struct process *process = find_process(importer, event->id);
        if (process != NULL && !process->is_announced && process->foreseen_name == NULL)
            process->foreseen_name = text;
    } else if (event->kind == KTRACE_THREAD_NAME && event->id != 0) {
        struct thread *thread = find_thread(importer, event->id);
        if ((event->traits & KTRACE_NO_PROCESS) == 0)
            set_process(thread, event->a);
        if (!thread->is_announced && thread->foreseen_name == NULL)
            thread->foreseen_name = text;
    }
}

static void give_identity(struct importer *importer, struct thread *thread)
{
    const uint32_t koid = thread->key <= UINT32_MAX ? (uint32_t)thread->key : 0;
    if (!thread->has_process)
        thread->has_process = find_process_of(importer, koid, &thread->track.id.pid);
    // A released thread's koid stands for its old process and state already.
    const bool keeps_koid =
        koid != 0 && !thread->may_have_been_released && !may_be_made_up(importer, koid);
    const struct fxt_thread id = {
        .pid =
            thread->has_process ? thread->track.id.pid : made_up_id(importer, UNKNOWN_PROCESS_ID),
        .tid = keeps_koid ? koid
                          : made_up_id(importer,
                                       FIRST_KERNEL_THREAD_ID + importer->threads.made_up_count++),
    };
    announce_process(importer, id.pid);
    track_init(importer, &thread->track, id);
    thread->is_announced = true;
}

bool name_thread(struct importer *importer, const struct ktrace_event *event, struct thread *thread,
                 const char *name)
{
    char made_up[40];
    const bool has_name = name != NULL && name[0] != '\0';
    if (!has_name && thread->is_announced)
        return false;
    if (!has_name)
        snprintf(made_up, sizeof made_up,
                 thread->key > UINT32_MAX ? "kernel thread %#" PRIx32 : "thread %" PRIu32,
                 (uint32_t)thread->key);
    else if (strncmp(name, "idle", strlen("idle")) != 0 && thread->idleness == IDLENESS_UNKNOWN)
        thread->idleness = IS_NOT_IDLE;
    if (!thread->is_announced)
        give_identity(importer, thread);
    if (event != NULL)
        note_source(importer, event->kind);
    fxt_write_thread(&importer->writer, &thread->track.id, has_name ? name : made_up);
    return true;
}

struct thread *find_named_kernel_thread(struct importer *importer, uint32_t address,
                                        const char *name)
{
    struct interned *logged = fxt_intern(importer->labels.strings, name);
    struct thread *thread = find_thread(importer, thread_key(0, address));
    if (thread->logged_name != NULL && thread->logged_name != logged && !is_in_use(thread)) {
        release(importer, thread, importer->schedule.latest);
        thread = find_thread(importer, thread_key(0, address));
    }
    thread->logged_name = logged;
    return thread;
}

void join_segment(struct importer *importer, struct thread *thread, uint64_t ticks)
{
    if (thread->segment == importer->segment)
        return;
    if (!thread->is_announced)
        name_thread(importer, NULL, thread, thread->foreseen_name);
    thread->segment = importer->segment;
    list(&importer->threads, thread, true);
    if (!thread->was_born_in_trace || thread->has_left_a_cpu)
        track_make_fresh(importer, &thread->track, ticks);
}

void end_segment_of_threads(struct importer *importer, uint64_t ticks)
{
    for (struct thread *thread = importer->threads.newest;
         thread != NULL && thread->segment == importer->segment; thread = thread->older)
        end_activity(importer, thread, ticks);
}

// A koid is not reused, but records can still name it for a while, so the dead are kept that
// long. An address is reused, and the next thread there needs a tid of its own.
void bury_thread(struct importer *importer, struct thread *thread, uint64_t ticks)
{
    struct threads *threads = &importer->threads;
    if (is_in_use(thread))
        return;
    if (thread->key > UINT32_MAX) {
        release(importer, thread, ticks);
        return;
    }
    if (thread->is_buried && thread->segment == 0)
        return;
    end_activity(importer, thread, ticks);
    list(threads, thread, false);
    if (thread->is_buried)
        return;
    thread->is_buried = true;
    struct thread **grave = &threads->graveyard[threads->burials++ % GRAVEYARD_SIZE];
    struct thread *expired = *grave;
    *grave = thread;
    if (expired == NULL)
        return;
    expired->is_buried = false;
    if (expired->segment == 0 && !is_in_use(expired))
        release(importer, expired, ticks);
}

void limit_threads(struct importer *importer, const struct ktrace_event *event)
{
    struct threads *threads = &importer->threads;
    if (threads->by_key.count <= MAX_LIVE_THREADS && threads->processes.count < MAX_LIVE_THREADS)
        return;
    diagnostics_add(importer->diagnostics, DIAG_THREAD_LIMIT, event->offset,
                "more than %d threads or processes are alive near byte %" PRIu64
                "; some were forgotten, and can lack their names",
                MAX_LIVE_THREADS, event->offset);
    for (struct thread *thread = threads->oldest;
         thread != NULL && threads->by_key.count > MAX_LIVE_THREADS;) {
        struct thread *newer = thread->newer;
        const bool awaits_name = thread->foreseen_name != NULL && !thread->is_announced;
        if (thread->cpu == NULL && !thread->is_buried && !awaits_name) {
            for (size_t cpu = 0; thread->idleness == IS_IDLE && cpu < KTRACE_MAX_CPUS; cpu++) {
                if (importer->cpus[cpu].current == thread)
                    importer->cpus[cpu].current = NULL;
            }
            release(importer, thread, event->ticks);
        }
        thread = newer;
    }
}

void forget_task(struct importer *importer, uint32_t koid, uint64_t ticks)
{
    struct threads *threads = &importer->threads;
    struct thread *thread = map_get(&threads->by_key, koid);
    if (thread != NULL) {
        bury_thread(importer, thread, ticks);
    } else if (koid != 0 && map_get(&threads->processes, koid) != NULL) {
        pool_give(&threads->process_pool, map_remove(&threads->processes, koid));
    }
}

// ---- Made-up tracks ----

static struct track *open_track(struct importer *importer, struct track *track, uint32_t small_id,
                                const char *name)
{
    if (track->id.tid != 0)
        return track;
    track_init(importer, track, (struct fxt_thread){.tid = made_up_id(importer, small_id)});
    fxt_write_thread(&importer->writer, &track->id, name);
    return track;
}

struct track *open_cpu_track(struct importer *importer, struct cpu *cpu)
{
    char name[16];
    snprintf(name, sizeof name, "cpu-%u", (unsigned)cpu->number);
    cpu->has_track = true;
    importer->cpu_count = (uint32_t)max_u64(importer->cpu_count, cpu->number + 1U);
    open_track(importer, &cpu->track, FIRST_CPU_ID + (uint32_t)cpu->number, name);
    if (!cpu->has_run)
        track_make_fresh(importer, &cpu->track, importer->segment_start);
    return &cpu->track;
}

struct track *unknown_track(struct importer *importer)
{
    importer->threads.unknown_track.takes_only_instants = true;
    return open_track(importer, &importer->threads.unknown_track, UNKNOWN_THREAD_ID,
                      "unknown thread");
}

struct track *marker_track(struct importer *importer)
{
    return open_track(importer, &importer->threads.marker_track, MARKER_ID, FXT_CATEGORY_MARKER);
}

struct fxt_thread idle_thread_of(struct importer *importer, const struct cpu *cpu)
{
    struct fxt_thread *stand_in = &importer->threads.stand_in_idle;
    if (cpu->idle.tid != 0)
        return cpu->idle;
    if (stand_in->tid == 0) {
        stand_in->tid = made_up_id(importer, STAND_IN_IDLE_ID);
        fxt_write_thread(&importer->writer, stand_in, "idle");
    }
    return *stand_in;
}

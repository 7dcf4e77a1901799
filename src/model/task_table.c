#include "model/task_table.h"

#include "base/printer.h"
#include "fxt/names.h"

#include <inttypes.h>
#include <stdio.h>

static bool is_plain_ascii(struct fxt_text text)
{
    for (size_t i = 0; i < text.length; i++) {
        if (text.bytes[i] < ' ' || text.bytes[i] > '~')
            return false;
    }
    return true;
}

static struct fxt_text up_to_nul(struct fxt_text text)
{
    const char *nul = memchr(text.bytes, '\0', text.length);
    text.length = nul != NULL ? (uint32_t)(nul - text.bytes) : text.length;
    return text;
}

static struct task_choice start_choice(struct heap *heap, const struct name_list *wanted)
{
    return (struct task_choice){wanted, heap_alloc(heap, wanted->count, sizeof(bool))};
}

static bool chooses_text(const struct task_choice *choice, struct fxt_text text, bool is_id)
{
    bool is_chosen = choice->wanted->count == 0;
    for (size_t i = 0; i < choice->wanted->count; i++) {
        const char *word = choice->wanted->words[i];
        if (is_id ? fxt_text_is(text, word) : options_name_fits(word, text.bytes, text.length))
            is_chosen = choice->has_matched[i] = true;
    }
    return is_chosen;
}

static bool chooses(const struct task_choice *choice, struct fxt_text name)
{
    return chooses_text(choice, up_to_nul(name), false);
}

// Users know a name as it is in the trace, or as it is shown to them.
static bool chooses_name(const struct task_choice *choice, struct fxt_text name,
                         const struct interned *shown)
{
    return chooses(choice, name) || chooses(choice, fxt_text_of(shown->text));
}

static bool chooses_id(const struct task_choice *choice, uint64_t id)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRIu64, id);
    return chooses_text(choice, fxt_text_of(digits), true);
}

bool task_table_names(const char *word, const struct trace_thread *thread)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRIu64, thread->tid);
    return strcmp(word, digits) == 0 ||
           options_name_fits(word, thread->name->text, thread->name->length);
}

static bool excludes_id(const struct task_table *tasks, uint64_t id)
{
    return tasks->exclusion.wanted->count > 0 && chooses_id(&tasks->exclusion, id);
}

static bool excludes_name(const struct task_table *tasks, struct fxt_text name,
                          const struct interned *shown)
{
    return tasks->exclusion.wanted->count > 0 && chooses_name(&tasks->exclusion, name, shown);
}

void task_table_init(struct task_table *tasks, struct heap *heap, const struct options *options)
{
    *tasks = (struct task_table){.heap = heap,
                                 .process_choice = start_choice(heap, &options->processes),
                                 .thread_choice = start_choice(heap, &options->threads),
                                 .exclusion = start_choice(heap, &options->excluded)};
    map_init(&tasks->names.by_hash, heap);
    map_init(&tasks->processes_by_pid, heap);
    map_init(&tasks->threads_by_tid, heap);
    map_init(&tasks->placed_threads, heap);
    tasks->no_name = task_table_name(tasks, fxt_text_of(""));
}

struct interned *task_table_name(struct task_table *tasks, struct fxt_text text)
{
    char safe[TASK_MAX_NAME + 16]; // has room for the character that passes the limit
    if (text.length > TASK_MAX_NAME || !is_plain_ascii(text)) {
        text = up_to_nul(text);
        if (escape_controls(safe, sizeof safe, text.bytes, text.length) > TASK_MAX_NAME) {
            const size_t tail = strlen("...0123456789abcdef");
            const size_t kept =
                escape_controls(safe, TASK_MAX_NAME + 1 - tail, text.bytes, text.length);
            snprintf(safe + kept, tail + 1, "...%016" PRIx64,
                     hash_text(text.bytes, text.length, 0));
        }
        text = fxt_text_of(safe);
    }
    return interner_find(&tasks->names, text.bytes, (uint16_t)text.length, true);
}

struct trace_process *task_table_process(struct task_table *tasks, uint64_t pid)
{
    struct trace_process *process = map_get(&tasks->processes_by_pid, pid);
    if (process == NULL) {
        const uint32_t index = (uint32_t)tasks->processes.count;
        process = list_add_new(&tasks->processes, tasks->heap, sizeof *process);
        *process = (struct trace_process){.pid = pid,
                                          .index = index,
                                          .name = tasks->no_name,
                                          .is_excluded = excludes_id(tasks, pid)};
        process->is_chosen = chooses_id(&tasks->process_choice, pid) && !process->is_excluded;
        map_put(&tasks->processes_by_pid, pid, process);
    }
    return process;
}

struct trace_thread *task_table_add_thread(struct task_table *tasks, struct fxt_koids koids)
{
    const uint32_t index = (uint32_t)tasks->threads.count;
    struct trace_thread *thread = list_add_new(&tasks->threads, tasks->heap, sizeof *thread);
    *thread = (struct trace_thread){
        .tid = koids.tid,
        .index = index,
        .process = task_table_process(tasks, koids.pid),
        .name = tasks->no_name,
        .is_excluded = excludes_id(tasks, koids.tid),
        .tid_number = index,
    };
    thread->is_chosen = chooses_id(&tasks->thread_choice, koids.tid) && !thread->is_excluded;
    return thread;
}

struct trace_thread *task_table_thread(struct task_table *tasks, struct fxt_koids koids)
{
    struct trace_thread *thread = map_get(&tasks->threads_by_tid, koids.tid);
    if (thread == NULL)
        map_put(&tasks->threads_by_tid, koids.tid, thread = task_table_add_thread(tasks, koids));
    return thread;
}

struct trace_thread *task_table_place_thread(struct task_table *tasks, struct fxt_koids koids)
{
    struct trace_thread *usual = task_table_thread(tasks, koids);
    if (usual->is_placed && usual->process->pid == koids.pid)
        return usual;
    struct trace_process *process = task_table_process(tasks, koids.pid);
    const uint64_t key = (uint64_t)process->index << 32 | usual->tid_number;
    struct trace_thread *thread = map_get(&tasks->placed_threads, key);
    if (thread == NULL) {
        thread = usual->is_placed ? task_table_add_thread(tasks, koids) : usual;
        thread->process = process;
        thread->tid_number = usual->tid_number;
        process->has_chosen_thread |= thread->is_chosen;
        thread->is_placed = true;
        thread->shares_tid = usual->shares_tid = thread != usual;
        map_put(&tasks->placed_threads, key, thread);
    }
    return thread;
}

struct trace_thread *task_table_thread_of(struct task_table *tasks, const struct fxt_record *record)
{
    if (fxt_record_is_scheduling(record))
        return task_table_thread(tasks, record->thread);
    if (record->kind != FXT_KIND_KERNEL_OBJECT)
        return task_table_placed_thread(tasks, record->thread);
    const struct fxt_koids koids = fxt_thread_object_koids(record);
    const bool gives_process = fxt_find_arg(record, FXT_KEY_PROCESS) != NULL;
    struct trace_thread *thread =
        gives_process ? task_table_place_thread(tasks, koids) : task_table_thread(tasks, koids);
    map_put(&tasks->threads_by_tid, koids.tid, thread);
    return thread;
}

static bool is_needed(const struct task_choice *choice, size_t count, uint64_t id,
                      struct fxt_text name)
{
    const size_t listed = 256;
    return count < listed ||
           (choice->wanted->count > 0 && (chooses_id(choice, id) || chooses(choice, name)));
}

bool task_table_needs_thread(const struct task_table *tasks, uint64_t tid, struct fxt_text name)
{
    return is_needed(&tasks->thread_choice, tasks->threads.count, tid, name);
}

bool task_table_needs_process(const struct task_table *tasks, uint64_t pid, struct fxt_text name)
{
    return map_get(&tasks->processes_by_pid, pid) != NULL ||
           is_needed(&tasks->process_choice, tasks->processes.count, pid, name);
}

void task_table_name_process(struct task_table *tasks, uint64_t pid, struct fxt_text name)
{
    struct trace_process *process = task_table_process(tasks, pid);
    process->name = task_table_name(tasks, name);
    process->is_chosen |= chooses_name(&tasks->process_choice, name, process->name);
    process->is_excluded |= excludes_name(tasks, name, process->name);
    process->is_chosen &= !process->is_excluded;
}

void task_table_name_thread(struct task_table *tasks, struct trace_thread *thread,
                            struct fxt_text name)
{
    thread->name = task_table_name(tasks, name);
    thread->is_chosen |= chooses_name(&tasks->thread_choice, name, thread->name);
    thread->is_excluded |= excludes_name(tasks, name, thread->name);
    thread->is_chosen &= !thread->is_excluded;
    thread->process->has_chosen_thread |= thread->is_chosen;
}

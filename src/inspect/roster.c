#include "inspect/roster.h"

#include "base/bytes.h"
#include "base/printer.h"

#include <string.h>

// Salted with an address, like the map, so that no input can be prepared to collide.
static uint64_t hash_text(const struct roster *roster, const char *text, size_t length)
{
    uint64_t hash = (uintptr_t)roster;
    for (size_t i = 0; i < length; i++) {
        hash = (hash ^ (uint8_t)text[i]) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 29;
    }
    return hash;
}

static bool is_plain_ascii(const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (text[i] < ' ' || text[i] > '~')
            return false;
    }
    return true;
}

void roster_init(struct roster *roster, struct heap *heap)
{
    *roster = (struct roster){.heap = heap};
    map_init(&roster->names, heap);
    map_init(&roster->processes_by_pid, heap);
    map_init(&roster->threads_by_tid, heap);
    roster->no_name = roster_name(roster, "", 0);
}

struct name *roster_name(struct roster *roster, const char *text, size_t length)
{
    char safe[ROSTER_MAX_NAME + 1];
    if (length > ROSTER_MAX_NAME || !is_plain_ascii(text, length)) {
        const char *nul = memchr(text, '\0', min_size(length, sizeof safe));
        length =
            escape_controls(safe, sizeof safe, text, nul != NULL ? (size_t)(nul - text) : length);
        text = safe;
    }
    const uint64_t hash = hash_text(roster, text, length);
    struct name *first = map_get(&roster->names, hash);
    for (struct name *name = first; name != NULL; name = name->next_with_hash) {
        if (name->length == length && memcmp(name->text, text, length) == 0)
            return name;
    }
    struct name *name = heap_alloc(roster->heap, 1, sizeof *name + length + 1);
    name->next_with_hash = first;
    name->index = roster->name_count++;
    name->length = (uint32_t)length;
    memcpy(name->text, text, length);
    map_put(&roster->names, hash, name);
    return name;
}

struct process *roster_process(struct roster *roster, uint64_t pid)
{
    struct process *process = map_get(&roster->processes_by_pid, pid);
    if (process == NULL) {
        const uint32_t index = (uint32_t)roster->processes.count;
        process = list_add_new(&roster->processes, roster->heap, sizeof *process);
        *process = (struct process){.pid = pid, .index = index, .name = roster->no_name};
        map_put(&roster->processes_by_pid, pid, process);
    }
    return process;
}

struct thread *roster_thread(struct roster *roster, uint64_t tid, uint64_t pid)
{
    struct thread *thread = map_get(&roster->threads_by_tid, tid);
    if (thread == NULL) {
        const uint32_t index = (uint32_t)roster->threads.count;
        thread = list_add_new(&roster->threads, roster->heap, sizeof *thread);
        *thread = (struct thread){tid, index, roster_process(roster, pid), roster->no_name};
        map_put(&roster->threads_by_tid, tid, thread);
    }
    return thread;
}

void roster_name_process(struct roster *roster, uint64_t pid, const char *text, size_t length)
{
    struct process *process = roster_process(roster, pid);
    process->name = roster_name(roster, text, length);
    process->verdict = VERDICT_UNASKED;
}

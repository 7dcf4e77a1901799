#include "analysis/why/wording.h"

#include "analysis/command.h"
#include "base/format.h"

#include <inttypes.h>
#include <stdio.h>

const char *wording_state(enum path_state state)
{
    static const char *const names[PATH_STATES] = {
        [PATH_UNKNOWN] = "unknown",         [PATH_RUNNING] = "running",
        [PATH_PAGE_FAULT] = "page_fault",   [PATH_RUNNABLE] = "runnable",
        [PATH_SLEEPING] = "sleeping",       [PATH_BLOCKED] = "blocked",
        [PATH_INTERRUPTED] = "interrupted",
    };
    return names[state];
}

static const struct {
    const char *name;
    const char *before; // these two go around the name of a group of threads
    const char *after;
} bottleneck_words[BOTTLENECK_KINDS] = {
    [BOTTLENECK_HANG] = {"hang", " that never returns, on ", ""},
    [BOTTLENECK_LOCK] = {"lock", "", ""},
    [BOTTLENECK_CPU] = {"cpu", "waits for a CPU that ", " held"},
    [BOTTLENECK_INTERRUPTS] = {"interrupts", "", ""},
    [BOTTLENECK_RUNNING] = {"running", "the CPU time of ", ""},
    [BOTTLENECK_PAGE_FAULT] = {"page_fault", "the page faults of ", ""},
    [BOTTLENECK_SLEEPING] = {"sleeping", "the sleeps of ", ""},
    [BOTTLENECK_BLOCKED] = {"blocked", "waits of ", " that no known thread ended"},
    [BOTTLENECK_UNKNOWN] = {"unknown", "time in which the trace does not show ", ""},
};

const char *wording_kind(enum bottleneck_kind kind)
{
    return bottleneck_words[kind].name;
}

static const struct {
    const char *name;
    const char *awaited;
} reasons[WAIT_REASONS] = {
    [WAIT_CALL] = {"call", "a reply"},
    [WAIT_FUTEX] = {"futex", "a futex"},
    [WAIT_READ_LOCK] = {"read lock", "a kernel read lock"},
    [WAIT_WRITE_LOCK] = {"write lock", "a kernel write lock"},
    [WAIT_MUTEX] = {"mutex", "a kernel mutex"},
};

const char *wording_reason(enum wait_reason reason)
{
    return reasons[reason].name;
}

const char *wording_awaited(enum wait_reason reason)
{
    return reasons[reason].awaited;
}

struct phrase wording_name(const struct trace_thread *thread)
{
    struct phrase phrase;
    if (thread->name->length > 0 && thread->has_namesake)
        return wording_thread(thread);
    if (thread->name->length > 0)
        snprintf(phrase.text, sizeof phrase.text, "%s", thread->name->text);
    else
        snprintf(phrase.text, sizeof phrase.text, "thread %" PRIu64, thread->tid);
    return phrase;
}

struct phrase wording_thread(const struct trace_thread *thread)
{
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%" PRIu64 ":%s", thread->tid, thread->name->text);
    return phrase;
}

struct phrase wording_group(const struct thread_group *group)
{
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%s (%s)",
             group->thread->length > 0 ? group->thread->text : "unnamed threads",
             group->process->text);
    return phrase;
}

struct phrase wording_lock(const struct lock *lock)
{
    char address[24] = "";
    if (lock->number != 0)
        snprintf(address, sizeof address, " 0x%" PRIx64, lock->address);
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%s %s%s%s%s", lock->number != 0 ? "the" : "a",
             lock_noun(lock->kind), address, lock->process != NULL ? " of " : "",
             lock->process != NULL ? lock->process->name->text : "");
    return phrase;
}

struct phrase wording_bottleneck(const struct bottleneck *bottleneck)
{
    const char *name = bottleneck->label != NULL ? bottleneck->label->name->text : "";
    struct phrase phrase = {"waits for a CPU that was idle"};
    if (bottleneck->kind == BOTTLENECK_LOCK)
        return wording_lock(&bottleneck->lock);
    if (bottleneck->kind == BOTTLENECK_INTERRUPTS)
        snprintf(phrase.text, sizeof phrase.text, "interrupts (%s)", name);
    else if (bottleneck->group != NULL)
        snprintf(phrase.text, sizeof phrase.text, "%s%s%s%.*s%s", name[0] != '\0' ? "a " : "", name,
                 bottleneck_words[bottleneck->kind].before, 2 * TASK_MAX_NAME + 3,
                 wording_group(bottleneck->group).text, bottleneck_words[bottleneck->kind].after);
    return phrase;
}

struct phrase wording_operation(const struct operation *operation)
{
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%s%s",
             operation->kind == OPERATION_CPU_WAIT  ? "a "
             : operation->kind == OPERATION_STRETCH ? "the "
                                                    : "",
             operation_name(operation)->name->text);
    return phrase;
}

const char *wording_verb(enum path_state state)
{
    static const char *const verbs[PATH_STATES] = {
        [PATH_UNKNOWN] = "not recorded",      [PATH_RUNNING] = "running",
        [PATH_PAGE_FAULT] = "in page faults", [PATH_RUNNABLE] = "waiting for a CPU",
        [PATH_SLEEPING] = "sleeping",         [PATH_BLOCKED] = "blocked",
        [PATH_INTERRUPTED] = "interrupted",
    };
    return verbs[state];
}

struct phrase wording_doing(const struct trace *trace, const struct link *link)
{
    const char *name = link->label != NULL ? link->label->name->text : "";
    const bool has_place = link->label != NULL && link->state == PATH_BLOCKED;
    struct phrase phrase = {"not yet started"};
    if (link->label != NULL && link->label->role == ROLE_LOSS) {
        snprintf(phrase.text, sizeof phrase.text, "not recorded (%s)", name);
    } else if (link->label != NULL && link->state == PATH_INTERRUPTED) {
        snprintf(phrase.text, sizeof phrase.text, "interrupted by %s", name);
    } else if (link->lock_number != 0) {
        const struct lock lock = link_lock(trace, link);
        snprintf(phrase.text, sizeof phrase.text, "waiting for the %s 0x%" PRIx64 "%s%s",
                 lock_noun(lock.kind), lock.address, has_place ? " in " : "",
                 has_place ? name : "");
    } else if (link->ending != ENDING_START) {
        const bool has_reason = link->reason != WAIT_OTHER;
        snprintf(phrase.text, sizeof phrase.text, "%s%s%s%s",
                 has_reason ? "waiting for " : wording_verb(link->state),
                 has_reason ? wording_awaited(link->reason) : "", has_place ? " in " : "",
                 has_place ? name : "");
    }
    return phrase;
}

bool wording_has_typical(const struct operation *operation)
{
    const uint64_t fewest = 3;
    return operation->peers->lengths.count >= fewest;
}

bool wording_headline_names_bottleneck(const struct verdict *verdict)
{
    return verdict->bottleneck.bottleneck->kind == BOTTLENECK_LOCK ||
           verdict->bottleneck.duration_ns > verdict->cause_ns + verdict->cause_ns / 10;
}

unsigned wording_percent(uint64_t part, uint64_t whole)
{
    // Rounded down, so that 100% is all of it.
    return part >= whole ? 100
                         : (unsigned)min_u64((uint64_t)((double)part * 100 / (double)whole), 99);
}

void wording_print_cause(struct printer *out, const struct why *why, const struct verdict *verdict)
{
    const struct link *cause = &verdict->cause;
    const bool is_own = cause->thread == verdict->operation.thread;
    if (cause->state == PATH_UNKNOWN)
        print(out, "the trace does not show what %s did",
              is_own ? "it" : wording_name(cause->thread).text);
    else if (is_own && cause->lock_number != 0)
        print(out, "it waited for a holder that the trace does not name");
    else
        print(out, "%s was %s", is_own ? "it" : wording_name(cause->thread).text,
              wording_doing(why->trace, cause).text);
    print(out, " for %s (%u%%%s)", format_time(verdict->cause_ns).text,
          wording_percent(verdict->cause_ns, verdict->operation.duration_ns),
          cause->is_inferred ? ", inferred" : "");
    if (verdict->awaits_idle_cpu)
        print(out, ", though the CPU that it got was idle");
    if (verdict->awaits_idle_cpu || verdict->behind == NULL)
        return;
    print(out, ", behind %s", wording_name(verdict->behind).text);
    if (verdict->holder_count > 1)
        print(out, " and %zu other%s", verdict->holder_count - 1,
              format_plural(verdict->holder_count - 1));
}

static void print_input(struct printer *out, const struct why *why)
{
    command_print_input(out, why->trace->selection.options, why->file);
}

void wording_print_command(struct printer *out, const struct why *why,
                           const struct operation *operation, const char *save_name)
{
    print(out, "ktrace2fxt --why --thread %" PRIu64 " --at %s", operation->thread->tid,
          format_trace_time(operation->start_ns).text);
    if (operation->kind >= OPERATION_CPU_WAIT)
        print(out, "..%s", format_trace_time(operation->start_ns + operation->duration_ns).text);
    if (save_name != NULL)
        command_print_option(out, "save", save_name);
    const struct name_list *names = &why->trace->selection.options->names;
    for (size_t i = 0; i < names->count; i++)
        command_print_option(out, "name", names->words[i]);
    if (operation->thread->shares_tid)
        print(out, " --process %" PRIu64, operation->thread->process->pid);
    print_input(out, why);
}

void wording_print_missing_groups(struct printer *out, const struct why *why)
{
    if (!why->trace->has_switches)
        print(out, WORDING_NO_SWITCHES);
    else if (wakers_are_doubtful(&why->wakers))
        print(out, "A thread's wake cannot be told from an interrupt's: record kernel:irq too.\n");
}

void wording_print_nothing(struct printer *out, const struct why *why)
{
    const struct operations *operations = &why->operations;
    const struct fxt_extent *extent = &why->trace->extent;
    const bool has_names = why->trace->selection.options->names.count > 0;
    if (operations->too_short > 0) {
        print(out, "No operation took %s or more. Give --over a shorter time to see the others.\n",
              format_time(operations->least_ns).text);
        if (operations->waits > 0 && why->trace->selection.options->threads.count == 0)
            print(out, "Waits are left out. With --thread, those for a lock count too.\n");
    } else if (operations->has_moment) {
        print(out, "That thread has %s at %s.\n",
              has_names ? "no slice of such a name" : "nothing to explain",
              format_trace_time(operations->moment_ns).text);
        if (extent->first_ns <= extent->last_ns)
            print(out, "The trace runs from %s to %s.\n", format_trace_time(extent->first_ns).text,
                  format_trace_time(extent->last_ns).text);
    } else if (has_names) {
        print(out, "There is no operation: no slice that the filters keep has such a name.\n");
    } else if (operations->waits > 0) {
        print(out,
              "There are only waits and unfinished operations (%s), which are left out.\n"
              "To explain one of those, give --why a --thread and an --at TIME.\n",
              format_count(operations->waits).text);
    } else {
        print(out, "There is no operation: %s no syscall, fault or slice on a thread.\n",
              options_have_filter(why->trace->selection.options) ? "the filters keep"
                                                                 : "the trace has");
    }
    print(out, "\nTo see what the trace holds:\n  ktrace2fxt --stats");
    print_input(out, why);
    print(out, "\n");
}

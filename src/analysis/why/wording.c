#include "analysis/why/wording.h"

#include "analysis/command.h"
#include "base/format.h"

#include <inttypes.h>
#include <stdio.h>

const char *wording_state(enum path_state state)
{
    static const char *const names[PATH_STATES] = {
        [PATH_UNKNOWN] = "unknown",       [PATH_RUNNING] = "running",
        [PATH_PAGE_FAULT] = "page_fault", [PATH_RUNNABLE] = "runnable",
        [PATH_SLEEPING] = "sleeping",     [PATH_BLOCKED] = "blocked",
    };
    return names[state];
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

struct phrase wording_doing(const struct link *link)
{
    static const char *const verbs[PATH_STATES] = {
        [PATH_UNKNOWN] = "not recorded",      [PATH_RUNNING] = "running",
        [PATH_PAGE_FAULT] = "in page faults", [PATH_RUNNABLE] = "waiting for a CPU",
        [PATH_SLEEPING] = "sleeping",         [PATH_BLOCKED] = "blocked",
    };
    const bool is_lost = link->label != NULL && link->label->role == ROLE_LOSS;
    const bool has_place = link->label != NULL && link->state == PATH_BLOCKED;
    const bool has_reason = link->reason != WAIT_OTHER;
    struct phrase phrase;
    if (is_lost)
        snprintf(phrase.text, sizeof phrase.text, "not recorded (%s)", link->label->name->text);
    else
        snprintf(phrase.text, sizeof phrase.text, "%s%s%s%s",
                 has_reason ? "waiting for " : verbs[link->state],
                 has_reason ? wording_awaited(link->reason) : "", has_place ? " in " : "",
                 has_place ? link->label->name->text : "");
    return phrase;
}

unsigned wording_percent(uint64_t part, uint64_t whole)
{
    // Rounded down, so that 100% is all of it.
    return part >= whole ? 100
                         : (unsigned)min_u64((uint64_t)((double)part * 100 / (double)whole), 99);
}

void wording_print_cause(struct printer *out, const struct verdict *verdict)
{
    const struct link *cause = &verdict->cause;
    const bool is_own = cause->thread == verdict->operation.thread;
    if (cause->state == PATH_UNKNOWN)
        print(out, "the trace does not show what %s did",
              is_own ? "it" : wording_name(cause->thread).text);
    else
        print(out, "%s was %s", is_own ? "it" : wording_name(cause->thread).text,
              wording_doing(cause).text);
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
    print(out, "\n");
}

void wording_print_command(struct printer *out, const struct why *why,
                           const struct operation *operation, const char *save_name)
{
    print(out, "ktrace2fxt --why --thread %" PRIu64 " --at %s", operation->thread->tid,
          format_trace_time(operation->start_ns).text);
    if (save_name != NULL)
        command_print_option(out, "save", save_name);
    if (operation->thread->shares_tid)
        print(out, " --process %" PRIu64, operation->thread->process->pid);
    print_input(out, why);
}

void wording_print_nothing(struct printer *out, const struct why *why)
{
    const struct operations *operations = &why->operations;
    const struct fxt_extent *extent = &why->trace->extent;
    if (operations->has_moment) {
        print(out, "No syscall, fault or slice of that thread is under way at %s.\n",
              format_trace_time(operations->moment_ns).text);
        if (extent->first_ns <= extent->last_ns)
            print(out, "The trace runs from %s to %s.\n", format_trace_time(extent->first_ns).text,
                  format_trace_time(extent->last_ns).text);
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
}

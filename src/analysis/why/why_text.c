#include "analysis/why/wording.h"
#include "base/format.h"

#include <inttypes.h>

enum {
    SORTER_BUDGET = 4 << 20,
    THREAD_COLUMN = 26,
    SHOWN_HOLDERS = 4,
    SHOWN_LINKS = 8,
};

// A row of the path: one step, or a thread's running and faulting between two other steps.
struct leg {
    _Alignas(8) uint64_t key;
    struct path_step step;
    uint64_t number; // of legs before it
    uint64_t faults;
    uint64_t fault_ns;
};

static bool logs_no_wakers(const struct why *why)
{
    return why->wakers.has_wakeups && !why->wakers.has_wakers && !why->wakers.has_arrows;
}

static void print_answer(struct printer *out, const struct why *why)
{
    const struct path *path = &why->path;
    const struct operation *operation = &path->operation;
    const struct verdict verdict = why_verdict_of(path);
    const bool is_partial = (operation->marks & OPERATION_PARTIAL) != 0;
    print(out, "%s on %s took %s%s", operation->label->name->text,
          wording_name(operation->thread).text, is_partial ? "at least " : "",
          format_time(operation->duration_ns).text);
    if (verdict.own_reason != WAIT_OTHER && verdict.cause.thread != operation->thread)
        print(out, ", and waited %s of that for %s", format_time(verdict.own_reason_ns).text,
              wording_awaited(verdict.own_reason));
    print(out, verdict.cause_ns > operation->duration_ns / 2
                   ? ":\n"
                   : ".\nNo one cause explains most of it; the largest is that ");
    wording_print_cause(out, &verdict);
    const uint64_t longest_ns = ((const struct cause *)path->causes.items[0])->longest_ns;
    if (longest_ns > verdict.cause_ns / 2 && wording_percent(longest_ns, verdict.cause_ns) < 99)
        print(out, ", %s of that in one step", format_time(longest_ns).text);
    if (why->wakers.may_be_interrupts && !why->wakers.has_arrows && verdict.cause.is_inferred &&
        verdict.cause.thread != operation->thread)
        print(
            out,
            ".\nBut this file cannot tell a thread's wake from that of an interrupt in its time:\n"
            "record the category kernel:irq too");
    if (logs_no_wakers(why) && verdict.cause.state == PATH_BLOCKED)
        print(out, ".\nThis kernel logs no wakers, so the trace cannot say who ended the wait");
    print(out, ".\n\nIt began at %s on thread %" PRIu64 " of process %" PRIu64 " (%s).\n",
          format_trace_time(operation->start_ns).text, operation->thread->tid,
          operation->thread->process->pid, operation->thread->process->name->text);
    if (operation->peers->lengths.count > 1)
        print(out, "That thread has %s of these, and typically one takes %s.\n",
              format_count(operation->peers->lengths.count).text,
              format_time(operation->peers->median_ns).text);
}

// A name is never cut: it pushes the rest of its row on.
static void print_thread(struct printer *out, const struct trace_thread *thread)
{
    print(out, "  %-*s  ", THREAD_COLUMN, wording_thread(thread).text);
}

static void print_share(struct printer *out, uint64_t ns, const struct path *path)
{
    print(out, "  %9s %3u%%", format_time(ns).text,
          wording_percent(ns, path->operation.duration_ns));
}

static void print_chain(struct printer *out, const struct path *path)
{
    const size_t length = path->chain_length;
    if (length == 1)
        return;
    print(out, "\nWHO WAITED FOR WHOM, at the longest step of that cause\n");
    for (size_t i = 0; i < length; i++) {
        const struct link *link = &path->chain[i];
        if (length > SHOWN_LINKS + 1 && i >= SHOWN_LINKS / 2 && i < length - SHOWN_LINKS / 2) {
            if (i == SHOWN_LINKS / 2)
                print(out, "  ... %zu more threads, each waiting for the next\n",
                      length - SHOWN_LINKS);
            continue;
        }
        print(out, "  %s (%s)", wording_thread(link->thread).text,
              link->thread->process->name->text);
        print(out, " was %s", wording_doing(link).text);
        if (i + 1 < length)
            print(out, ", until woken%s by", link->is_inferred ? " (inferred)" : "");
        print(out, "\n");
    }
}

static void print_own_time(struct printer *out, const struct path *path)
{
    print(out, "\nWHAT THE THREAD ITSELF DID\n");
    bool is_printed[PATH_STATES][WAIT_REASONS] = {{false}};
    for (;;) {
        struct link largest = {.state = PATH_UNKNOWN};
        uint64_t largest_ns = 0;
        for (int i = 0; i < (int)PATH_STATES * WAIT_REASONS; i++) {
            const struct link link = {.state = (enum path_state)(i / WAIT_REASONS),
                                      .reason = (enum wait_reason)(i % WAIT_REASONS)};
            const uint64_t ns = path->own_ns[link.state][link.reason];
            if (!is_printed[link.state][link.reason] && ns > largest_ns) {
                largest = link;
                largest_ns = ns;
            }
        }
        if (largest_ns == 0)
            return;
        is_printed[largest.state][largest.reason] = true;
        print_share(out, largest_ns, path);
        print(out, "  %s\n", wording_doing(&largest).text);
    }
}

static void print_holders(struct printer *out, const struct cause *cause)
{
    const size_t count = cause->behind.count;
    for (size_t i = 0; i < min_size(count, SHOWN_HOLDERS); i++) {
        const struct holder *holder = cause->behind.items[i];
        print(out, "%*sbehind %s for %s\n", THREAD_COLUMN + 22, "",
              wording_thread(holder->thread).text, format_time(holder->duration_ns).text);
    }
    if (count > SHOWN_HOLDERS)
        print(out, "%*sand %zu more\n", THREAD_COLUMN + 22, "", count - SHOWN_HOLDERS);
}

static void print_causes(struct printer *out, const struct why *why)
{
    const struct path *path = &why->path;
    const size_t shown = (size_t)min_u64(path->causes.count, why->top);
    uint64_t rest_ns = path->operation.duration_ns;
    print(out, "\nCAUSES: the critical path, summed by thread and state\n");
    for (size_t i = 0; i < shown; i++) {
        const struct cause *cause = path->causes.items[i];
        rest_ns -= cause->duration_ns;
        print_share(out, cause->duration_ns, path);
        print_thread(out, cause->link.thread);
        print(out, "%s%s%s\n", wording_doing(&cause->link).text,
              cause_awaits_idle_cpu(cause) ? " that was idle" : "",
              cause->link.is_inferred ? " *" : "");
        // The holders of a small cause would only crowd the table.
        if (i == 0 || cause->duration_ns >= path->operation.duration_ns / 20)
            print_holders(out, cause);
    }
    if (shown < path->causes.count) {
        print_share(out, rest_ns, path);
        print(out, "  in %s more\n", format_count(path->causes.count - shown).text);
    }
}

// ---- The steps ----

static bool is_on_cpu(const struct path_step *step)
{
    return step->link.state == PATH_RUNNING || step->link.state == PATH_PAGE_FAULT;
}

static void add_leg(struct sorter *legs, struct leg leg, uint64_t key)
{
    leg.key = key;
    *(struct leg *)sorter_add(legs, sizeof leg) = leg;
}

// Returns how many legs there are. The longest comes first in `legs`.
static uint64_t join_steps(struct sorter *steps, struct sorter *legs)
{
    uint64_t count = 0;
    for (const struct path_step *step = sorter_next(steps); step != NULL;) {
        struct leg leg = {.step = *step, .number = count++};
        leg.step.duration_ns = 0;
        do {
            leg.step.duration_ns += step->duration_ns;
            leg.step.link.is_inferred |= step->link.is_inferred;
            leg.faults += step->link.state == PATH_PAGE_FAULT;
            leg.fault_ns += step->link.state == PATH_PAGE_FAULT ? step->duration_ns : 0;
            step = sorter_next(steps);
        } while (step != NULL && step->link.thread == leg.step.link.thread && is_on_cpu(step) &&
                 is_on_cpu(&leg.step));
        add_leg(legs, leg, ~leg.step.duration_ns);
    }
    return count;
}

static void print_leg(struct printer *out, const struct leg *leg, uint64_t since_ns)
{
    print(out, "  %9s %9s", format_time(leg->step.start_ns - since_ns).text,
          format_time(leg->step.duration_ns).text);
    print_thread(out, leg->step.link.thread);
    if (leg->faults > 0 && leg->fault_ns < leg->step.duration_ns)
        print(out, "running, with %s in page faults", format_time(leg->fault_ns).text);
    else
        print(out, "%s", wording_doing(&leg->step.link).text);
    print(out, "%s\n", leg->step.link.is_inferred ? " *" : "");
}

static void print_skipped(struct printer *out, uint64_t count, uint64_t ns)
{
    if (count > 0)
        print(out, "  %9s %9s  (%s shorter)\n", "", format_time(ns).text, format_count(count).text);
}

static void print_steps(struct printer *out, const struct why *why)
{
    const struct operation *operation = &why->path.operation;
    struct sorter *by_length = sorter_new(why->trace->scratch, sizeof(struct leg), SORTER_BUDGET);
    struct sorter *by_time = sorter_new(why->trace->scratch, sizeof(struct leg), SORTER_BUDGET);
    const uint64_t count = join_steps(why->steps, by_length);
    for (uint64_t i = 0; i < min_u64(count, why->top); i++) {
        const struct leg *leg = sorter_next(by_length);
        add_leg(by_time, *leg, leg->number);
    }
    print(out, "\nSTEPS, in order");
    if (count > why->top)
        print(out, ": the %s longest of %s; --top 0 shows all", format_count(why->top).text,
              format_count(count).text);
    print(out, "\n  %9s %9s\n", "after", "took");
    uint64_t next_number = 0;
    uint64_t next_ns = operation->start_ns;
    for (const struct leg *leg = sorter_next(by_time); leg != NULL; leg = sorter_next(by_time)) {
        print_skipped(out, leg->number - next_number, leg->step.start_ns - next_ns);
        print_leg(out, leg, operation->start_ns);
        next_number = leg->number + 1;
        next_ns = leg->step.start_ns + leg->step.duration_ns;
    }
    print_skipped(out, count - next_number, operation->start_ns + operation->duration_ns - next_ns);
}

// ---- How far it can be trusted ----

static void print_doubts(struct printer *out, const struct why *why)
{
    const struct path *path = &why->path;
    const unsigned marks = path->operation.marks;
    if (path->inferred_ns > 0 || path->unknown_ns > 0 || path->unwoken_ns + path->untraced_ns > 0 ||
        (marks & OPERATION_PARTIAL) != 0)
        print(out, "\n");
    if (path->inferred_ns > 0)
        print(out,
              "* %s is inferred: the kernel did not log who woke a thread, or records were lost.\n",
              format_time(path->inferred_ns).text);
    if (path->unwoken_ns > 0)
        print(out, "The path stops for %s at waits with no recorded wake, such as timeouts.\n",
              format_time(path->unwoken_ns).text);
    if (path->untraced_ns > 0 && logs_no_wakers(why))
        print(out, "The path stops for %s at waits whose wakers this kernel does not log.\n",
              format_time(path->untraced_ns).text);
    else if (path->untraced_ns > 0)
        print(out,
              "The path stops for %s at waits that an interrupt or an unidentified thread ended.\n",
              format_time(path->untraced_ns).text);
    if (!why->trace->has_switches)
        print(out, WORDING_NO_SWITCHES);
    else if (path->loss != NULL)
        print(out, "Data is missing for %s: the trace has the mark '%s'.\n",
              format_time(path->unknown_ns).text, path->loss->name->text);
    else if (path->unknown_ns > 0)
        print(out, "Data is missing for %s: no context switch shows what the thread did then.\n",
              format_time(path->unknown_ns).text);
    if ((marks & MARK_BEGAN_BEFORE_TRACE) != 0)
        print(out, "The operation's start is not in the trace.\n");
    if ((marks & MARK_UNFINISHED) != 0)
        print(out, "The operation's end is not in the trace.\n");
    if ((marks & MARK_CLIPPED) != 0)
        print(out, "The operation was cut short when the trace was filtered.\n");
}

void why_print_text(struct printer *out, struct why *why)
{
    if (!why->has_path) {
        wording_print_nothing(out, why);
        return;
    }
    print_answer(out, why);
    print_chain(out, &why->path);
    print_own_time(out, &why->path);
    print_causes(out, why);
    print_steps(out, why);
    print_doubts(out, why);
    if (why->will_save) {
        print(out,
              "\nOpen the saved file at https://ui.perfetto.dev, and find the track 'critical "
              "path' in process %s.\n",
              why->path.operation.thread->process->name->text);
        return;
    }
    print(out, "\nTo see this stretch in Perfetto, with the path on a track of its own:\n  ");
    wording_print_command(out, why, &why->path.operation, why->unused_name);
}

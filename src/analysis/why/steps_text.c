#include "analysis/why/steps_text.h"

#include "analysis/why/wording.h"
#include "base/format.h"

enum {
    SORTER_BUDGET = 4 << 20,
    DOING_COLUMN = THREAD_COLUMN + 25,
};

// A row: steps in a row that are one wait, or one thread's stay on a CPU.
struct leg {
    _Alignas(8) uint64_t key;
    uint64_t number; // of legs before it
    uint64_t start_ns;
    uint64_t duration_ns;
    struct path_step longest;
    uint64_t fault_ns;
    uint64_t interrupted_ns;
    bool is_inferred;
    bool has_several_threads;
};

void steps_print_thread(struct printer *out, const struct trace_thread *thread)
{
    print(out, "  %-*s  ", THREAD_COLUMN, wording_thread(thread).text);
}

void steps_print_candidates(struct printer *out, const struct trace *trace, const struct link *link,
                            int indent)
{
    const struct possible_wakers *candidates = &link->candidates;
    if (candidates->count == 0)
        return;
    print(out, "%*sperhaps woken by", indent, "");
    for (size_t i = 0; i < candidates->count; i++)
        print(out, "%s %s", i == 0 ? "" : " or",
              wording_thread(trace_thread(trace, candidates->tracks[i])).text);
    print(out, "\n");
}

static bool is_on_cpu(const struct path_step *step)
{
    const enum path_state state = step->link.state;
    return state == PATH_RUNNING || state == PATH_PAGE_FAULT || state == PATH_INTERRUPTED;
}

static bool goes_on(const struct path_step *before, const struct path_step *step)
{
    if (before->lock_waiter != NULL || step->lock_waiter != NULL)
        return before->lock_waiter == step->lock_waiter && before->bottleneck == step->bottleneck;
    return before->link.thread == step->link.thread &&
           (is_on_cpu(step)
                ? is_on_cpu(before)
                : before->link.state == step->link.state && before->link.label == step->link.label);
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
        struct leg leg = {.number = count++, .start_ns = step->start_ns, .longest = *step};
        do {
            leg.duration_ns += step->duration_ns;
            leg.fault_ns += step->link.state == PATH_PAGE_FAULT ? step->duration_ns : 0;
            leg.interrupted_ns += step->link.state == PATH_INTERRUPTED ? step->duration_ns : 0;
            leg.is_inferred |= step->link.is_inferred;
            leg.has_several_threads |= step->link.thread != leg.longest.link.thread;
            leg.longest = step->duration_ns > leg.longest.duration_ns ? *step : leg.longest;
            step = sorter_next(steps);
        } while (step != NULL && goes_on(&leg.longest, step));
        add_leg(legs, leg, ~leg.duration_ns);
    }
    return count;
}

static void print_lock_wait(struct printer *out, const struct trace *trace, const struct leg *leg)
{
    const struct path_step *longest = &leg->longest;
    steps_print_thread(out, longest->lock_waiter);
    print(out, "waiting for %s%s\n", wording_bottleneck(longest->bottleneck).text,
          leg->is_inferred ? " *" : "");
    if (longest->link.thread != longest->lock_waiter)
        print(out, "%*s%s%s was %s for %s\n", DOING_COLUMN, "",
              leg->has_several_threads ? "behind several threads; " : "",
              wording_thread(longest->link.thread).text, wording_doing(trace, &longest->link).text,
              format_time(longest->duration_ns).text);
}

static void print_doing(struct printer *out, const struct trace *trace, const struct leg *leg)
{
    steps_print_thread(out, leg->longest.link.thread);
    if (!is_on_cpu(&leg->longest) || leg->longest.duration_ns == leg->duration_ns) {
        print(out, "%s", wording_doing(trace, &leg->longest.link).text);
    } else {
        print(out, "running");
        if (leg->fault_ns > 0)
            print(out, ", with %s in page faults", format_time(leg->fault_ns).text);
        if (leg->interrupted_ns > 0)
            print(out, ", with %s in interrupts", format_time(leg->interrupted_ns).text);
    }
    print(out, "%s\n", leg->is_inferred ? " *" : "");
}

static void print_skipped(struct printer *out, uint64_t count, uint64_t ns)
{
    if (count > 0)
        print(out, "  %9s %9s  (%s shorter)\n", "", format_time(ns).text, format_count(count).text);
}

void steps_print(struct printer *out, const struct why *why)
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
        print_skipped(out, leg->number - next_number, leg->start_ns - next_ns);
        print(out, "  %9s %9s", format_time(leg->start_ns - operation->start_ns).text,
              format_time(leg->duration_ns).text);
        (leg->longest.lock_waiter != NULL ? print_lock_wait : print_doing)(out, why->trace, leg);
        steps_print_candidates(out, why->trace, &leg->longest.link, DOING_COLUMN);
        next_number = leg->number + 1;
        next_ns = leg->start_ns + leg->duration_ns;
    }
    print_skipped(out, count - next_number, operation->start_ns + operation->duration_ns - next_ns);
}

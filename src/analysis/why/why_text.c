#include "analysis/why/steps_text.h"
#include "analysis/why/wording.h"
#include "base/format.h"

#include <inttypes.h>

enum {
    SHOWN_HOLDERS = 4,
    SHOWN_LINKS = 8,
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
    const struct share *share = &verdict.bottleneck;
    print(out, "%s on %s took %s%s", wording_operation(operation).text,
          wording_name(operation->thread).text, is_partial ? "at least " : "",
          format_time(operation->duration_ns).text);
    if (wording_needs_bottleneck(&verdict))
        print(out, ", and lost %s (%u%%) to %s", format_time(share->duration_ns).text,
              wording_percent(share->duration_ns, operation->duration_ns),
              wording_bottleneck(share->bottleneck).text);
    else if (verdict.own_reason != WAIT_OTHER && verdict.cause.thread != operation->thread)
        print(out, ", and waited %s of that for %s", format_time(verdict.own_reason_ns).text,
              wording_awaited(verdict.own_reason));
    print(out, verdict.cause_ns > operation->duration_ns / 2 ? ":\n"
               : share->duration_ns > operation->duration_ns / 2
                   ? ".\nThe largest single cause is that "
                   : ".\nNo one cause explains most of it; the largest is that ");
    wording_print_cause(out, why, &verdict);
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
    if (path->inverted_ns > 0)
        print(out, ".\nFor %s a thread of lower priority held up one of higher priority",
              format_time(path->inverted_ns).text);
    print(out, ".\n\nIt began at %s on thread %" PRIu64 " of process %" PRIu64 " (%s).\n",
          format_trace_time(operation->start_ns).text, operation->thread->tid,
          operation->thread->process->pid, operation->thread->process->name->text);
    if (wording_has_typical(operation))
        print(out, "That thread has %s of these, and typically one takes %s.\n",
              format_count(operation->peers->lengths.count).text,
              format_time(operation->peers->median_ns).text);
}

static void print_share(struct printer *out, uint64_t ns, const struct path *path)
{
    print(out, "  %9s %3u%%", format_time(ns).text,
          wording_percent(ns, path->operation.duration_ns));
}

static void print_chain(struct printer *out, const struct why *why)
{
    const struct path *path = &why->path;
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
        print(out, " was %s", wording_doing(why->trace, link).text);
        if (i + 1 < length && link->ending == ENDING_OWNER)
            print(out, ", owned by");
        else if (i + 1 < length)
            print(out, ", until %s%s by", link->ending == ENDING_START ? "started" : "woken",
                  link->is_inferred ? " (inferred)" : "");
        if (i + 1 < length && link->is_inverted)
            print(out, " a thread of lower priority:");
        print(out, "\n");
    }
}

static void print_own_time(struct printer *out, const struct why *why)
{
    const struct path *path = &why->path;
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
        print(out, "  %s\n", wording_doing(why->trace, &largest).text);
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

static void print_bottlenecks(struct printer *out, const struct why *why)
{
    const struct path *path = &why->path;
    const uint64_t least_ns = path->operation.duration_ns / 20;
    // The first is in the headline.
    if (path->shares.count >= path->causes.count || path->shares.count == 1 ||
        ((const struct share *)path->shares.items[1])->duration_ns < least_ns)
        return;
    print(out, "\nBOTTLENECKS: what the steps have in common\n");
    for (size_t i = 0; i < min_u64(path->shares.count, why->top); i++) {
        const struct share *share = path->shares.items[i];
        if (share->duration_ns < least_ns)
            break;
        print_share(out, share->duration_ns, path);
        print(out, "  %s\n", wording_bottleneck(share->bottleneck).text);
    }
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
        steps_print_thread(out, cause->link.thread);
        print(out, "%s%s%s\n", wording_doing(why->trace, &cause->link).text,
              cause_awaits_idle_cpu(cause) ? " that was idle" : "",
              cause->link.is_inferred ? " *" : "");
        // The holders of a small cause would only crowd the table.
        if (i == 0 || cause->duration_ns >= path->operation.duration_ns / 20)
            print_holders(out, cause);
        steps_print_candidates(out, why->trace, &cause->link, THREAD_COLUMN + 22);
    }
    if (shown < path->causes.count) {
        print_share(out, rest_ns, path);
        print(out, "  in %s more\n", format_count(path->causes.count - shown).text);
    }
}

// ---- How far it can be trusted ----

static void print_doubts(struct printer *out, const struct why *why)
{
    const struct path *path = &why->path;
    const unsigned marks = path->operation.marks;
    const uint64_t *stopped_ns = path->stopped_ns;
    const uint64_t untraced_ns =
        stopped_ns[ENDING_WAKE] + stopped_ns[ENDING_OWNER] + stopped_ns[ENDING_START];
    if (path->inferred_ns > 0 || path->unknown_ns > 0 || stopped_ns[ENDING_UNRECORDED] > 0 ||
        stopped_ns[ENDING_TIMEOUT] > 0 || untraced_ns > 0 || (marks & OPERATION_PARTIAL) != 0)
        print(out, "\n");
    if (path->inferred_ns > 0)
        print(out,
              "* %s is inferred: the kernel did not log who woke a thread, or records were lost.\n",
              format_time(path->inferred_ns).text);
    if (stopped_ns[ENDING_TIMEOUT] > 0)
        print(out, "The path stops for %s at waits that timed out.\n",
              format_time(stopped_ns[ENDING_TIMEOUT]).text);
    if (stopped_ns[ENDING_UNRECORDED] > 0)
        print(out, "The path stops for %s at waits with no recorded wake.\n",
              format_time(stopped_ns[ENDING_UNRECORDED]).text);
    if (untraced_ns > 0 && logs_no_wakers(why))
        print(out, "The path stops for %s at waits whose wakers this kernel does not log.\n",
              format_time(untraced_ns).text);
    else if (untraced_ns > 0)
        print(out,
              "The path stops for %s at waits that an interrupt or an unidentified thread ended.\n",
              format_time(untraced_ns).text);
    if (thread_is_virtual(path->operation.thread))
        print(out, "This is a virtual thread, such as a GPU's queue, so no CPU shows its work.\n");
    else if (!why->trace->has_switches)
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
    print_chain(out, why);
    print_own_time(out, why);
    print_bottlenecks(out, why);
    print_causes(out, why);
    steps_print(out, why);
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
    print(out, "\n");
}

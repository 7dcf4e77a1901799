#include "analysis/why/answer_text.h"

#include "analysis/why/wording.h"

#include <inttypes.h>

enum {
    SHOWN_LINKS = 8
};

static bool logs_no_wakers(const struct why *why)
{
    return why->wakers.has_wakeups && !why->wakers.has_wakers && !why->wakers.has_arrows;
}

void answer_print_headline(struct printer *out, const struct why *why, const struct path *path)
{
    const struct operation *operation = &path->operation;
    const struct verdict verdict = why_verdict_of(path);
    const bool is_partial = (operation->marks & OPERATION_PARTIAL) != 0;
    const struct share *share = &verdict.bottleneck;
    print(out, "%s on %s took %s%s", wording_operation(operation).text,
          wording_name(operation->thread).text, is_partial ? "at least " : "",
          format_time(operation->duration_ns).text);
    if (wording_headline_names_bottleneck(&verdict))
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
    if (wakers_are_doubtful(&why->wakers) && verdict.cause.is_inferred &&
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
    print(out, ".");
}

void answer_print_setting(struct printer *out, const struct path *path)
{
    const struct operation *operation = &path->operation;
    print(out, "It began at %s on thread %" PRIu64 " of process %" PRIu64 " (%s).\n",
          format_trace_time(operation->start_ns).text, operation->thread->tid,
          operation->thread->process->pid, operation->thread->process->name->text);
    if (wording_has_typical(operation))
        print(out, "That thread has %s of these, and typically one takes %s.\n",
              format_count(operation->peers->lengths.count).text,
              format_time(operation->peers->median_ns).text);
}

void answer_print_chain(struct printer *out, const struct why *why, const struct path *path)
{
    const size_t length = path->chain_length;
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

static uint64_t untraced_time(const struct path *path)
{
    return path->stopped_ns[ENDING_WAKE] + path->stopped_ns[ENDING_OWNER] +
           path->stopped_ns[ENDING_START];
}

bool answer_has_doubts(const struct path *path)
{
    return path->inferred_ns > 0 || path->unknown_ns > 0 ||
           path->stopped_ns[ENDING_UNRECORDED] > 0 || path->stopped_ns[ENDING_TIMEOUT] > 0 ||
           untraced_time(path) > 0 || (path->operation.marks & OPERATION_PARTIAL) != 0;
}

void answer_print_doubts(struct printer *out, const struct why *why, const struct path *path)
{
    const unsigned marks = path->operation.marks;
    const uint64_t *stopped_ns = path->stopped_ns;
    const uint64_t untraced_ns = untraced_time(path);
    if (path->inferred_ns > 0)
        print(out,
              "%s is inferred: the kernel did not log who woke a thread, or records were lost.\n",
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

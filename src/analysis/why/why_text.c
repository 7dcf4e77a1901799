#include "analysis/why/answer_text.h"
#include "analysis/why/steps_text.h"
#include "analysis/why/wording.h"
#include "base/format.h"

enum {
    SHOWN_HOLDERS = 4
};

static void print_share(struct printer *out, uint64_t ns, const struct path *path)
{
    print(out, "  %9s %3u%%", format_time(ns).text,
          wording_percent(ns, path->operation.duration_ns));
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

void why_print_text(struct printer *out, struct why *why)
{
    if (!why->has_path) {
        wording_print_nothing(out, why);
        return;
    }
    const struct path *path = &why->path;
    answer_print_headline(out, why, path);
    print(out, "\n\n");
    answer_print_setting(out, path);
    if (path->chain_length > 1) {
        print(out, "\nWHO WAITED FOR WHOM, at the longest step of that cause\n");
        answer_print_chain(out, why, path);
    }
    print_own_time(out, why);
    print_bottlenecks(out, why);
    print_causes(out, why);
    steps_print(out, why);
    if (answer_has_doubts(path))
        print(out, "\n%s", path->inferred_ns > 0 ? "* " : "");
    answer_print_doubts(out, why, path);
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

#include "analysis/compare/likeness.h"

#include "base/format.h"

#include <inttypes.h>
#include <stdio.h>

// A run half as long again passes the default threshold by its length alone. A clock's calibration
// varies by far less than a twentieth.
static const double LENGTH_RATIO = 1.5;
static const double RATE_RATIO = 1.05;

static bool differ(uint64_t a, uint64_t b, double ratio)
{
    return (double)max_u64(a, b) > (double)min_u64(a, b) * ratio;
}

static void warn_of_losses(struct comparison *comparison)
{
    uint64_t whole_ns = UINT64_MAX;
    for (size_t i = 0; i < comparison->run_count; i++) {
        if (comparison->runs[i].loss != NULL)
            whole_ns = min_u64(whole_ns, comparison->runs[i].whole_ns);
    }
    char advice[80] = "";
    if (whole_ns >= 2000)
        snprintf(advice, sizeof advice, "; all runs are whole with --to %" PRIu64 "us",
                 whole_ns / 1000 - 1);
    for (size_t i = 0; i < comparison->run_count; i++) {
        const struct compared_run *run = &comparison->runs[i];
        if (run->loss != NULL)
            diagnostics_add(&comparison->warnings, DIAG_RUN_INCOMPLETE, 0,
                            "%s lost data (%s), so its sums are too low%s", run->file, run->loss,
                            advice);
    }
}

static void warn_of_groups(struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->table.groups.count; i++) {
        const struct trace_group *group = comparison->table.groups.items[i];
        if (group->is_used && !comparison_has_group(comparison, group))
            diagnostics_add(&comparison->warnings, DIAG_GROUPS_DIFFER, 0,
                            "%s has '%s', which some run lacks; %s", group->file, group->name->text,
                            group->adds_lock_waits ? "waits for locks may differ for that alone"
                                                   : "what rests on it is not compared");
    }
}

static void warn_of_pair(struct comparison *comparison, const struct compared_run *before,
                         const struct compared_run *after)
{
    struct diagnostics *warnings = &comparison->warnings;
    if (before->fingerprint == after->fingerprint)
        diagnostics_add(
            warnings, DIAG_SAME_RUN, 0,
            "%s and %s are the same recording, so that run can show nothing to be worse",
            before->file, after->file);
    if (differ(before->duration_ns, after->duration_ns, LENGTH_RATIO))
        diagnostics_add(warnings, DIAG_LENGTHS_DIFFER, 0,
                        "%s lasts %s and %s lasts %s; unless both did the same work, compare equal "
                        "stretches with --to",
                        before->file, format_time(before->duration_ns).text, after->file,
                        format_time(after->duration_ns).text);
    if (before->cpus != after->cpus && before->cpus != 0 && after->cpus != 0)
        diagnostics_add(warnings, DIAG_CPUS_DIFFER, 0,
                        "%s has %" PRIu32 " CPU%s and %s has %" PRIu32, before->file, before->cpus,
                        format_plural(before->cpus), after->file, after->cpus);
    if (differ(before->ticks_per_second, after->ticks_per_second, RATE_RATIO))
        diagnostics_add(warnings, DIAG_RATES_DIFFER, 0,
                        "%s claims %s ticks a second and %s claims %s; if they share a clock, the "
                        "times are wrong until --ticks-per-second gives its rate",
                        before->file, format_count(before->ticks_per_second).text, after->file,
                        format_count(after->ticks_per_second).text);
}

void likeness_warn(struct comparison *comparison)
{
    warn_of_losses(comparison);
    warn_of_groups(comparison);
    for (size_t i = 0; i + 1 < comparison->run_count; i++) {
        if (comparison->runs[i].is_active && comparison_new_run(comparison)->is_active)
            warn_of_pair(comparison, &comparison->runs[i], comparison_new_run(comparison));
    }
    const size_t unmatched = comparison->new_threads.count + comparison->vanished_threads.count;
    if (comparison->shared_threads > 0 && unmatched > 2 * comparison->shared_threads)
        diagnostics_add(&comparison->warnings, DIAG_THREADS_DIFFER, 0,
                        "the runs share only %s of %s threads, so they may not be of one workload",
                        format_count(comparison->shared_threads).text,
                        format_count(comparison->shared_threads + unmatched).text);
}

#include "analysis/compare/gaps.h"

#include "fxt/names.h"

// A loss counts only if it reaches into the window.
static void note_loss(struct gap_finder *finder, const struct timeline_event *marker,
                      uint64_t end_ns)
{
    const struct timeline *timeline = finder->timeline;
    struct compared_run *run = finder->run;
    if (run->loss != NULL || !selection_keeps_span(&timeline->selection, marker->ns, end_ns))
        return;
    const char *name = timeline_label(timeline, marker)->name->text;
    run->loss = figures_name(finder->table, name)->text;
    run->whole_ns = subtract_saturating(marker->ns, timeline->extent->first_ns);
}

static void end_gap(struct gap_finder *finder, uint64_t ns)
{
    const struct selection *selection = &finder->timeline->selection;
    const uint64_t missing = subtract_saturating(selection_clip(selection, ns),
                                                 selection_clip(selection, finder->gap.ns));
    finder->run->duration_ns = subtract_saturating(finder->run->duration_ns, missing);
    finder->is_in_gap = false;
    note_loss(finder, &finder->gap, ns);
}

// A marker stands where a gap starts. What a full buffer lost has no end.
void gaps_add_event(struct gap_finder *finder, const struct timeline_event *event)
{
    if (finder->is_in_gap && event->ns > finder->gap.ns)
        end_gap(finder, event->ns);
    if (event->type != EVENT_SPAN || timeline_label(finder->timeline, event)->role != ROLE_LOSS)
        return;
    const char *name = timeline_label(finder->timeline, event)->name->text;
    finder->has_damage_marker |= strcmp(name, FXT_NAME_DAMAGED) == 0;
    if (strcmp(name, FXT_NAME_BUFFER_FULL) == 0) {
        finder->has_full_marker = true;
        note_loss(finder, event, UINT64_MAX);
    } else {
        finder->gap = *event;
        finder->is_in_gap = true;
    }
}

// A loss that has no marker could be anywhere.
void gaps_finish(struct gap_finder *finder, const struct diagnostics *diagnostics)
{
    struct compared_run *run = finder->run;
    if (finder->is_in_gap)
        note_loss(finder, &finder->gap, UINT64_MAX);
    const bool is_damaged = diagnostics_have_damage(diagnostics) && !finder->has_damage_marker;
    if (is_damaged ||
        (diagnostics_have(diagnostics, DIAG_BUFFER_FULL) && !finder->has_full_marker)) {
        run->loss = is_damaged ? FXT_NAME_DAMAGED : FXT_NAME_BUFFER_FULL;
        run->whole_ns = 0;
    }
}

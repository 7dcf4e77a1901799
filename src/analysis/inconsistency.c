#include "analysis/inconsistency.h"

static bool changes_a_figure(const struct timeline *timeline, enum diagnostic_kind kind)
{
    switch (kind) {
    case DIAG_TIME_OVERFLOW:
    case DIAG_SLICE_ENDS_BEFORE_START:
    case DIAG_SLICE_NEVER_ENDS:
    case DIAG_SLICE_OPEN_AT_END:
    case DIAG_END_WITHOUT_BEGIN:
    case DIAG_SLICE_OPEN_AT_START:
    case DIAG_ASYNC_WITHOUT_BEGIN:
    case DIAG_ASYNC_NEVER_ENDS:
    case DIAG_SLICE_OVERLAP:
    case DIAG_SLICE_TOO_DEEP:
    case DIAG_SLICE_OFF_CPU:
    case DIAG_SWITCH_CHAIN_BROKEN:
    case DIAG_SWITCH_IN_WHILE_RUNNING:
    case DIAG_SWITCH_OUT_WHILE_NOT_RUNNING:
    case DIAG_WAKEUP_WHILE_RUNNING:
    case DIAG_ZERO_CHAIN_BROKEN:
    case DIAG_ZERO_IN_WHILE_RUNNING:
    case DIAG_ZERO_OUT_WHILE_NOT_RUNNING:
    case DIAG_BAD_THREAD_STATE:
        return true;
    // Only a kernel's flows are counted, as messages and wakeups.
    case DIAG_FLOW_NO_SLICE:
    case DIAG_FLOW_STALE_SLICE:
    case DIAG_FLOW_WITHOUT_BEGIN:
    case DIAG_FLOW_ID_IN_USE:
        return timeline->has_kernel_flows;
    default:
        return false;
    }
}

void warn_if_inconsistent(const struct timeline *timeline, struct diagnostics *diagnostics)
{
    const struct ktrace2fxt_warning *first = NULL;
    for (size_t kind = 0; kind < DIAG_KINDS; kind++) {
        const struct ktrace2fxt_warning *fault = &timeline->diagnostics->of_kind[kind].warning;
        if (fault->count > 0 && changes_a_figure(timeline, (enum diagnostic_kind)kind) &&
            (first == NULL || fault->first_offset < first->first_offset))
            first = fault;
    }
    if (first != NULL)
        diagnostics_add_at(diagnostics, DIAG_INCONSISTENT_TRACE, first->first_offset,
                           "--check finds faults that may skew these figures, the first being %s",
                           first->code);
}

#include "inspect/findings.h"

#include "base/bytes.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

static const char *const codes[FINDING_KINDS] = {
    [FINDING_CUT_RECORD] = "cut-record",
    [FINDING_ZERO_SIZE_RECORD] = "zero-size-record",
    [FINDING_BAD_RECORD] = "bad-record",
    [FINDING_UNDEFINED_STRING] = "undefined-string",
    [FINDING_UNDEFINED_THREAD] = "undefined-thread",
    [FINDING_UNDEFINED_PROVIDER] = "undefined-provider",
    [FINDING_TABLES_FULL] = "tables-full",
    [FINDING_NO_MAGIC] = "no-magic",
    [FINDING_NO_EVENTS] = "no-events",
    [FINDING_TIME_OVERFLOW] = "time-overflow",
    [FINDING_COUNTER_NOT_NUMERIC] = "counter-not-numeric",
    [FINDING_SLICE_ENDS_BEFORE_START] = "slice-ends-before-start",
    [FINDING_SLICE_UNNAMED] = "slice-unnamed",
    [FINDING_SLICE_NEVER_ENDS] = "slice-never-ends",
    [FINDING_END_WITHOUT_BEGIN] = "end-without-begin",
    [FINDING_SLICE_OVERLAP] = "slice-overlap",
    [FINDING_SLICE_TOO_DEEP] = "slice-too-deep",
    [FINDING_SLICE_OFF_CPU] = "slice-off-cpu",
    [FINDING_THREAD_UNNAMED] = "thread-unnamed",
    [FINDING_PROCESS_UNNAMED] = "process-unnamed",
    [FINDING_THREAD_ID_ZERO] = "thread-id-zero",
    [FINDING_THREAD_ID_COLLISION] = "thread-id-collision",
    [FINDING_THREAD_SPLIT] = "thread-split",
    [FINDING_SWITCH_UNSORTED] = "switch-unsorted",
    [FINDING_SWITCH_CHAIN_BROKEN] = "switch-chain-broken",
    [FINDING_SWITCH_IN_WHILE_RUNNING] = "switch-in-while-running",
    [FINDING_SWITCH_OUT_WHILE_NOT_RUNNING] = "switch-out-while-not-running",
    [FINDING_WAKEUP_WHILE_RUNNING] = "wakeup-while-running",
    [FINDING_BAD_THREAD_STATE] = "bad-thread-state",
    [FINDING_FLOW_NO_SLICE] = "flow-no-slice",
    [FINDING_FLOW_STALE_SLICE] = "flow-stale-slice",
    [FINDING_FLOW_WITHOUT_BEGIN] = "flow-without-begin",
    [FINDING_FLOW_ID_IN_USE] = "flow-id-in-use",
    [FINDING_FLOW_TO_ITSELF] = "flow-to-itself",
    [FINDING_FLOW_NEVER_ENDS] = "flow-never-ends",
    [FINDING_BUFFER_FULL] = "buffer-full",
    [FINDING_UNKNOWN_RECORD] = "unknown-record",
    [FINDING_LARGE_RECORD] = "large-record",
    [FINDING_FILTER_MATCHED_NOTHING] = "filter-matched-nothing",
    [FINDING_INCONSISTENT_TRACE] = "inconsistent-trace",
};

// Returns the finding if this is its first occurrence, and otherwise NULL.
static struct finding *count(struct findings *findings, enum finding_kind kind, uint64_t offset)
{
    struct finding *finding = &findings->of_kind[kind];
    if (finding->warning.count < FINDING_MAX_OFFSETS)
        finding->offsets[finding->warning.count] = offset;
    if (finding->warning.count++ > 0)
        return NULL;
    finding->warning.code = codes[kind];
    finding->warning.message = finding->message;
    finding->warning.first_offset = offset;
    finding->warning.is_damage = kind < FINDING_FIRST_NOTE;
    return finding;
}

void findings_add(struct findings *findings, enum finding_kind kind, uint64_t offset,
                  const char *format, ...)
{
    struct finding *finding = count(findings, kind, offset);
    if (finding == NULL)
        return;
    char what[FINDING_MAX_MESSAGE - sizeof ", at byte 18446744073709551615"];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    snprintf(finding->message, sizeof finding->message, "%s, at byte %" PRIu64, what, offset);
}

void findings_add_general(struct findings *findings, enum finding_kind kind, const char *message)
{
    struct finding *finding = count(findings, kind, 0);
    if (finding != NULL)
        snprintf(finding->message, sizeof finding->message, "%s", message);
}

void findings_fold_inconsistencies(struct findings *findings)
{
    uint64_t first_offset = UINT64_MAX;
    findings_forget(findings, FINDING_NO_EVENTS);
    for (size_t kind = FINDING_FIRST_INCONSISTENCY; kind < FINDING_FIRST_NOTE; kind++) {
        struct ktrace2fxt_warning *warning = &findings->of_kind[kind].warning;
        // This one changes no figure.
        if (warning->count > 0 && kind != FINDING_NO_MAGIC)
            first_offset = min_u64(first_offset, warning->first_offset);
        warning->count = 0;
    }
    if (first_offset != UINT64_MAX) {
        findings_add(findings, FINDING_INCONSISTENT_TRACE, first_offset,
                     "--check finds problems that may skew these figures");
    }
}

bool findings_have_damage(const struct findings *findings)
{
    for (size_t kind = 0; kind < FINDING_FIRST_INCONSISTENCY; kind++) {
        if (findings->of_kind[kind].warning.count > 0)
            return true;
    }
    return false;
}

const struct finding *findings_get(const struct findings *findings, size_t index)
{
    for (size_t kind = 0; kind < FINDING_KINDS; kind++) {
        if (findings->of_kind[kind].warning.count > 0 && index-- == 0)
            return &findings->of_kind[kind];
    }
    return NULL;
}

// Each switch takes off its CPU the thread that the last one put there. Where it does not, records
// are missing. The reader follows the chains as it goes, and the audit judges each break later.
#ifndef KTRACE_RECOVERY_SWITCH_CHAINS_H
#define KTRACE_RECOVERY_SWITCH_CHAINS_H

#include "ktrace/records/fields.h"
#include "ktrace/recovery/audit_state.h"

// Who runs on each CPU, by the last switch read. Starts as all zeros.
struct ktrace_chains {
    uint32_t koids[KTRACE_MAX_CPUS];
    bool is_known[KTRACE_MAX_CPUS];
};

static inline bool ktrace_breaks_chain(const struct ktrace_chains *chains,
                                       const struct ktrace_event *event)
{
    const struct ktrace_switch change = ktrace_switch_of(event);
    return chains->koids[change.cpu] != change.out.koid && chains->is_known[change.cpu];
}

static inline void ktrace_extend_chain(struct ktrace_chains *chains,
                                       const struct ktrace_event *event)
{
    const struct ktrace_switch change = ktrace_switch_of(event);
    chains->koids[change.cpu] = change.in.koid;
    chains->is_known[change.cpu] = true;
}

// For a switch with `breaks_chain`. Marks the missing records, unless known damage explains it.
void ktrace_judge_broken_chain(struct ktrace_audit *audit, uint64_t position);

#endif

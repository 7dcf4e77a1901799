// What a page shows around the findings: each CPU's load over the window, and the wakeups'
// latencies. They are those of --stats, summed to the column and the bucket as the trace plays.
#ifndef ANALYSIS_WHY_OVERVIEW_H
#define ANALYSIS_WHY_OVERVIEW_H

#include "analysis/histogram.h"
#include "analysis/ledger.h"

struct load_column {
    uint64_t busy_ns;
    uint64_t lost_ns;
};

struct overview {
    const struct trace *trace;
    uint64_t from_ns;
    uint64_t to_ns;
    uint64_t column_ns;
    size_t columns;
    uint32_t cpus;            // that have a row
    uint32_t all_cpus;        // with those that only have interrupts
    struct load_column *load; // by CPU, then by column
    bool *has_runs;           // by CPU, in the whole trace
    struct histogram of_arrows;
    struct histogram of_runs;
    bool has_arrows;
};

struct overview *overview_new(const struct trace *trace, size_t columns);

// These take what a ledger's observer is given.
void overview_add_run(struct overview *overview, const struct ledger_run *run);
void overview_add_arrow(struct overview *overview, const struct arrow_end *from,
                        const struct arrow_end *to);
void overview_add_loss(struct overview *overview, uint32_t cpu, uint64_t from_ns, uint64_t to_ns);

struct cpu_load {
    uint64_t busy_ns;
    uint64_t known_ns;
    bool has_loss;
};

struct cpu_load overview_load(const struct overview *overview, uint32_t cpu, size_t column);

static inline const struct histogram *overview_latencies(const struct overview *overview)
{
    return overview->has_arrows ? &overview->of_arrows : &overview->of_runs;
}

#endif

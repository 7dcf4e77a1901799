// --budget: whether every chosen operation was quick enough.
#ifndef ANALYSIS_WHY_BUDGET_H
#define ANALYSIS_WHY_BUDGET_H

#include "analysis/why/operations.h"
#include "base/json.h"

enum budget_outcome {
    BUDGET_NOT_GIVEN,
    BUDGET_MET,
    BUDGET_EXCEEDED,
    BUDGET_UNCHECKED, // nothing was chosen, or not all that was named
};

struct budget_verdict {
    enum budget_outcome outcome;
    uint64_t budget_ns;
    uint64_t checked;
    uint64_t exceeded;
    unsigned losses; // enum loss
    char error[160]; // why it is unchecked
};

// After operations_choose().
struct budget_verdict budget_judge(const struct operations *operations, unsigned losses);

// These print nothing if there is no budget.
void budget_print_text(struct printer *out, const struct budget_verdict *verdict);
void budget_put_fields(struct json *json, const struct budget_verdict *verdict);

#endif

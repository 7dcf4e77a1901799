// Repairs any bytes as a kernel's buffer, and also what a model of the kernel writes when they
// steer it. The output must pass --check.
#include "support/repair_oracle.h"

#include <stdio.h>
#include <stdlib.h>

static void require_none(const char *fault)
{
    if (fault == NULL)
        return;
    fprintf(stderr, "fault: %s\n", fault);
    abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    // The low byte of the magic record.
    if (size > 0 && data[0] == 0x10) {
        require_none(repair_fault_of_bytes(data, size));
        return 0;
    }
    const struct model_trace trace = model_run(data, size);
    require_none(repair_fault_of_model(&trace));
    free(trace.bytes);
    return 0;
}

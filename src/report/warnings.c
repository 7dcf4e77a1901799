#include "report/warnings.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

// Scripts depend on these codes.
static const struct {
    const char *code;
    bool is_damage;
} KINDS[WARNING_KINDS] = {
    [WARN_BUFFER_FULL] = {"buffer-full", false},
    [WARN_PAUSED] = {"tracing-paused", false},
    [WARN_ZERO_TAIL] = {"zero-tail", false},
    [WARN_STALE_TAIL] = {"stale-tail", false},
    [WARN_REWOUND] = {"rewound-not-restarted", false},
    [WARN_NO_HEADER] = {"no-header", false},
    [WARN_UNKNOWN_EVENT] = {"unknown-event", false},
    [WARN_UNSUPPORTED] = {"unsupported-record", false},
    [WARN_UNKNOWN_STATE] = {"unknown-state", false},
    [WARN_ASSUMED_GENERATION] = {"generation-assumed", false},
    [WARN_ASSUMED_ARCHITECTURE] = {"architecture-assumed", false},
    [WARN_ASSUMED_IDLE] = {"idle-threads-assumed", false},
    [WARN_MISSING_SWITCH] = {"missing-switch", false},
    [WARN_THREAD_LIMIT] = {"thread-limit", false},
    [WARN_DEPTH_LIMIT] = {"depth-limit", false},
    [WARN_CHANNEL_LIMIT] = {"channel-limit", false},
    [WARN_MESSAGE_LIMIT] = {"message-limit", false},
    [WARN_FLOW_LIMIT] = {"flow-limit", false},
    [WARN_NAME_LIMIT] = {"name-limit", false},
    [WARN_NOTHING_MATCHED] = {"filter-matched-nothing", false},
    [WARN_ALREADY_FXT] = {"already-fxt", false},
    [WARN_RATE_REPAIRED] = {"rate-per-millisecond", false},
    [WARN_LEADING_BYTES] = {"leading-bytes", false},
    [WARN_CLOCKS_DIFFER] = {"clocks-differ", false},
    [WARN_REPEATED] = {"repeated-records", true},
    [WARN_MISSING_RECORDS] = {"missing-switch", true},
    [WARN_CUT] = {"cut-record", true},
    [WARN_HOLE] = {"hole", true},
    [WARN_WILD_TIME] = {"wild-timestamp", true},
    [WARN_BAD_RECORD] = {"bad-record", true},
    [WARN_JOINED] = {"joined-captures", true},
};

void add_warning(struct warnings *warnings, enum warning_kind kind, uint64_t offset,
                 const char *format, ...)
{
    if (warnings->by_kind[kind] != NULL) {
        warnings->by_kind[kind]->count++;
        return;
    }
    char text[MAX_MESSAGE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    escape_controls(warnings->messages[kind], MAX_MESSAGE, text, strlen(text));

    warnings->by_kind[kind] = &warnings->list[warnings->count++];
    *warnings->by_kind[kind] = (struct ktrace2fxt_warning){
        .code = KINDS[kind].code,
        .message = warnings->messages[kind],
        .count = 1,
        .first_offset = offset,
        .is_damage = KINDS[kind].is_damage,
    };
}

bool warnings_tell_of_damage(const struct warnings *warnings)
{
    for (size_t i = 0; i < warnings->count; i++) {
        if (warnings->list[i].is_damage)
            return true;
    }
    return false;
}

#!/usr/bin/env bash
# A mode whose scratch space cannot grow says so, and gives no answer from a part of the trace.
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

# In KiB: one limit that the first write passes, and one that a later write does.
limits=(1 3000)

refused_when_full() {
    local limit
    "${program%/*}/generate-ktrace" --records 400000 >in.ktrace 2>/dev/null
    "${program%/*}/generate-ktrace" --records 400000 --today >today.ktrace 2>/dev/null
    expect 0 in.ktrace in.fxt
    for limit in "${limits[@]}"; do
        (
            ulimit -f "$limit"
            expect 1 "$@"
        )
        said 'scratch space'
        equal "$(<"$stdout")" ''
        files_are in.fxt in.ktrace today.ktrace
    done
}

test_stats() {
    refused_when_full --stats in.ktrace
}

test_check_of_fxt() {
    refused_when_full --check in.fxt
}

test_slowest() {
    refused_when_full --slowest in.ktrace
}

test_why() {
    refused_when_full --why in.ktrace
}

test_compare() {
    refused_when_full --compare in.ktrace in.ktrace
}

test_filtered_dump_of_fxt() {
    refused_when_full --dump --from 1ms in.fxt
}

test_cut() {
    refused_when_full --from 1ms in.fxt out.fxt
}

test_todays_form() {
    refused_when_full today.ktrace out.fxt
}

run_tests

#!/usr/bin/env bash
# Standard input and output, and pipes that dribble, stall or close.
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

test_file_and_pipes_give_the_same_bytes() {
    local name
    for name in good-known-workload good-full-1mb good-rawdump-stale-tail good-2021-boot; do
        capture "$name"
        expect 0 in.ktrace file.fxt
        "$program" -q <in.ktrace | cmp - file.fxt
        dd status=none bs=64K if=in.ktrace | "$program" -q - - | cmp - file.fxt
        dd status=none bs=7 if=in.ktrace | "$program" -q - | cmp - file.fxt
    done
}

test_input_that_ends_where_a_read_does() {
    local size
    for size in 262143 262144 524288; do
        head -c "$size" "$root/testdata/good-rawdump-zero-tail.ktrace" >in.ktrace
        "$program" -q --report report.json in.ktrace /dev/null || equal $? 3
        equal "$(json report.json 'it["input"]["bytes"]')" "$size"
    done
}

test_every_mode_reads_a_pipe() {
    local mode
    capture good-tiny
    for mode in --dump --check --stats; do
        expect 0 "$mode" in.ktrace
        [[ -s $stdout ]]
        gzip <in.ktrace | gunzip | "$program" -q "$mode" | cmp - "$stdout"
    done
}

test_closed_pipe_fails_a_conversion() {
    local code=0
    capture good-full-1mb
    "$program" in.ktrace - 2>"$stderr" | head -c 8 >/dev/null || code=$?
    equal "$code" 1
    said 'standard output: cannot write: Broken pipe'
}

test_dump_into_head_ends_quietly() {
    capture good-full-1mb
    "$program" --dump in.ktrace 2>"$stderr" | head -n 3 >lines
    said_nothing
    equal "$(wc -l <lines)" 3
}

# The pipe stays open for as long as the program runs, so to wait for it would be to hang.
test_failure_does_not_wait_for_a_stalled_pipe() {
    mkfifo fifo
    exec 3<>fifo
    # Enough to be judged, but not to satisfy the read that is then under way.
    printf '%300000s' 'no trace at all' >fifo 3>&- &
    expect 1 fifo out.fxt 3>&-
    exec 3>&-
    wait $! || true
    files_are fifo
}

run_tests

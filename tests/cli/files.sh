#!/usr/bin/env bash
# The rules for files: nothing of value is lost, and nothing half-made is left.
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

test_existing_output_is_replaced() {
    capture good-tiny
    expect 0 in.ktrace new.fxt
    expect 0 "$root/testdata/good-restarted.ktrace" old.fxt
    : >empty.fxt
    expect 0 in.ktrace old.fxt
    expect 0 in.ktrace empty.fxt
    cmp new.fxt old.fxt
    cmp new.fxt empty.fxt
    files_are empty.fxt in.ktrace new.fxt old.fxt
}

test_bad_input_changes_no_file() {
    echo 'no trace at all' >in.txt
    expect 1 --report report.json in.txt out.fxt
    said '^ktrace2fxt: in.txt: '
    files_are in.txt
    echo precious >out.fxt
    expect 1 in.txt out.fxt
    equal "$(<out.fxt)" precious
    files_are in.txt out.fxt
}

test_missing_input_and_folders() {
    capture good-tiny
    mkdir folder
    expect 1 missing.ktrace out.fxt
    said 'missing.ktrace: cannot open: No such file'
    expect 1 folder out.fxt
    said 'folder: this is a directory'
    expect 1 in.ktrace folder
    said 'folder: cannot write: Is a directory'
    expect 1 in.ktrace nowhere/out.fxt
    said 'nowhere/out.fxt: cannot write: No such file'
    files_are folder in.ktrace
}

test_no_capture_is_overwritten() {
    local path
    expect 0 "$root/testdata/good-tiny.ktrace" trace.fxt
    for path in "$root"/testdata/*.ktrace; do
        cp "$path" in.ktrace
        expect 1 trace.fxt in.ktrace
        said 'in.ktrace: will not overwrite a ktrace capture'
        cmp "$path" in.ktrace
    done
    files_are in.ktrace trace.fxt
}

test_input_is_not_overwritten_under_any_name() {
    local name
    capture good-tiny
    ln in.ktrace hard
    ln -s in.ktrace soft
    for name in in.ktrace ./in.ktrace hard soft /dev/stdin; do
        expect 1 in.ktrace "$name" <hard
        expect 1 --report "$name" in.ktrace out.fxt <hard
    done
    cmp in.ktrace "$root/testdata/good-tiny.ktrace"
    files_are hard in.ktrace soft
}

test_input_that_ends_in_fxt_is_kept() {
    capture good-tiny in.fxt
    expect 1 in.fxt
    said 'in.fxt: will not overwrite the input'
    cmp in.fxt "$root/testdata/good-tiny.ktrace"
}

test_report_replaces_only_text() {
    capture good-tiny
    echo old >report.json
    expect 0 --report report.json in.ktrace trace.fxt
    equal "$(json report.json 'it["records"]["read"]')" 2223
    cp trace.fxt copy.fxt
    expect 1 --report ./trace.fxt trace.fxt out.fxt
    said 'will not overwrite a trace'
    cmp trace.fxt copy.fxt
}

test_report_and_trace_are_not_one_file() {
    capture good-tiny
    expect 1 --report out.fxt in.ktrace out.fxt
    expect 1 --report "$PWD/out.fxt" in.ktrace out.fxt
    said 'the trace goes to this file too'
    expect 1 --report in.fxt in.ktrace
    expect 2 --report - in.ktrace -
    expect 2 --report /dev/stdout --stats in.ktrace
    files_are in.ktrace
    expect 0 --report - in.ktrace
    equal "$(json "$stdout" 'it["output"]["bytes"]')" "$(wc -c <in.fxt)"
}

test_failed_report_leaves_no_trace() {
    capture good-tiny
    expect 1 --report /dev/full in.ktrace out.fxt
    said '/dev/full: cannot write: No space'
    files_are in.ktrace
}

test_devices_and_pipes_are_written_in_place() {
    capture good-restarted
    expect 0 in.ktrace plain.fxt
    expect 0 --report /dev/null in.ktrace /dev/null
    expect 0 in.ktrace /dev/stdout
    cmp "$stdout" plain.fxt
    expect 0 in.ktrace /dev/fd/3 3>descriptor.fxt
    cmp descriptor.fxt plain.fxt

    mkfifo fifo
    cmp fifo plain.fxt &
    expect 0 in.ktrace fifo
    wait $!
    [[ -p fifo ]]

    "$program" -q in.ktrace >(gzip) | gunzip | cmp - plain.fxt
}

test_longest_file_name() {
    local name
    name=$(printf 'x%.0s' {1..250})
    capture good-tiny
    expect 0 in.ktrace "$name.fxt"
    files_are in.ktrace "$name.fxt"
}

test_full_disk_leaves_the_old_output() {
    capture good-full-1mb
    expect 1 in.ktrace /dev/full
    said '/dev/full: cannot write: No space'
    echo precious >old.fxt
    : >empty.fxt
    ulimit -f 100
    expect 1 in.ktrace old.fxt
    said 'old.fxt: cannot write: File too large'
    expect 1 in.ktrace empty.fxt
    expect 1 in.ktrace new.fxt
    equal "$(cat old.fxt empty.fxt)" precious
    files_are empty.fxt in.ktrace old.fxt
}

test_kill_leaves_the_old_output() {
    local name
    echo precious >old.fxt
    mkfifo fifo
    for name in old.fxt new.fxt; do
        "$program" fifo "$name" &
        exec 3>fifo
        # This is more than a pipe holds, so the conversion is under way when it returns.
        cat "$root/testdata/good-full-1mb.ktrace" >&3
        kill -KILL $!
        wait $! 2>/dev/null || true
        exec 3>&-
    done
    equal "$(<old.fxt)" precious
    [[ ! -e new.fxt ]]
}

run_tests

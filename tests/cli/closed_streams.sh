#!/usr/bin/env bash
# A file that is opened while a standard stream is closed must not get that stream's text.
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

# closed 'DESCRIPTOR...' CODE ARGUMENT...
closed() {
    local descriptors=$1 wanted=$2 code=0
    shift 2
    (
        [[ $descriptors != *0* ]] || exec <&-
        [[ $descriptors != *1* ]] || exec >&-
        [[ $descriptors != *2* ]] || exec 2>&-
        exec "$program" "$@"
    ) 2>"$stderr" || code=$?
    equal "$code" "$wanted"
}

# The run has progress, a warning, a note and a summary to say.
test_no_message_reaches_an_output() {
    local descriptors input
    capture good-full-1mb
    expect 0 --report plain.json in.ktrace plain.fxt
    for descriptors in 0 1 2 '0 1' '0 2' '1 2' '0 1 2'; do
        for input in in.ktrace -; do
            [[ $input != - || $descriptors != *0* ]] || continue
            rm -f out.gz
            : >out.json
            closed "$descriptors" 0 --progress --report out.json "$input" out.gz <in.ktrace
            cmp out.gz plain.fxt
            sed 's/"file": "-"/"file": "in.ktrace"/' out.json | cmp - plain.json
        done
    done
}

test_no_error_reaches_a_file() {
    echo 'no trace at all' >in.txt
    echo precious >old
    capture good-tiny
    cp in.ktrace kept.ktrace
    closed 2 1 - kept.ktrace <in.ktrace
    closed '0 2' 1 in.ktrace kept.ktrace
    closed 2 1 --report kept.ktrace - /dev/null <in.ktrace
    closed 2 1 --report /dev/fd/3 - /dev/null <in.txt 3>>old
    closed 2 1 --report kept.ktrace - /dev/fd/3 <in.ktrace 3>>old
    cmp in.ktrace kept.ktrace
    equal "$(<old)" precious
}

test_closed_output_fails() {
    local mode
    capture good-tiny
    closed 1 1 --report report.json - - <in.ktrace
    said 'standard output: cannot write'
    closed 1 1 --report - - out.fxt <in.ktrace
    said 'standard output: cannot write'
    for mode in --dump --check --stats --help; do
        closed 1 1 "$mode" in.ktrace
        said 'standard output: cannot write'
    done
    files_are in.ktrace
}

test_closed_input_fails() {
    echo precious >old.fxt
    closed 0 1 - old.fxt
    said '^ktrace2fxt: standard input: '
    closed '0 1 2' 1 - new.fxt
    equal "$(<old.fxt)" precious
    files_are old.fxt
}

run_tests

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

# refused NAME WHAT: as OUT and as the report, the file is kept unless --force is given.
refused() {
    cp "$1" before
    expect 1 in.ktrace "$1"
    said "^ktrace2fxt: $1: will not overwrite $2 without --force"
    expect 1 --report "$1" in.ktrace /dev/null
    said "^ktrace2fxt: $1: will not overwrite $2 without --force"
    cmp "$1" before
    expect 0 --force in.ktrace "$1"
    "$program" -q in.ktrace - | cmp - "$1"
    cp before "$1"
    expect 0 --force --report "$1" in.ktrace /dev/null
    equal "$(json "$1" 'it["records"]["read"]')" 2223
}

test_what_cannot_be_made_again_needs_force() {
    capture good-tiny
    gzip -k in.ktrace
    refused in.ktrace.gz 'a compressed file or an archive'
    tar -cf all.tar in.ktrace
    refused all.tar 'a compressed file or an archive'
    cp "$root/tests/fuzz/seeds/kernel-buffer.fxt" buffer.fxt
    refused buffer.fxt 'a ktrace capture'
    capture good-irq-only copy
    refused copy 'a ktrace capture'
    files_are all.tar before buffer.fxt copy in.ktrace in.ktrace.gz
}

test_capture_is_known_as_far_in_as_the_converter_looks() {
    local pages
    capture good-tiny
    for pages in 1 60; do
        capture good-full-1mb zeroed
        dd status=none if=/dev/zero of=zeroed bs=4K count="$pages" conv=notrunc
        expect 1 zeroed ./zeroed
        refused zeroed 'a ktrace capture'
    done
}

test_force_keeps_the_old_file_after_a_failure() {
    capture good-tiny
    expect 1 --force "$root/LICENSE" in.ktrace
    cmp in.ktrace "$root/testdata/good-tiny.ktrace"
    files_are in.ktrace
}

# keeps_input OPTION...: the file x is refused as its own output, however either is spelt.
keeps_input() {
    local pair
    cp x before
    mkdir -p folder
    ln -sf x soft
    for pair in x:x x:./x x:folder/../x "x:$PWD/x" x:soft soft:x soft:./soft -:x -:soft \
        /dev/stdin:x x:/dev/stdin x:/dev/fd/3; do
        # shellcheck disable=SC2094 # that is the mistake under test
        expect 1 "$@" "${pair%:*}" "${pair#*:}" <x 3>>x
        said 'will not overwrite the input'
        cmp x before
        [[ -L soft ]]
    done
    files_are before folder soft x
}

test_force_never_replaces_the_input() {
    capture good-tiny x
    keeps_input --force
    expect 1 --force --report ./x x /dev/null
    said 'will not overwrite the input; give the report'
    ln x hard
    expect 1 --force x hard
    said 'remove this file first if it is only a copy'
    cmp hard before
}

test_cut_never_replaces_its_input() {
    local filter
    expect 0 "$root/testdata/good-restarted.ktrace" x
    for filter in --groups=sched --from=1ms --to=1ms --process=1; do
        keeps_input "$filter"
    done
}

test_cut_replaces_another_file_however_alike() {
    local name
    expect 0 "$root/testdata/good-restarted.ktrace" x
    head -c -8 x >shorter
    { head -c -8 x && printf 12345678; } >other-end
    for name in shorter other-end; do
        expect 0 --to 1ms x "$name"
    done
    { head -c -8 x && printf 12345678; } >other-end
    expect 0 --to 1ms - other-end <x
    cmp shorter other-end
    files_are other-end shorter x
}

test_comparing_with_the_output_consumes_no_input() {
    capture good-tiny
    expect 0 in.ktrace plain.fxt
    { head -c -8 in.ktrace && printf 12345678; } >alike
    expect 0 --force - alike <in.ktrace
    cmp alike plain.fxt
    dd status=none if=in.ktrace | expect 0 --force - alike
    cmp alike plain.fxt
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
    said 'writes to this file too'
    expect 1 --report in.fxt in.ktrace
    expect 2 --report - in.ktrace -
    expect 2 --report /dev/stdout --stats in.ktrace
    files_are in.ktrace
    expect 0 --report - in.ktrace
    equal "$(json "$stdout" 'it["output"]["bytes"]')" "$(wc -c <in.fxt)"
}

test_report_and_trace_are_not_one_existing_file() {
    local content pair
    capture good-tiny
    ln -s out soft
    for content in '' old; do
        printf %s "$content" >out
        for pair in out:out out:./out out:soft soft:out; do
            [[ -z $content || $pair != *soft* ]] || continue
            expect 1 --force --report "${pair%:*}" in.ktrace "${pair#*:}"
            said 'writes to this file too'
            equal "$(<out)" "$content"
        done
        printf %s "$content" >twin
        expect 0 --report twin in.ktrace out
        rm twin
    done
    files_are in.ktrace out soft
}

# A link is replaced itself, so it and its target are two files.
test_report_and_trace_through_a_link_are_both_kept() {
    capture good-tiny
    echo old >out
    ln -s out soft
    expect 0 --report soft in.ktrace out
    equal "$(json soft 'it["output"]["bytes"]')" "$(wc -c <out)"
}

test_report_and_trace_are_not_one_file_through_standard_output() {
    capture good-tiny
    expect 1 --report "$stdout" in.ktrace -
    said 'writes to this file too'
    expect 1 --report - in.ktrace "$stdout"
    said 'writes to this file too'
    [[ ! -s $stdout ]]
}

test_dump_with_report_fails_before_it_prints() {
    capture good-tiny
    expect 2 --dump --report report.json in.ktrace
    said '--dump makes none'
    [[ ! -s $stdout ]]
    files_are in.ktrace
}

test_nothing_is_made_behind_a_dangling_link() {
    capture good-tiny
    ln -s nothing.fxt out.fxt
    ln -s nothing.json report.json
    expect 1 --report report.json "$root/LICENSE" out.fxt
    files_are in.ktrace out.fxt report.json
    [[ -L out.fxt && -L report.json ]]
    expect 0 in.ktrace out.fxt
    "$program" -q in.ktrace - | cmp - out.fxt
}

test_gz_name_gets_a_note() {
    capture good-tiny
    expect 0 --strict in.ktrace out.fxt.gz
    said 'out.fxt.gz: note: this is not compressed'
    expect 0 -q in.ktrace out.fxt.gz
    said_nothing
    expect 0 in.ktrace out.gz.fxt
    equal "$(wc -l <"$stderr")" 1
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

test_a_copy_that_stops_at_damage_never_replaces_its_input() {
    capture good-tiny
    "$program" -q in.ktrace trace.fxt
    dd if=/dev/zero of=trace.fxt bs=4096 seek=2 count=1 conv=notrunc status=none
    cp trace.fxt before
    expect 1 trace.fxt ./trace.fxt
    cmp trace.fxt before
}

test_a_damaged_buffer_of_todays_kernel_is_kept() {
    capture good-tiny
    { echo '$ cat /tmp/x' && cat "$root/testdata/today/full.fxt"; } >banner
    { head -c 1024 /dev/zero && tail -c +1025 "$root/testdata/today/full.fxt"; } >zeroed
    expect 1 in.ktrace banner
    expect 1 in.ktrace zeroed
    expect 0 banner out.fxt
    said 'starts at byte 13.*leading-bytes'
    expect 1 zeroed out.fxt
    grep -q 'its start, at byte 0, is damaged' "$stderr"
}

run_tests

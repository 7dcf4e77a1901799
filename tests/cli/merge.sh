#!/usr/bin/env bash
# --merge as an option: its files, its messages, and that every mode sees the merged trace.
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

# A capture, a finished file that has only its probes, and a kernel's buffer of another boot.
make_inputs() {
    capture good-known-workload
    "$program" -q --groups probe in.ktrace app.fxt
    cp "$root/tests/fuzz/seeds/kernel-buffer.fxt" buffer
}

count_probes() {
    "$program" -q --dump "$@" | grep -c ' instant .*known-probe'
}

test_every_mode_sees_the_merged_trace() {
    make_inputs
    local first second mode
    for first in in.ktrace app.fxt buffer; do
        for second in in.ktrace app.fxt buffer; do
            expect 0 --merge "$second" "$first" out.fxt
            expect 0 --check out.fxt
            expect 0 --check --merge "$second" "$first"
            for mode in --stats --slowest; do
                expect 0 "$mode" --top 0 --merge "$second" "$first"
                "$program" -q "$mode" --top 0 out.fxt | diff <(grep -v ktrace2fxt "$stdout") <(grep -v ktrace2fxt)
            done
        done
    done
}

test_inputs_that_number_their_strings_alike_keep_their_names() {
    local first=$root/testdata/good-late-mutex.ktrace second=$root/testdata/good-2021-sched-detail.ktrace
    expect 0 --merge "$second" "$first" out.fxt
    expect 0 --stats --top 0 --merge "$second" "$first"
    "$program" -q --stats --top 0 out.fxt | diff "$stdout" -
    equal "$(awk '$1 == "channel_create" { print $5 }' "$stdout")" 2
}

test_filters_apply_to_every_input() {
    make_inputs
    equal "$(count_probes --merge app.fxt --merge app.fxt in.ktrace)" 9
    equal "$(count_probes --groups probe --merge in.ktrace app.fxt)" 6
    expect 0 --groups probe --thread initial-thread --merge app.fxt in.ktrace out.fxt
    said_nothing_but_the_summary
    equal "$(count_probes out.fxt)" 6
    expect 0 --to 100ms --merge app.fxt in.ktrace out.fxt
    equal "$(count_probes out.fxt || true)" 0
    expect 0 --check --strict out.fxt
    expect 0 --why --save why.fxt --merge app.fxt in.ktrace
    expect 0 --check why.fxt
}

said_nothing_but_the_summary() {
    equal "$(grep -vc '; wrote ' "$stderr" || true)" 0
}

test_warnings_name_the_merged_file() {
    make_inputs
    cp in.ktrace other.ktrace
    expect 0 --merge in.ktrace --merge other.ktrace app.fxt out.fxt
    said 'merging other.ktrace: .* those of in.ktrace kept \[scheduling-left-out'
    expect 3 --strict --merge buffer in.ktrace out.fxt
    said 'merging buffer: .*another boot \[times-apart'
    head -c -3 app.fxt >cut.fxt
    expect 3 --merge cut.fxt in.ktrace out.fxt
    said 'merging cut.fxt: .*\[cut-record'
}

test_errors_name_the_right_file_and_leave_the_output() {
    make_inputs
    echo before >out.fxt
    echo words >text
    : >empty
    mkdir folder
    local bad
    for bad in missing text empty folder; do
        expect 1 --merge "$bad" --merge app.fxt in.ktrace out.fxt
        said "^ktrace2fxt: $bad: "
        expect 1 --merge app.fxt "$bad" out.fxt
        said "^ktrace2fxt: $bad: "
        expect 1 --check --json --merge "$bad" in.ktrace
        equal "$(json "$stdout" "it['file']")" "$bad"
    done
    equal "$(<out.fxt)" before
}

test_no_output_replaces_a_merged_file() {
    make_inputs
    cp app.fxt kept
    ln -s app.fxt link
    local name
    for name in app.fxt ./app.fxt "$PWD/app.fxt" link; do
        expect 1 --merge app.fxt in.ktrace "$name"
        expect 1 --merge "$name" in.ktrace app.fxt
        expect 1 --force --merge app.fxt --report "$name" in.ktrace out.fxt
        expect 1 --why --merge app.fxt --save "$name" in.ktrace
        said 'will not overwrite the input'
    done
    # shellcheck disable=SC2094
    expect 1 --merge - in.ktrace app.fxt <app.fxt
    cmp app.fxt kept
    : >empty
    expect 1 --merge empty in.ktrace ./empty
    files_are app.fxt buffer empty in.ktrace kept link
}

test_standard_input_is_at_most_one_input() {
    make_inputs
    expect 0 --merge app.fxt in.ktrace out.fxt
    "$program" -q --merge - in.ktrace - <app.fxt | cmp - out.fxt
    "$program" -q --merge app.fxt <in.ktrace | cmp - out.fxt
    expect 2 --merge -
    expect 2 --merge /dev/stdin --merge - in.ktrace
    expect 2 --compare --merge app.fxt in.ktrace in.ktrace
    said 'merge each run to a file'
}

paste_advice() {
    PATH=$(dirname "$program"):$PATH bash -c "$(sed 's/.*unpack it first: //' "$stderr")"
}

test_the_advice_for_a_compressed_file_can_be_pasted() {
    make_inputs
    local name="-it's a \$trace"
    gzip <in.ktrace >"./$name.gz"
    expect 1 --stats --thread 'idle 0' --thread=ping -- "$name.gz"
    paste_advice | cmp - <("$program" --stats --thread 'idle 0' --thread=ping in.ktrace)
    expect 1 -q --groups probe -- "$name.gz"
    paste_advice
    cmp "./$name.fxt" app.fxt
    expect 0 --merge in.ktrace app.fxt expected.fxt
    expect 1 -q "--merge=$name.gz" app.fxt out.fxt
    paste_advice
    cmp out.fxt expected.fxt
    expect 1 -q --merge "./$name.gz" - piped.fxt <app.fxt
    paste_advice <app.fxt
    cmp piped.fxt expected.fxt
}

test_the_advice_unpacks_every_compressed_input() {
    make_inputs
    gzip <in.ktrace >in.gz
    gzip <app.fxt >"an app.gz"
    expect 0 --merge app.fxt --merge in.ktrace in.ktrace expected.fxt
    expect 1 -q "--merge=an app.gz" --merge in.gz in.gz out.gz
    paste_advice
    cmp out.gz expected.fxt

    gzip <"$root/testdata/good-ab-base1.ktrace" >old1.gz
    capture good-ab-base2 old2
    gzip <"$root/testdata/good-ab-syscalls.ktrace" >new.gz
    expect 1 --compare old1.gz old2 new.gz
    paste_advice >verdict || equal $? 4
    grep -q '^Regression: library/journal calls vmo_write 1,458 times' verdict
    grep -q 'with 2 old runs' verdict
}

run_tests

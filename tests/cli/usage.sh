#!/usr/bin/env bash
# Options, operands, and the hints after a mistake.
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

test_help_goes_to_standard_output_and_fits_a_terminal() {
    expect 0 --help
    said_nothing
    grep -q '^Usage: ktrace2fxt' "$stdout"
    equal "$(awk 'length > 80' "$stdout")" ""
    "$program" -h | cmp - "$stdout"
    "$program" --dump missing.ktrace -qh | cmp - "$stdout"
}

test_version_is_that_of_the_header() {
    local version
    version=$(sed -n 's/^#define KTRACE2FXT_VERSION "\(.*\)"/\1/p' "$root/include/ktrace2fxt.h")
    equal "$("$program" --version)" "ktrace2fxt $version"
    equal "$("$program" -V)" "ktrace2fxt $version"
}

test_near_miss_gets_a_hint() {
    local pair
    for pair in stat:stats reprot:report group=sched:groups ticks:ticks-per-second \
        wakeup:wakeups statistics:stats provider_id:provider-id; do
        expect 2 "--${pair%:*}"
        said "did you mean --${pair#*:}\?"
    done
    expect 2 -dump
    said 'did you mean --dump\?'
    expect 2 in.ktrace -o out.fxt
    said 'name the output after the input'
    expect 2 --frobnicate
    said 'unknown option --frobnicate; see ktrace2fxt --help'
}

test_values_are_checked_before_any_file_is_touched() {
    expect 2 --from soon missing.ktrace out.fxt
    said "--from needs a time.*'soon'"
    expect 2 --stats --from 2s --to 1s missing.ktrace
    expect 2 --ticks-per-second 0 missing.ktrace out.fxt
    said --ticks-per-second
    expect 2 --generation 1999 missing.ktrace out.fxt
    expect 2 missing.ktrace --report
    said '--report needs a value'
    expect 2 --report --strict missing.ktrace
    expect 2 --report= missing.ktrace
    expect 2 --strict=yes missing.ktrace
    said '--strict takes no value'
    files_are
}

test_wrong_combinations() {
    capture good-tiny
    expect 2 --dump --stats in.ktrace
    expect 2 --json in.ktrace
    expect 2 --dump in.ktrace out.txt
    expect 2 in.ktrace a.fxt b.fxt
    said "too many operands at 'b.fxt'"
    expect 2 in.ktrace ''
    expect 2 /dev/stdin
    said 'give OUT too'
    files_are in.ktrace
}

test_option_forms_and_order_make_no_difference() {
    capture good-tiny
    expect 0 --groups sched --to 20ms in.ktrace a.fxt
    expect 0 in.ktrace --groups=sched b.fxt --to=20ms
    cmp a.fxt b.fxt
}

test_each_setting_reaches_the_converter() {
    local option
    capture good-known-workload
    expect 0 in.ktrace plain.fxt
    for option in --groups=sched --from=100ms --to=100ms --process=known-a --no-wakeups \
        --ticks-per-second=1000000000 --generation=2018-05 --provider-id=7; do
        "$program" -q "$option" in.ktrace out.fxt
        if cmp -s plain.fxt out.fxt; then fail "$option changed nothing"; fi
    done
}

test_double_dash_ends_the_options() {
    capture good-tiny ./--help
    expect 0 -- --help -q
    files_are --help -q
}

test_input_alone_names_the_output() {
    mkdir v1.x
    local name
    for name in boot.ktrace plain run.1 .hidden v1.x/inner; do
        capture good-tiny "$name"
        expect 0 "$name"
    done
    files_are .hidden .hidden.fxt boot.fxt boot.ktrace plain plain.fxt run.1 run.1.fxt v1.x
    cmp boot.fxt v1.x/inner.fxt
}

test_filter_says_that_it_reads_standard_input() {
    capture good-tiny
    expect 0 <in.ktrace
    said 'reading standard input.*--help'
    expect 0 - <in.ktrace
    equal "$(wc -l <"$stderr")" 1
}

run_tests

#!/usr/bin/env bash
# Holds the command's interface of release 1.0. A later release may add to this file and to
# released-fields.txt, and must change nothing.
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

test_options() {
    local options
    capture good-tiny
    for options in -q --quiet -h --help -V --version --dump --check --stats '--stats --json' \
        --strict --progress --wakeups '--report report.json' '--groups sched,syscall' \
        '--from 40us' '--to 1.5s' '--to=200ms' '--process 1 --process name' \
        '--ticks-per-second 1000000000' '--generation 2019' '--provider-id 2' --; do
        # shellcheck disable=SC2086 # some are two words
        expect 0 $options in.ktrace
    done
}

test_exit_codes() {
    expect 0 "$root/testdata/good-full-1mb.ktrace" out.fxt
    expect 1 "$root/LICENSE" out.fxt
    expect 2 --no-such-option
    expect 3 "$root/testdata/bad-irq-only-unwritten-slot.ktrace" out.fxt
}

# Reads JSON values, and prints a line such as "stats.cpus[].busy_ns int" for each kind of field.
fields() {
    python3 -c '
import json, re, sys

def walk(path, value):
    if isinstance(value, dict):
        for key, item in value.items():
            is_keyed_by_data = path in ("report.events", "report.dropped")
            yield from walk(path + "." + ("*" if is_keyed_by_data else key), item)
    elif isinstance(value, list):
        for item in value:
            yield from walk(path + "[]", item)
    elif value is not None and ".args." not in path:
        yield path + " " + type(value).__name__

values = json.loads("[" + re.sub(r"}\n(?={)", "},", sys.stdin.read()) + "]")
print(*{field for value in values for field in walk(sys.argv[1], value)}, sep="\n")' "$1"
}

current_fields() {
    local name
    for name in good-switches-small good-full-1mb; do
        capture "$name"
        "$program" -q --report - in.ktrace out.fxt | fields report
        "$program" -q --stats --json in.ktrace | fields stats
        "$program" -q --check --json in.ktrace | fields check
    done
    capture good-tiny
    "$program" -q --dump --json in.ktrace | fields dump
    "$program" -q in.ktrace - | "$program" -q --dump --json | fields dump
}

test_json_fields_keep_their_names_and_types() {
    current_fields >fields
    sort -u fields | comm -13 - "$root/tests/cli/released-fields.txt" >missing
    equal "$(<missing)" ""
}

test_schemas_are_the_first() {
    capture good-tiny
    expect 0 --stats --json --report report.json in.ktrace
    equal "$(json "$stdout" 'it["schema"]') $(json report.json 'it["schema"]')" "1 1"
}

test_warning_codes() {
    local pair
    for pair in good-full-1mb:buffer-full good-paused:tracing-paused \
        good-rawdump-zero-tail:zero-tail good-rawdump-stale-tail:stale-tail \
        good-rewound-not-restarted:rewound-not-restarted bad-irq-only-unwritten-slot:hole; do
        capture "${pair%:*}"
        "$program" -q --report report.json in.ktrace out.fxt || equal $? 3
        json report.json '*(w["code"] for w in it["warnings"]), sep="\n"' | grep -qx "${pair#*:}"
    done
}

# ---- Added in release 1.1. Its fields are in released-fields-1.1.txt. ----

ab=$root/testdata/good-ab
today=$root/testdata/today

test_options_of_1_1() {
    local options
    capture good-late-mutex
    for options in --slowest '--slowest --json' --why '--why --json' '--stats --top 0' \
        '--slowest --top 3' '--why --thread frame --at @1.15s' '--why --save why.fxt' \
        '--thread frame --thread 1214' '--from @1s --to @1.2s' '--to 500000000ns' --repair \
        --force '--merge in.ktrace --merge in.ktrace' '--compare in.ktrace' \
        '--compare --json in.ktrace in.ktrace' '--compare --threshold 20 in.ktrace' \
        '--compare --counts-only in.ktrace'; do
        # shellcheck disable=SC2086 # some are several words
        expect 0 $options in.ktrace
    done
}

test_exit_codes_of_1_1() {
    expect 0 --compare "$ab-base1.ktrace" "$ab-base2.ktrace"
    expect 4 --compare "$ab-base1.ktrace" "$ab-cpu.ktrace"
}

# fields_of NAME CODE ARGUMENT...
fields_of() {
    expect "${@:2}"
    fields "$1" <"$stdout"
}

current_fields_of_1_1() {
    local name
    for name in switches-small 2021-sched-detail calls-1cpu; do
        fields_of stats 0 --stats --json "$root/testdata/good-$name.ktrace"
    done
    for name in mutex hogs; do
        fields_of slowest 0 --slowest --json "$root/testdata/good-late-$name.ktrace"
        fields_of why 0 --why --json "$root/testdata/good-late-$name.ktrace"
    done
    fields_of why 0 --why --json --thread a --at 50ms "$today/drop-stats.fxt"
    fields_of compare 4 --compare --json "$ab-base1.ktrace" "$ab-lock.ktrace"
    fields_of compare 4 --compare --json "$root"/testdata/good-{restarted,full-1mb}.ktrace
    fields_of compare 4 --compare --json "$ab-syscalls.ktrace" "$ab-cpu.ktrace"
    fields_of report 0 --report - "$today/futex-timeout.fxt" out.fxt
    fields_of check 0 --check --json "$today/edges.fxt"
    fields_of error 1 --check --json missing
}

test_json_fields_of_1_1_keep_their_names_and_types() {
    current_fields_of_1_1 >fields
    sort -u fields | comm -13 - "$root/tests/cli/released-fields-1.1.txt" >missing
    equal "$(<missing)" ""
}

test_schemas_of_1_1_are_the_first() {
    local mode
    capture good-tiny
    for mode in --slowest --why '--compare in.ktrace'; do
        # shellcheck disable=SC2086 # one is two words
        expect 0 --json $mode in.ktrace
        equal "$(json "$stdout" 'it["schema"]')" 1
    done
}

test_codes_of_1_1() {
    expect 0 --stats --json --report report.json "$today/drop-stats.fxt"
    equal "$(json report.json 'it["warnings"][0]["code"]')" records-dropped
    equal "$(json "$stdout" '*it["losses"]')" "records dropped"
    expect 0 --report - "$today/futex-timeout.fxt" out.fxt
    equal "$(json "$stdout" '*it["dropped"]')" unpaired-flow
}

# ---- Added in release 1.2. Its fields are in released-fields-1.2.txt. ----

test_options_of_1_2() {
    local options
    capture good-late-mutex
    for options in --diagnose '--diagnose --json' '--diagnose --html --over 10ms' '--why --html' \
        '--compare --html in.ktrace' '--slowest --name nanosleep --budget 1s' --no-wakeups \
        '--why --thread frame --at 100ms..200ms' '--exclude frame --exclude 1214' \
        '--stats --fuchsiaperf fuchsia.test' '--dump --line-buffered'; do
        # shellcheck disable=SC2086 # some are several words
        expect 0 $options in.ktrace
    done
    expect 4 --slowest --budget 16ms in.ktrace
}

current_fields_of_1_2() {
    local busy=$root/testdata/good-restarted.ktrace
    fields_of diagnose 0 --diagnose --json "$busy"
    fields_of stats 0 --stats --json "$busy"
    fields_of why 0 --why --json "$busy"
    fields_of slowest 4 --slowest --json --budget 16ms "$busy"
    fields_of compare 4 --compare --json "$ab-noisy-base1.ktrace" "$ab-noisy-cpu.ktrace"
}

test_json_fields_of_1_2_keep_their_names_and_types() {
    current_fields_of_1_2 >fields
    sort -u fields | comm -13 - "$root/tests/cli/released-fields-1.2.txt" >missing
    equal "$(<missing)" ""
}

run_tests

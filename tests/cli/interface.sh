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

run_tests

#!/usr/bin/env bash
# Warnings, the summary, progress and the exit codes that go with them.
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

test_clean_capture_gives_one_line() {
    capture good-known-workload
    expect 0 --strict in.ktrace out.fxt
    said '^ktrace2fxt: in.ktrace: generation 2019, [0-9.]+ ms, 4 CPUs, 5,362 records.*KiB to out.fxt$'
    equal "$(wc -l <"$stderr")" 1
    [[ ! -s $stdout ]]
}

test_summary_counts_what_was_filtered() {
    capture good-known-workload
    expect 0 --groups sched in.ktrace out.fxt
    said ' [0-9,]+ filtered'
}

test_names_of_testdata_tell_the_exit_code() {
    local path
    for path in "$root"/testdata/good-*.ktrace; do
        expect 0 "$path" out.fxt
        expect 0 --check "$path"
        expect 0 --check out.fxt
    done
    for path in "$root"/testdata/bad-*.ktrace; do
        expect 3 "$path" out.fxt
        expect 3 --check "$path"
        expect 0 --check out.fxt
    done
}

test_ordinary_warning_fails_only_when_strict() {
    capture good-full-1mb
    expect 0 in.ktrace lenient.fxt
    said 'in.ktrace: warning: .*\[buffer-full\]$'
    expect 3 --strict in.ktrace strict.fxt
    cmp lenient.fxt strict.fxt
    expect 3 --strict --check in.ktrace
    expect 3 --strict --stats in.ktrace
}

test_each_kind_of_warning_comes_once_with_a_count() {
    local offset
    capture good-irq-only
    for offset in 20000 40000 60000; do
        dd status=none if=/dev/zero of=in.ktrace bs=1 seek="$offset" count=64 conv=notrunc
    done
    expect 3 in.ktrace out.fxt
    equal "$(grep -c ', 3 times\]$' "$stderr")" 1
}

test_damage_in_every_mode() {
    capture bad-irq-only-unwritten-slot
    expect 3 --dump in.ktrace
    said 'warning: .*179,?944'
    expect 3 --stats in.ktrace
    said 'warning: .*179,?944'
    expect 3 --check in.ktrace
    said_nothing
    grep -qE '179,?944' "$stdout"
}

test_quiet_keeps_errors_and_exit_codes() {
    capture bad-irq-only-unwritten-slot
    expect 3 -q in.ktrace out.fxt
    said_nothing
    expect 1 --quiet missing.ktrace out.fxt
    said 'cannot open'
}

test_finished_trace_passes_through() {
    capture good-full-1mb
    expect 0 in.ktrace first.fxt
    expect 0 first.fxt second.fxt
    said '\[already-fxt\]'
    cmp first.fxt second.fxt
}

test_names_cannot_control_the_terminal() {
    local name=$'a\e[2J\nb\xff'
    capture good-tiny "$name.ktrace"
    expect 0 "$name.ktrace"
    equal "$(wc -l <"$stderr")" 1
    equal "$(tr -dc '\033\377' <"$stderr")" ""
    expect 2 "--$name"
    equal "$(wc -l <"$stderr")" 1
    equal "$(tr -dc '\033\377' <"$stderr")" ""
}

test_progress_has_a_bar_only_where_the_size_is_known() {
    capture good-restarted
    expect 0 in.ktrace plain.fxt
    expect 0 --progress in.ktrace out.fxt
    said '\[#+\] 100% +255.4 KiB .*/s$'
    cmp plain.fxt out.fxt
    expect 0 -q --progress <(cat in.ktrace) out.fxt
    said '255.4 KiB .*/s$'
    equal "$(tr -dc '%' <"$stderr")" ""
    cmp plain.fxt out.fxt
}

run_tests

#!/usr/bin/env bash
# --compare on captures with planted regressions, and the verdicts that scripts read.
# testdata/README.md has the figures that the workload logged of itself.
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

ab=$root/testdata/good-ab

first_finding() {
    json "$stdout" '*map(it["findings"][0].get, ["process", "thread", "metric", "name"])'
}

# planted RUN FINDING VALUE: it comes first against each baseline and both, within 2% of VALUE.
planted() {
    local olds
    capture good-ab-base1 1
    capture good-ab-base2 2
    for olds in 1 2 '1 2'; do
        # shellcheck disable=SC2086 # one is two words
        expect 4 --compare --json $olds "$ab-$1.ktrace"
        said_nothing
        equal "$(first_finding)" "$2"
        equal "$(json "$stdout" "abs(it['findings'][0]['new'] / $3 - 1) < 0.02")" True
        equal "$(json "$stdout" 'it["regressed"], it["passed"]')" "True False"
    done
}

test_planted_regressions_come_first() {
    planted syscalls 'library journal count vmo_write' 1458
    planted cpu 'player decode cpu_ns None' 205e6
    planted faults 'player render page_faults None' 887
    planted lock 'player mixer lock_wait_ns None' 11351112
}

test_baselines_give_no_finding() {
    expect 0 --compare --strict "$ab-base1.ktrace" "$ab-base2.ktrace"
    grep -q '^No regression' "$stdout"
    expect 0 --compare --strict --json "$ab-base2.ktrace" "$ab-base1.ktrace"
    equal "$(json "$stdout" 'it["passed"], it["compared"] > 100, it["improvements"]')" "True True []"
}

test_a_host_that_stalls() {
    local old
    expect 0 --compare "$ab"-noisy-base{1,2}.ktrace
    expect 0 --compare --groups syscall "$ab"-noisy-base{2,1}.ktrace
    expect 0 --compare --to 500ms "$ab"-noisy-base{2,1}.ktrace
    for old in 1 2; do
        expect 0 --groups syscall "$ab-noisy-base$old.ktrace" "$old.fxt"
    done
    expect 0 --compare {1,2}.fxt
    expect 0 --compare {2,1}.fxt
    for old in base1 noisy-base1 noisy-base2; do
        expect 0 --compare -q "$ab-$old.ktrace" "$ab-noisy-base2.ktrace"
        expect 4 --compare -q --json "$ab-$old.ktrace" "$ab-noisy-cpu.ktrace"
        equal "$(first_finding)" 'player decode cpu_ns None'
        expect 4 --compare -q --json "$ab-$old.ktrace" "$ab-lock.ktrace"
        equal "$(first_finding)" 'player mixer lock_wait_ns None'
    done
    equal "$(json "$stdout" 'it["runs"][0]["stalled_ns"] > 9e8, it["runs"][1]["stalled_ns"]')" "True 0"
    expect 0 --compare --json "$ab"-noisy-{base1,lock}.ktrace
    json "$stdout" '*(row["reason"] for row in it["not_compared"] if row["metric"] == "lock_wait_ns")' |
        grep -q '^the host stalled NEW'
}

test_one_late_request() {
    local cause
    for cause in hogs mutex; do
        expect 4 --compare --json --thread frame "$root"/testdata/good-late-{none,"$cause"}.ktrace
        equal "$(first_finding)" 'ui frame max_ns channel_call_noretry'
        expect 4 --compare "$root"/testdata/good-late-{none,"$cause"}.ktrace
    done
}

test_threshold_counts_only_and_filters() {
    local runs=("$ab-base1.ktrace" "$ab-cpu.ktrace")
    expect 4 --compare --threshold 80.5% "${runs[@]}"
    expect 0 --compare --threshold 100 "${runs[@]}"
    expect 0 --compare --counts-only "${runs[@]}"
    expect 4 --compare --counts-only "$ab-base1.ktrace" "$ab-faults.ktrace"
    expect 0 --compare --process library "${runs[@]}"
    expect 0 --compare --exclude 'dec*' "${runs[@]}"
    expect 4 --compare --thread decode --groups sched --to 200ms "${runs[@]}"
}

test_the_command_that_it_gives_explains_the_wait() {
    capture good-ab-lock "it's new.ktrace"
    expect 4 --compare "$ab-base1.ktrace" "it's new.ktrace"
    eval "expect 0 --json $(sed -n 's/^  ktrace2fxt //p' "$stdout")"
    equal "$(json "$stdout" 'it["operation"]["thread"], it["operation"]["name"]')" "mixer futex_wait"
}

test_top_limits_the_rows() {
    local runs=("$root"/testdata/good-late-{none,mutex}.ktrace)
    expect 4 --compare --top 1 "${runs[@]}"
    sed -n 8p "$stdout" | grep -q '^  and 1 more$'
    expect 4 --compare --top 0 "${runs[@]}"
    equal "$(sed -n '/ more$/p' "$stdout")" ""
}

test_reads_fxt_and_standard_input() {
    "$program" -q "$ab-base1.ktrace" old.fxt
    expect 4 old.fxt - --compare --json <"$ab-syscalls.ktrace"
    equal "$(first_finding)" 'library journal count vmo_write'
    expect 0 --compare - "$ab-base2.ktrace" <old.fxt
}

test_the_same_run_twice_warns() {
    capture good-ab-cpu new.ktrace
    expect 0 --compare "$ab-base1.ktrace" "$ab-cpu.ktrace" new.ktrace
    said 'same recording.*\[same-run\]'
    expect 3 --compare --strict --quiet --json new.ktrace new.ktrace
    said_nothing
    equal "$(json "$stdout" 'it["passed"], it["warnings"][0]["code"]')" "False same-run"
}

test_a_cut_run_is_damage_but_no_regression() {
    head -c 150001 "$ab-base1.ktrace" >cut.ktrace
    expect 3 --compare cut.ktrace "$ab-base2.ktrace"
    said 'cut.ktrace lost data.*run-incomplete'
    expect 4 --compare cut.ktrace "$ab-syscalls.ktrace"
}

test_full_buffers_are_whole_in_the_window_that_is_advised() {
    local runs=("$root"/testdata/good-full-1mb{,-rawdump}.ktrace) time
    expect 0 --compare "${runs[@]}"
    time=$(sed -n 's/.*whole with --to \([0-9]*us\).*/\1/p' "$stderr")
    expect 0 --compare --json --to "$time" "${runs[@]}"
    equal "$(json "$stdout" '*(run["complete"] for run in it["runs"])')" "True True"
}

test_nothing_to_compare_fails() {
    local filter
    for filter in --process=nobody --from=9s --groups=vcpu; do
        expect 1 --compare -q "$filter" "$ab-base1.ktrace" "$ab-base2.ktrace"
        said 'nothing can be compared'
        equal "$(<"$stdout")" ""
    done
    expect 1 --compare --json "$root"/testdata/good-{sched,irq}-only.ktrace
    equal "$(json "$stdout" 'it["passed"], it["compared"], "error" in it')" "False 0 True"
}

test_wrong_usage() {
    local value
    expect 2 --compare a
    expect 2 --compare - a -
    expect 2 --compare --stats a b
    expect 2 --compare --report r.json a b
    expect 2 --compare --from soon a b
    expect 2 --stats --counts-only a
    expect 2 --threshold 5 a b
    for value in -1 nan 1e3 0x10 5x . % 5%% 9999999; do
        expect 2 --compare "--threshold=$value" a b
    done
    [[ ! -e r.json ]]
}

test_a_verdict_that_cannot_be_written_fails() {
    local code=0
    "$program" --compare "$ab-base1.ktrace" "$ab-base2.ktrace" >/dev/full 2>"$stderr" || code=$?
    equal "$code" 1
    said 'standard output: cannot write'
}

peak_kib() {
    python3 -c 'import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)' "$program" -q --compare "$@"
}

test_memory_does_not_grow_with_the_runs() {
    local runs=() i
    # The sanitizer holds on to what is freed.
    export ASAN_OPTIONS=${ASAN_OPTIONS:-}:quarantine_size_mb=0
    for ((i = 0; i < 100; i++)); do
        runs+=("$ab-base1.ktrace")
    done
    (($(peak_kib "${runs[@]}") < $(peak_kib "${runs[@]::10}") + 4096))
}

test_json_names_its_file() {
    local mode name=$'a "b"\t.ktrace'
    capture good-tiny "$name"
    for mode in --check --stats; do
        expect 0 "$mode" --json --report report.json "$name"
        equal "$(json "$stdout" 'it["file"]')/$(json report.json 'it["file"]')" "$name/$name"
    done
    expect 0 --check --json - <"$name"
    equal "$(json "$stdout" 'it["file"]')" -
}

test_a_file_that_cannot_be_read_gives_one_object() {
    local mode name
    capture good-tiny
    mkdir folder
    : >empty
    echo words >text
    for name in missing folder empty text; do
        for mode in --check --stats --dump '--compare in.ktrace'; do
            # shellcheck disable=SC2086 # one is two words
            expect 1 --json $mode "$name"
            equal "$(json "$stdout" 'it["file"], it.get("passed", False)')" "$name False"
            equal "ktrace2fxt: $name: $(json "$stdout" 'it["error"]')" "$(<"$stderr")"
        done
        expect 1 --check "$name"
        equal "$(<"$stdout")" ""
    done
}

test_passed_agrees_with_the_exit_code() {
    capture good-paused
    expect 0 --check --json in.ktrace
    equal "$(json "$stdout" 'it["ok"], it["passed"]')" "True True"
    expect 3 --check --json --strict in.ktrace
    equal "$(json "$stdout" 'it["ok"], it["passed"]')" "True False"
    expect 3 --check --json "$root/testdata/bad-irq-only-unwritten-slot.ktrace"
    equal "$(json "$stdout" 'it["ok"], it["passed"]')" "False False"
}

run_tests

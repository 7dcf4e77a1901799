#!/usr/bin/env bash
# --slowest and --why as commands: their usage, what they suggest, and the file of --save.
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

# Runs the first command that the last output suggests.
paste_suggestion() {
    local command
    command=$(grep -m1 -E '^ +ktrace2fxt --' "$stdout")
    PATH=$(dirname "$program"):$PATH bash -c "$command" >"$stdout"
}

test_suggested_commands_can_be_pasted() {
    local name="-it's a \$trace"
    capture good-late-mutex "./$name"
    expect 0 --slowest -- "$name"
    paste_suggestion
    grep -q '^cache-flusher was sleeping for 77' "$stdout"
    paste_suggestion
    files_are "$name" why.fxt
}

test_save_holds_the_stretch_and_every_step() {
    capture good-late-mutex
    expect 0 --why --json --thread frame --save out.fxt in.ktrace
    cp "$stdout" before.json
    expect 0 --check --strict out.fxt
    expect 0 --stats --json --thread 'critical path' out.fxt
    equal "$(json "$stdout" "[sum(row[key] for row in it['other_slices']) for key in ('count', 'total_ns')]")" \
        "$(json before.json "[len(it['steps']), it['operation']['duration_ns']]")"
    equal "$(json "$stdout" "78e6 < it['duration_ns'] < 83e6")" True
    # The filter hid no thread, and the new track is no operation.
    expect 0 --why --json out.fxt
    equal "$(json "$stdout" "it['causes'][0]")" "$(json before.json "it['causes'][0]")"
}

test_save_follows_the_rules_for_files() {
    capture good-late-mutex
    capture good-tiny other.ktrace
    expect 0 in.ktrace in.fxt
    cp in.fxt copy.fxt
    expect 1 --why --save other.ktrace in.ktrace
    said 'without --force'
    expect 1 --why --force --save ./in.ktrace in.ktrace
    said 'will not overwrite the input'
    expect 1 --why --save ./in.fxt in.fxt
    said 'will not overwrite the input'
    expect 1 --why --save both --report both in.ktrace
    expect 1 --why --save /dev/full in.ktrace
    said '/dev/full: cannot write'
    expect 1 --why --thread nobody --save in.fxt in.ktrace
    said 'not written, as there is no operation'
    cmp in.fxt copy.fxt
    cmp other.ktrace "$root/testdata/good-tiny.ktrace"
    files_are copy.fxt in.fxt in.ktrace other.ktrace
    expect 0 --why --force --save other.ktrace in.ktrace
    expect 0 --check other.ktrace
}

test_a_pipe_gives_the_same() {
    capture good-late-hogs
    expect 0 --why --json --save file.fxt in.ktrace
    "$program" in.ktrace - 2>/dev/null | "$program" --why --json --save pipe.fxt - | cmp - "$stdout"
    cmp file.fxt pipe.fxt
}

test_options_that_do_not_fit() {
    capture good-late-hogs
    expect 2 --why --at 1s in.ktrace
    said 'goes with --why and --thread'
    expect 2 --slowest --thread frame --at 1s in.ktrace
    expect 2 --why --thread frame --at soon in.ktrace
    expect 2 --slowest --save out.fxt in.ktrace
    expect 2 --why --save - in.ktrace
    expect 2 --top 3 in.ktrace
    expect 2 --slowest --top=-1 in.ktrace
    expect 2 --slowest --why in.ktrace
    expect 2 --why in.ktrace out.fxt
    files_are in.ktrace
}

test_nothing_is_known_after_the_last_switch() {
    capture good-late-mutex
    "$program" -q --to 100ms in.ktrace early.fxt
    "$program" -q --from 100ms in.ktrace late.fxt
    expect 0 --why --json --merge late.fxt early.fxt
    grep -qE '"unknown_ns": 78[0-9]{6}' "$stdout"
}

run_tests

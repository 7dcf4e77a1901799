#!/usr/bin/env bash
# Ctrl-C, SIGTERM and SIGHUP leave the files as they were, and still end the program.
# shellcheck source=common.bash
source "$(dirname "$0")/common.bash"

# signalled SIGNAL SIG_DFL|SIG_IGN ARGUMENT...: signals a run whose input pipe has stalled or whose
# output pipe is full, and prints how it ended. bash cannot tell a signal from an exit code of 130.
signalled() {
    python3 - "$root/testdata/good-full-1mb.ktrace" "$1" "$2" "$program" -q "${@:3}" <<'END'
import signal, subprocess, sys, time

capture, name, disposition, *command = sys.argv[1:]
signal.signal(signal.Signals[name], signal.Handlers[disposition])
with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
    try:
        if command[-2] == "-":
            # This is more than a pipe holds, so the conversion is under way when it returns.
            run.stdin.write(open(capture, "rb").read())
            run.stdin.flush()
        else:
            # Without threads, the first signal only cuts a write short, and fwrite() goes on.
            run.stdout.read(1)
            time.sleep(0.2)
            run.send_signal(signal.Signals[name])
        time.sleep(0.2)
        run.send_signal(signal.Signals[name])
        if disposition == "SIG_IGN":
            run.stdin.close()
        code = run.wait(20)
    finally:
        run.kill()
print(signal.Signals(-code).name if code < 0 else code)
END
}

test_signal_undoes_every_kind_of_output() {
    local name out
    echo precious >old
    : >empty
    for name in SIGINT SIGTERM SIGHUP; do
        for out in new old empty /dev/null; do
            equal "$(signalled "$name" SIG_DFL --report report - "$out" 2>"$stderr")" "$name"
            said_nothing
            equal "$(cat old empty)" precious
            files_are empty old
        done
    done
}

test_signal_ends_a_run_whose_output_pipe_is_full() {
    capture good-full-1mb
    equal "$(signalled SIGINT SIG_DFL in.ktrace -)" SIGINT
    equal "$(signalled SIGTERM SIG_DFL --report report in.ktrace -)" SIGTERM
    files_are in.ktrace
}

test_ignored_signal_stays_ignored() {
    local name
    expect 0 "$root/testdata/good-full-1mb.ktrace" plain.fxt
    for name in SIGINT SIGTERM SIGHUP; do
        equal "$(signalled "$name" SIG_IGN - "$name.fxt")" 0
        cmp "$name.fxt" plain.fxt
    done
}

run_tests

"""A trace gives the same answers whichever way it reaches a question: from the importer or through
the replay, with a window or as that window's cut."""

import json
import os
import random
import subprocess
import unittest
from pathlib import Path

from harness import PROGRAM, TESTDATA, CommandTest, generate, run, sweep

CAPTURES = sorted(TESTDATA.glob("*.ktrace")) + sorted(
    path for path in Path(os.environ.get("KTRACE2FXT_CAPTURES", "/nonexistent")).rglob("*.ktrace")
    if run(path, "/dev/null").returncode != 1)
FAULTS = TESTDATA / "faults"
OF_THE_FILE = ("file", "generation", "filtered")


def answer(*arguments):
    result = run("--json", "-q", *arguments)
    assert result.returncode in (0, 3, 4), (arguments, result.stderr)
    return {key: value for key, value in json.loads(result.stdout).items()
            if key not in OF_THE_FILE}


def convert(*arguments):
    result = run("-q", "--force", *arguments)
    assert result.returncode in (0, 3), (arguments, result.stderr)


def window(start_ns, end_ns):
    return f"--from=@{start_ns}ns", f"--to=@{end_ns}ns"


class RouteTest(CommandTest):
    maxDiff = 2000

    def assert_same(self, first, second, context):
        self.assertEqual(first.keys(), second.keys(), context)
        for key, value in first.items():
            if isinstance(value, list):
                for row, other in zip(value, second[key]):
                    self.assertEqual(row, other, (key, context))
            self.assertTrue(value == second[key], (key, context, str(value)[:99]))

    def test_importer_and_replay_agree_on_every_capture(self):
        baseline = TESTDATA / "good-ab-base1.ktrace"
        holed = bytearray((TESTDATA / "good-known-workload.ktrace").read_bytes())
        holed[116632:116648] = bytes(16)  # the first event after it is an end
        Path("holed").write_bytes(holed)
        for capture in (*sweep(CAPTURES, 6), Path("holed")):
            is_damaged = run(capture, "/dev/null").returncode == 3
            # One name for both, as a comparison repeats it.
            Path("in").write_bytes(capture.read_bytes())
            questions = [["--stats"], ["--stats", "--from=20ms", "--to=90ms"],
                         ["--stats", "--groups=sched,channel", "--process=kernel"],
                         ["--slowest", "--top=0"], ["--why"], ["--diagnose"],
                         ["--compare", "old"]]
            answers = []
            for form in ("capture", "FXT"):
                Path("old").write_bytes((baseline if "-ab-" in capture.name else capture)
                                        .read_bytes())
                if form == "FXT":
                    convert("old", "converted")
                    os.replace("converted", "old")
                    convert(capture, "converted")
                    os.replace("converted", "in")
                answers.append([json.loads(run("--json", *question, "in").stdout)
                                for question in questions])
            for question, direct, replayed in zip(questions, *answers):
                # The exit code tells of damage to the file itself.
                for key in (*OF_THE_FILE, "passed") if is_damaged else OF_THE_FILE:
                    direct.pop(key, None)
                    replayed.pop(key, None)
                with self.subTest(capture=capture.name, question=question):
                    self.assert_same(direct, replayed, capture.name)

    def random_windows(self, source, chance, count):
        """Half of the edges lie on the time of a record."""
        stats = answer("--stats", source)
        start_ns, end_ns = stats["start_ns"], stats["start_ns"] + stats["duration_ns"]
        lines = run("--dump", "--json", source).stdout.splitlines()
        times = [json.loads(line).get("ns", start_ns) for line in chance.choices(lines, k=20)]
        for _ in range(count):
            edges = {chance.choice([chance.randint(start_ns, end_ns), chance.choice(times)])
                     for _ in range(2)}
            if len(edges) == 2:
                yield sorted(edges)

    def test_window_and_its_cut_have_the_same_statistics(self):
        chance = random.Random(24)
        for capture in sweep(CAPTURES, 5):
            convert(capture, "whole")
            convert("--no-wakeups", capture, "plain")
            for source in (capture, "whole", "plain"):
                for edges in self.random_windows(source, chance, 3):
                    convert(*window(*edges), source, "cut")
                    of_window = answer("--stats", *window(*edges), source)
                    of_cut = answer("--stats", "cut")
                    if not of_window["recorded"]["switches"]:  # which alone show the edges
                        for stats in (of_window, of_cut):
                            del stats["start_ns"], stats["duration_ns"]
                    with self.subTest(capture=capture.name, source=source, edges=edges):
                        self.assert_same(of_window, of_cut, capture.name)
                        self.expect(0, "--check", "cut")

    def test_instant_on_the_end_of_a_window_stays_inside_its_slice(self):
        capture = TESTDATA / "good-2021-boot.ktrace"
        convert(capture, "whole")
        replies = [record["ns"] for record in map(json.loads, run("--dump", "--json", "whole")
                                                  .stdout.splitlines())
                   if record.get("name") == "reply" and record["type"] == "instant"]
        for ns in sorted(replies)[:40:4]:
            expected = answer("--stats", f"--to=@{ns}ns", "whole")
            convert(f"--to=@{ns}ns", capture, "cut")
            self.assert_same(answer("--stats", f"--to=@{ns}ns", capture), expected, ns)
            self.assert_same(answer("--stats", "cut"), expected, ns)

    def test_thread_that_starts_late_keeps_its_process_among_many(self):
        generate("in", "--records", "400000", "--new-threads", "5000")
        late = max(answer("--stats", "--top=0", "in")["threads"], key=lambda row: row["tid"])
        convert(f"--thread={late['tid']}", "in", "cut")
        self.assertEqual([row["name"] for row in answer("--stats", "cut")["processes"]],
                         [late["process"]])

    def test_first_wakers_are_those_of_the_whole_table(self):
        capture = TESTDATA / "good-wakes-busy.ktrace"
        whole = answer("--stats", capture)["wakers"]
        self.assertGreater(len(whole), 20)
        for top in (1, 2, 7, len(whole) // 2, len(whole) - 1):
            self.assertEqual(answer("--stats", f"--top={top}", capture)["wakers"], whole[:top])

    def test_operation_inside_a_window_keeps_its_cause(self):
        chance = random.Random(24)
        compared = 0
        for capture in sweep(CAPTURES, 8):
            slowest = answer("--slowest", "--top=0", capture)["slowest"]
            causes = {(row["tid"], row["start_ns"]): row["cause"] for row in slowest}
            # A window that is tight around a slow operation cuts most off its causes.
            for row in chance.sample(slowest[:30], min(4, len(slowest))):
                margins = [chance.randint(1000, row["duration_ns"] + 1000) for _ in range(2)]
                edges = (row["start_ns"] - margins[0],
                         row["start_ns"] + row["duration_ns"] + margins[1])
                convert(*window(*edges), capture, "cut")
                for kept in answer("--slowest", "--top=0", "cut")["slowest"]:
                    if kept["clipped"] or kept["start_ns"] <= edges[0]:
                        continue
                    compared += 1
                    whole = causes[kept["tid"], kept["start_ns"]]
                    self.assertEqual(*[[cause[key] for key in ("tid", "state", "duration_ns")]
                                       for cause in (kept["cause"], whole)],
                                     (capture.name, edges, kept))
        self.assertGreater(compared, 1000)

    def test_filter_in_a_question_hides_no_cause(self):
        capture = TESTDATA / "good-late-mutex.ktrace"
        whole = answer("--why", capture)
        operation = whole["operation"]
        middle_ns = operation["start_ns"] + operation["duration_ns"] // 2
        self.assertEqual(answer("--why", "--thread=frame", "--groups=syscall",
                                *window(middle_ns, middle_ns + 1000), capture), whole)

    def test_cut_knows_who_waited_for_a_cpu(self):
        convert("--from=20ms", FAULTS / "cut-changes-cause.fxt", "cut")
        cause = answer("--why", "--thread=11", "--at=@1.05s", "cut")["operation"]["cause"]
        self.assertEqual((cause["thread"], cause["state"], cause["duration_ns"]),
                         ("worker", "runnable", 60_000_000))

    def test_cut_keeps_a_counter_that_was_set_earlier(self):
        options = ("--from=40ms", "--to=60ms", FAULTS / "counter-before-window.fxt")
        convert(*options, "cut")
        for stats in (answer("--stats", *options), answer("--stats", "cut")):
            self.assertEqual([(row["samples"], row["last"]) for row in stats["counters"]],
                             [(1, 300)])

    def test_wait_that_outlasts_the_trace_counts(self):
        threads = answer("--stats", FAULTS / "starved.fxt")["threads"]
        self.assertEqual({row["name"]: row["runnable_ns"] for row in threads},
                         {"main": 998_000_000, "worker": 1_000_000})

    def test_complete_speaks_of_the_window(self):
        for source in (TESTDATA / "good-full-1mb.ktrace", TESTDATA / "today/full.fxt"):
            self.assertFalse(answer("--stats", source)["complete"])
        said = run(TESTDATA / "today/full.fxt", "/dev/null").stderr.decode()
        advised = said.partition("--to ")[2].split()[0]
        self.assertTrue(answer("--stats", "--to", advised, TESTDATA / "today/full.fxt")["complete"])
        paused = TESTDATA / "good-paused.ktrace"
        mark = next(json.loads(line) for line in
                    run("--dump", "--json", "-", input=run(paused, "-").stdout).stdout.splitlines()
                    if b'"name":"tracing paused"' in line)
        start_ns, end_ns = mark["ns"], mark["ns"] + mark["args"]["duration_ns"]
        for edges, is_complete in (((start_ns - 9999, start_ns), True),
                                   ((start_ns - 9999, start_ns + 9999), False),
                                   ((start_ns + 9999, start_ns + 99999), False),
                                   ((end_ns + 999999, end_ns + 9999999), True)):
            self.assertEqual(answer("--stats", *window(*edges), paused)["complete"], is_complete)

    def test_filter_of_a_capture_writes_as_it_reads_and_needs_no_scratch(self):
        # Enough for the smallest of these cuts to fill several buffers.
        generate("in", "--records", "1600000")
        for options in (["--from=1ms"], ["--groups=sched,syscall"], ["--process=0"]):
            with open("out", "wb") as file, subprocess.Popen(
                    [PROGRAM, "-q", *options, "-", "-"], stdin=subprocess.PIPE, stdout=file,
                    env={**os.environ, "TMPDIR": os.getcwd()}) as process:
                process.stdin.write(Path("in").read_bytes())
                process.stdin.flush()
                self.assertGreater(os.path.getsize("out"), 0)
                scratch = [path for path in Path(f"/proc/{process.pid}/fd").iterdir()
                           if ".tmp" in os.readlink(path)]
                self.assertEqual([os.path.getsize(path) for path in scratch], [0])
            self.assertEqual(process.returncode, 0)


if __name__ == "__main__":
    unittest.main()

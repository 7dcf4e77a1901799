"""--diagnose, bottlenecks and wakeup latency, against what was planted in real captures."""

import json
import random
import struct
import sys
import unittest
from pathlib import Path

from harness import ROOT, TESTDATA, CommandTest, run

sys.path.append(str(ROOT / "tests/perfetto"))
from as_today import Builder, restate  # noqa: E402
from raw_capture import Capture  # noqa: E402

FAULTS = TESTDATA / "faults"
KINDS = {"lock", "cpu", "interrupts", "running", "page_fault", "sleeping", "blocked", "unknown"}


def text(*arguments):
    result = run("-q", *arguments)
    assert result.returncode in (0, 3), (arguments, result.stderr)
    return result.stdout.decode()


def answer(*arguments):
    return json.loads(text("--json", *arguments))


def forms(name):
    """The capture, its FXT, and the buffer that today's kernel would have written."""
    capture = TESTDATA / f"good-{name}.ktrace"
    text("--force", capture, "converted.fxt")
    Path("today").write_bytes(restate(Builder(Capture(capture), False))[0])
    return capture, "converted.fxt", "today"


def record(kind, fields, *words, tail=b""):
    body = struct.pack(f"<{len(words)}Q", *words) + tail
    return struct.pack("<Q", kind | (1 + len(body) // 8) << 4 | fields) + body


def chain(length):
    """Each thread is in one slice until the next wakes it, and the last runs all the while."""
    def switch(ns, cpu, out, to):
        return record(8, cpu << 20 | 3 << 36 | 1 << 60, ns, out, to)

    def event(start, end, tid):
        return record(4, 4 << 16 | 0x8003 << 32 | 0x8004 << 48, start, 1, tid,
                      tail=b"app\0\0\0\0\0work\0\0\0\0" + struct.pack("<Q", end))

    def wakeup(ns, tid, waker):
        return record(8, 1 << 16 | 2 << 60, ns, tid, 8 | 3 << 4 | 0x8005 << 16,
                      tail=b"waker\0\0\0" + struct.pack("<Q", waker))

    last, done = 1000 + length, 10**9
    records = [struct.pack("<Q", 0x0016547846040010), switch(5, 1, 0, last)]
    for i in range(length):
        records += [switch(10 + 10 * i, 0, 0, 1000 + i), switch(15 + 10 * i, 0, 1000 + i, 0)]
    for i in reversed(range(length)):
        ns = done + 10 * (length - i)
        records += [wakeup(ns, 1000 + i, 1001 + i), switch(ns + 1, 0, 1001 + i if i < length - 1
                                                           else 0, 1000 + i),
                    event(12 + 10 * i, ns + 2, 1000 + i)]
    return record(0, 1 << 16 | 1 << 20 | 1 << 52, ord("p")).join(
        (records[0], b"".join(records[1:])))


class DiagnoseTest(CommandTest):
    def test_first_finding_is_the_planted_one_in_every_form(self):
        for name, kind, culprit in (("late-mutex", "lock", ("cache-flusher", "sleeping")),
                                    ("late-hogs", "cpu", ("encoder-*", "running"))):
            for form in forms(name):
                with self.subTest(name=name, form=form):
                    first = answer("--diagnose", form)["findings"][0]
                    blamed = first["culprits"][0]
                    self.assertEqual((first["kind"], blamed["thread"], blamed["state"]),
                                     (kind, *culprit))
                    self.assertIn("frame", [victim["thread"] for victim in first["victims"]])

    def test_nothing_is_found_where_nothing_was_planted(self):
        for form in forms("late-none"):
            self.assertEqual(answer("--diagnose", form)["findings"], [], form)

    def test_a_chosen_process_has_its_waits_for_a_lock(self):
        found = answer("--diagnose", "--process=compositor", TESTDATA / "good-late-mutex.ktrace")
        self.assertEqual(found["findings"][0]["culprits"][0]["thread"], "cache-flusher")

    def test_threads_without_names_are_no_group(self):
        self.assertNotIn("thread *", text("--diagnose", TESTDATA / "good-sched-only.ktrace"))

    def test_a_stretch_takes_no_name(self):
        self.expect(2, "--why", "--thread=a", "--at=1s..2s", "--name=x", "in")

    def test_call_that_never_returns(self):
        [hang] = answer("--diagnose", FAULTS / "hang-new.fxt")["findings"][:1]
        self.assertEqual((hang["kind"], hang["name"], hang["worst"]["unfinished"]),
                         ("hang", "channel_call_noretry", True))

    def test_findings_add_up_and_the_text_fits_a_screen(self):
        for capture in TESTDATA.glob("good-*.ktrace"):
            found = answer("--diagnose", capture)
            self.assertEqual(sum(row["duration_ns"] for row in found["findings"]),
                             found["duration_ns"], capture)
            for row in found["findings"]:
                self.assertEqual(sum(victim["duration_ns"] for victim in row["victims"]),
                                 row["duration_ns"], capture)
            self.assertLessEqual(text("--diagnose", capture).count("\n"), 40, capture)

    def test_a_lock_is_a_row_of_the_statistics(self):
        for name in ("switches-small", "2021-boot", "2021-sched-detail", "full-1mb"):
            capture = TESTDATA / f"good-{name}.ktrace"
            rows = {(row["kind"], row["address"], row["pid"])
                    for row in answer("--stats", capture)["locks"]}
            findings = answer("--diagnose", capture)["findings"]
            locks = {tuple(row["lock"].values()) for row in findings
                     if row["kind"] == "lock" and row["lock"]["address"] is not None}
            self.assertTrue(locks, name)
            self.assertEqual(locks - rows, set(), name)

    def test_steps_of_any_stretch_add_up_and_have_one_bottleneck(self):
        chance = random.Random(26)
        for name in ("late-mutex", "paused", "2021-boot", "switches-small", "full-1mb"):
            capture = TESTDATA / f"good-{name}.ktrace"
            stats = answer("--stats", capture)
            for _ in range(8):
                start, end = sorted(stats["start_ns"] + ns
                                    for ns in chance.sample(range(stats["duration_ns"]), 2))
                tid = chance.choice(stats["threads"])["tid"]
                why = answer("--why", f"--thread={tid}", f"--at=@{start}ns..@{end}ns", capture)
                sums = {}
                for step in why["steps"]:
                    self.assertEqual(step["start_ns"], start, (name, tid))
                    self.assertIn(step["bottleneck"]["kind"], KINDS)
                    key = json.dumps(step["bottleneck"])
                    sums[key] = sums.get(key, 0) + step["duration_ns"]
                    start += step["duration_ns"]
                self.assertEqual(start, end, (name, tid))
                self.assertEqual(why["bottleneck"]["duration_ns"], max(sums.values()))

    def test_chain_of_a_thousand_threads_leads_to_its_end(self):
        Path("chain").write_bytes(chain(1000))
        found = answer("--diagnose", "chain")
        self.assertEqual(found["operations"], 1000)
        self.assertEqual(found["findings"][0]["kind"], "running")
        self.assertGreater(found["findings"][0]["duration_ns"], 0.99 * found["duration_ns"])
        self.assertEqual(len(answer("--why", "chain")["chain"]), 1001)

    def test_what_is_no_operation(self):
        for name, expected in (("debug-read.fxt", "vmo_read"),
                               ("restricted-mode.fxt", "page_fault"),
                               ("virtual-thread.fxt", "Frame")):
            self.assertEqual(answer("--why", FAULTS / name)["operation"]["name"], expected)


class StatisticsTest(CommandTest):
    def test_latency_is_that_of_the_threads(self):
        stats = answer("--stats", TESTDATA / "good-switches-small.ktrace")
        latency = stats["latency"]
        self.assertEqual(latency["count"], sum(row["wakeups"] for row in stats["threads"]))
        self.assertEqual(latency["count"], sum(row["count"] for row in latency["histogram"]))
        self.assertEqual(latency["max_ns"],
                         max(row["wakeup_latency_max_ns"] for row in stats["threads"]))
        for share, key in ((0.5, "p50_ns"), (0.9, "p90_ns"), (0.99, "p99_ns")):
            below = [row for row in latency["histogram"] if row["below_ns"] <= latency[key]]
            self.assertLess(sum(row["count"] for row in below), share * latency["count"])
            self.assertGreaterEqual(
                sum(row["count"] for row in latency["histogram"][:len(below) + 1]),
                share * latency["count"])

    def test_a_thread_that_timers_wake_is_not_said_never_to_wait(self):
        capture = TESTDATA / "good-late-mutex.ktrace"
        stats = answer("--stats", "--thread=heartbeat", capture)
        [sleeps] = [call for call in stats["syscalls"] if call["name"] == "nanosleep"]
        self.assertGreater(sleeps["count"], 90)
        self.assertEqual(stats["threads"][0]["untimed_wakes"],
                         sleeps["count"] - sleeps["unfinished"] - sleeps["began_before_trace"])
        self.assertRegex(text("--stats", "--thread=heartbeat", capture), r"heartbeat .*s\+ ")

    def test_top_shows_the_busiest_cpus(self):
        capture = TESTDATA / "good-late-mutex.ktrace"
        cpus = sorted(answer("--stats", capture)["cpus"], key=lambda row: -row["busy_ns"])
        self.assertEqual(cpus[0]["cpu"], 2)
        self.assertEqual([row["cpu"] for row in answer("--stats", "--top=2", capture)["cpus"]],
                         sorted(row["cpu"] for row in cpus[:2]))
        self.assertIn("\ncpu 2 ", text("--stats", "--top=1", capture))


if __name__ == "__main__":
    unittest.main()

"""A filtered trace is clean in Perfetto, and is just the asked-for part of the whole one."""

import json
import unittest
from collections import Counter

from harness import HEALTH, convert, health, queries, scratch_path
from sweep import THREAD_SLICES

SLICES = """SELECT ts, ts + dur, category, thread_slices.name, thread, process.name
    FROM thread_slices JOIN thread USING (tid) JOIN process USING (upid)
    WHERE thread_slices.name != 'woken'"""
RUNS = """SELECT ts, ts + dur, 'kernel:sched', cpu, thread.name, process.name
    FROM sched JOIN thread USING (utid) JOIN process USING (upid)"""
ARROWS = """SELECT source.ts, target.ts FROM flow
    JOIN slice AS source ON source.id = slice_out JOIN slice AS target ON target.id = slice_in"""
START, END, CATEGORY, THREAD, PROCESS = 0, 1, 2, 4, 5


class Trace:
    def __init__(self, capture, *options):
        report = scratch_path(".json")
        path = convert(capture, "--wakeups", "--report", report, *options)
        self.problems, _, slices, runs, self.arrows = queries(
            path, HEALTH, THREAD_SLICES, SLICES, RUNS, ARROWS
        )
        self.spans = slices + runs
        self.records = json.loads(report.read_text())["records"]


class Filters(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.whole = Trace("good-restarted")

    def filtered(self, *options):
        part = Trace("good-restarted", *options)
        self.assertEqual(part.problems, [])
        self.assertEqual(part.records["read"], self.whole.records["read"])
        self.assertGreater(part.records["filtered"], 0)
        self.assertGreater(len(part.spans), 0)
        self.assertLessEqual(set(part.arrows), set(self.whole.arrows))
        return part

    def assert_same(self, spans, expected):
        spans, expected = Counter(spans), Counter(expected)
        self.assertEqual((list(spans - expected)[:5], list(expected - spans)[:5]), ([], []))

    def test_groups(self):
        for groups in (["sched"], ["syscall", "channel"], ["irq", "ipc"]):
            with self.subTest(groups):
                categories = [f"kernel:{group}" for group in groups]
                self.assert_same(
                    self.filtered("--groups", ",".join(groups)).spans,
                    [span for span in self.whole.spans if span[CATEGORY] in categories],
                )

    def test_process(self):
        for process in ("worker", "kernel"):
            with self.subTest(process):
                self.assert_same(
                    self.filtered("--process", process).spans,
                    [span for span in self.whole.spans if span[PROCESS] == process],
                )

    def test_window(self):
        part = self.filtered("--from", "200ms", "--to", "0.45s")
        origin = min(span[START] for span in self.whole.spans)
        start = min(span[START] for span in part.spans)
        end = max(span[END] for span in part.spans)
        self.assertAlmostEqual(start - origin, 200_000_000, delta=2)
        self.assertAlmostEqual(end - origin, 450_000_000, delta=2)
        self.assert_same(part.spans, [
            (max(first, start), min(last, end), *rest)
            for first, last, *rest in self.whole.spans if last >= start and first <= end
        ])
        inside = [(sent, got) for sent, got in self.whole.arrows if start <= sent <= got <= end]
        self.assert_same(part.arrows, inside)

    def test_thread(self):
        self.assert_same(
            self.filtered("--thread", "chan-client").spans,
            [span for span in self.whole.spans if span[THREAD] == "chan-client"],
        )

    def test_a_capture_and_its_fxt_are_cut_alike(self):
        for capture, options in (
            ("good-restarted", "--from 200ms --to 450ms"),
            ("good-paused", "--process bin/ktwork"),
            ("good-2021-boot", "--groups sched,channel --from @1s"),
            ("good-arm64-known-workload", "--thread ping --thread pong --to 150ms"),
        ):
            with self.subTest(capture):
                direct = Trace(capture, *options.split())
                later = Trace(convert(capture, "--wakeups"), *options.split())
                self.assertEqual((direct.problems, later.problems), ([], []))
                self.assertGreater(len(direct.arrows), 0)
                self.assert_same(later.spans, direct.spans)
                self.assert_same(later.arrows, direct.arrows)

    def test_other_captures_stay_clean(self):
        for capture, options in (
            ("good-paused", "--from 100ms --to 900ms"),
            ("good-full-1mb", "--from 1s --process worker-3 --groups sched,channel"),
            ("good-switches-small", "--from 300ms --to 700ms"),
            ("good-2021-sched-detail", "--from 100ms --groups sched"),
            ("good-irq-only", "--from 100ms --to 200ms --groups syscall"),
            ("good-meta-tasks-ipc", "--to 300ms --process worker"),
        ):
            with self.subTest(capture):
                self.assertEqual(health(convert(capture, "--wakeups", *options.split())), [])

"""Real captures of 2019, restated as today's kernel would write them, keep their true figures."""

import functools
import json
import unittest

from as_today import Builder, restate
from harness import HEALTH, TESTDATA, convert, queries, run, scratch_path
from raw_capture import Capture
from sweep import THREAD_SLICES, those_present

WHOLE = ("tiny", "known-workload", "restarted", "calls-1cpu", "late-mutex", "boot", "switches")
STARTED_HERE = "extract_arg(arg_set_id, 'began_before_trace') IS NULL"
QUESTIONS = {
    "health": HEALTH,
    "view": THREAD_SLICES,
    "cpu": """SELECT tid, sum(dur), count(*) FROM sched JOIN thread USING (utid)
              WHERE tid != 0 AND dur > 0 GROUP BY tid""",
    "irqs": """SELECT substr(thread, 5), sum(dur), count(*) FROM thread_slices
               WHERE category = 'kernel:irq' GROUP BY 1""",
    "syscalls": f"""SELECT name, count(*) FROM slice WHERE category = 'kernel:syscall'
                    AND {STARTED_HERE} GROUP BY 1""",
    "faults": "SELECT tid, count(*) FROM thread_slices WHERE name = 'page_fault' GROUP BY 1",
    "futex": "SELECT count(*) FROM slice WHERE name = 'Futex::Wait'",
    "marks": "SELECT name, count(*) FROM slice WHERE category = 'ktrace2fxt' GROUP BY 1",
    "mark_times": "SELECT ts FROM slice WHERE category = 'ktrace2fxt' ORDER BY ts",
}


@functools.lru_cache(maxsize=2)
def builder(name, symbolize=False):
    return Builder(Capture(those_present(name)[name]), symbolize)


class Restated:
    def __init__(self, name, read="save", **how):
        self.source = builder(name, read == "ffx")
        data, self.refused = restate(self.source, read, **how)
        self.path = scratch_path(".ktrace")
        self.path.write_bytes(data)
        report = scratch_path(".json")
        trace = convert(self.path, "--report", report)
        self.report = json.loads(report.read_text())
        self.warnings = {warning["code"]: warning for warning in self.report["warnings"]}
        self.seen = dict(zip(QUESTIONS, queries(trace, *QUESTIONS.values())))

    def ns(self, ticks):
        return ticks * 10**9 // self.source.rate

    def true_cpu_ns(self, tid):
        """Without the thread's first runs, and with them."""
        ticks = self.source.truth["cpu_ticks"][tid]
        return self.ns(ticks), self.ns(ticks + self.source.truth["first_run_ticks"][tid])


class Today(unittest.TestCase):
    def assert_whole(self, restated):
        truth, seen = restated.source.truth, restated.seen
        self.assertEqual((seen["health"], seen["marks"], restated.warnings), ([], [], {}))
        self.assertEqual(dict(seen["syscalls"]), truth["syscalls"])
        self.assertEqual(dict(seen["faults"]), truth["page_faults"])
        self.assertEqual(seen["futex"], [(truth["lock_waits"]["futex"],)])
        # Each slice and run is rounded to a nanosecond.
        self.assertEqual({cpu for cpu, _, _ in seen["irqs"]}, set(truth["irq_ticks"]))
        for cpu, ns, count in seen["irqs"]:
            self.assertAlmostEqual(ns, restated.ns(truth["irq_ticks"][cpu]), delta=count)
        cpu_time = {tid: (ns, count) for tid, ns, count in seen["cpu"]}
        for tid in {*truth["cpu_ticks"], *cpu_time}:
            if not restated.source.is_idle(tid):
                ns, count = cpu_time.get(tid, (0, 1))
                least, most = restated.true_cpu_ns(tid)
                self.assertTrue(least - count <= ns <= most + count, (tid, least, ns, most))

    def assert_lossy(self, restated, warning):
        self.assertEqual(restated.seen["health"], [])
        self.assertIn(warning, restated.warnings)
        self.assertNotEqual(restated.seen["marks"], [])
        self.assertFalse(json.loads(run("--stats", "--json", restated.path))["complete"])
        convert(restated.path, "--strict", exit_codes=(3,))
        for tid, ns, count in restated.seen["cpu"]:
            if not restated.source.is_idle(tid):
                self.assertLessEqual(ns, restated.true_cpu_ns(tid)[1] + count, tid)

    def test_nothing_is_lost_however_it_is_read(self):
        for name in those_present(*WHOLE):
            for read in ("save", "stream", "ffx"):
                with self.subTest(name, read=read):
                    self.assert_whole(Restated(name, read))

    def test_the_order_of_writing_gives_the_same(self):
        self.assert_whole(Restated("known-workload", "ordered"))

    def test_full_rings(self):
        restated = Restated("full-1mb", cpu_kib=256)
        self.assertEqual(restated.refused, 12652)
        self.assert_lossy(restated, "buffer-full")
        self.assertEqual(restated.seen["marks"], [("buffer full", 4)])
        start = restated.ns(restated.source.first)
        for (ns,), ms in zip(restated.seen["mark_times"], (1631, 1825, 1832, 1993)):
            self.assertAlmostEqual((ns - start) / 10**6, ms, delta=1)

    def test_dropped_records(self):
        for read in ("stream", "ffx"):
            with self.subTest(read):
                restated = Restated("full-1mb", read, cpu_kib=16, poll_ms=100)
                self.assert_lossy(restated, "records-dropped")
                if read == "stream":
                    self.assertEqual(restated.refused, 10499)
                    self.assertEqual(restated.warnings["records-dropped"]["count"], 46)
                    self.assertIn("10,499 records", restated.warnings["records-dropped"]["message"])

    def test_a_pause(self):
        for read in ("save", "stream", "ffx"):
            with self.subTest(read):
                restated = Restated("known-workload", read, pause_ms=(150, 350))
                self.assert_lossy(restated, "tracing-paused")
                (ns,), = restated.seen["mark_times"]
                self.assertEqual(round((ns - restated.ns(restated.source.first)) / 10**6), 150)

    def test_a_ring_that_fills_as_tracing_starts_again(self):
        for name, pause_ms in (("known-workload", (110, 220)), ("restarted", (141, 282))):
            with self.subTest(name):
                self.assert_lossy(Restated(name, cpu_kib=32, pause_ms=pause_ms), "buffer-full")

    def test_what_users_bring_is_clean(self):
        # A program's slices in a gap of the kernel's are kept, and Perfetto has no unknown state.
        in_gaps = {"oneshot-overflow": 80, "drop-while-idle": 40}
        for name in ("rings-second-session", "rings-start-after-full", "rings-start-after-stream",
                     "single-paused", "circular", "drop-in-a-run", "drop-of-one-ring", "two-saves",
                     "program-overflow", "call-etc-finish", "restricted-waker", "wild", *in_gaps):
            with self.subTest(name):
                trace = convert(TESTDATA / "faults" / f"{name}.fxt", exit_codes=(0, 3))
                expected = [("slice_starts_off_cpu", in_gaps[name])] if name in in_gaps else []
                self.assertEqual([row[:2] for row in queries(trace, HEALTH)[0]], expected)

    def test_a_finished_file_is_read_past_a_lost_page(self):
        whole = restate(builder("known-workload", True), "ffx")[0]
        path, report = scratch_path(".fxt"), scratch_path(".json")
        for start in range(8192, len(whole) - 8192, 4096):
            path.write_bytes(whole[:start] + whole[start + 4096:])
            convert(path, "--report", report, exit_codes=(3,))
            # The whole trace lasts 551 ms.
            self.assertAlmostEqual(json.loads(report.read_text())["input"]["duration_ns"],
                                   546_000_000, delta=6_000_000)

    def test_a_finished_file_is_repaired_once(self):
        path, report = scratch_path(".fxt"), scratch_path(".json")
        path.write_bytes(restate(builder("known-workload", True), "ffx", cpu_kib=8)[0])
        repaired = convert(path, "--report", report)
        self.assertIn("records-dropped",
                      [warning["code"] for warning in json.loads(report.read_text())["warnings"]])
        self.assertEqual(queries(repaired, HEALTH), [[]])
        self.assertEqual(convert(repaired).read_bytes(), repaired.read_bytes())

    def test_check_passes_what_a_healthy_kernel_writes(self):
        for name in those_present(*WHOLE):
            with self.subTest(name):
                path = scratch_path(".fxt")
                path.write_bytes(restate(builder(name, True), "ffx")[0])
                run("--check", path)

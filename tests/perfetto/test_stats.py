"""--stats and --dump agree with plain SQL in Perfetto, and with the workloads' known facts."""

import json
import unittest

from harness import capture_path, captures, convert, queries, query, run

SLICES = """(SELECT s.*, t.tid, t.name AS thread, p.pid FROM slice s
    JOIN thread_track k ON k.id = s.track_id
    JOIN thread t USING (utid) JOIN process p USING (upid))"""
# CROSS JOIN fixes the order of the joins; left to itself, SQLite picks one that takes minutes.
ARROWS = """FROM flow
    CROSS JOIN slice a ON a.id = slice_out CROSS JOIN thread_track ak ON ak.id = a.track_id
    CROSS JOIN thread at ON at.utid = ak.utid CROSS JOIN process ap ON ap.upid = at.upid
    CROSS JOIN slice b ON b.id = slice_in CROSS JOIN thread_track bk ON bk.id = b.track_id
    CROSS JOIN thread bt ON bt.utid = bk.utid CROSS JOIN process bp ON bp.upid = bt.upid"""
INTERRUPT = "category = 'kernel:irq' AND name NOT IN ('page_fault', 'access_fault')"
ORIGIN = {"file": None, "generation": None}


def marked(mark):
    return f"sum(extract_arg(arg_set_id, '{mark}') IS 1)"


def percentile(percent):
    return f"""SELECT name, dur FROM (
        SELECT name, dur, row_number() OVER (PARTITION BY name ORDER BY dur) AS place,
            count(*) OVER (PARTITION BY name) AS n FROM slice WHERE category = 'kernel:syscall')
        WHERE place = (n * {percent} + 99) / 100"""


# An array of --stats --json, the fields that key its rows, other fields, and the SQL for them all.
SUMS = [
    ("cpus", "cpu", "switches busy_ns", "SELECT cpu, count(*), sum(dur) FROM sched GROUP BY 1"),
    ("cpus", "cpu", "irq_ns",
     f"""SELECT substr(thread, 5), sum(dur) FROM {SLICES}
         WHERE {INTERRUPT} AND pid = 0 AND thread GLOB 'cpu-*' GROUP BY 1"""),
    ("threads", "tid pid", "runs cpu_ns preemptions",
     """SELECT tid, pid, count(*), sum(dur), sum(end_state = 'R')
        FROM sched JOIN thread USING (utid) JOIN process USING (upid) GROUP BY utid"""),
    ("threads", "tid", "page_faults page_fault_ns",
     f"""SELECT tid, count(*), sum(dur) FROM {SLICES}
         WHERE name = 'page_fault' AND thread NOT GLOB 'cpu-*' GROUP BY 1"""),
    ("threads", "tid", "wakeups wakeup_latency_total_ns wakeup_latency_max_ns",
     f"""SELECT bt.tid, count(*), sum(b.ts - a.ts), max(b.ts - a.ts) {ARROWS}
         WHERE a.name = 'wake' AND b.name = 'woken' GROUP BY 1"""),
    ("syscalls", "name", "count total_ns max_ns unfinished began_before_trace clipped",
     f"""SELECT name, count(*), sum(dur), max(dur), {marked('unfinished')},
            {marked('began_before_trace')}, {marked('clipped')}
         FROM slice WHERE category = 'kernel:syscall' GROUP BY 1"""),
    ("syscalls", "name", "p50_ns", percentile(50)),
    ("syscalls", "name", "p99_ns", percentile(99)),
    ("syscalls", "name", "on_cpu_ns",
     """CREATE PERFETTO TABLE calls AS SELECT ts, dur, utid, s.name FROM slice s
            JOIN thread_track k ON k.id = s.track_id WHERE category = 'kernel:syscall' AND dur > 0;
        CREATE PERFETTO TABLE runs AS SELECT ts, dur, utid FROM sched WHERE dur > 0;
        CREATE VIRTUAL TABLE both USING span_join(calls PARTITIONED utid, runs PARTITIONED utid);
        SELECT name, sum(dur) FROM both GROUP BY 1"""),
    ("irqs", "name", "count total_ns max_ns",
     f"SELECT name, count(*), sum(dur), max(dur) FROM slice WHERE {INTERRUPT} GROUP BY 1"),
    ("channels", "sender_pid receiver_pid", "messages bytes queue_total_ns queue_max_ns inferred",
     f"""SELECT ap.pid, bp.pid, count(*), sum(extract_arg(a.arg_set_id, 'num_bytes')),
            sum(b.ts - a.ts), max(b.ts - a.ts), sum(extract_arg(b.arg_set_id, 'inferred') IS 1)
         {ARROWS} WHERE a.category = 'kernel:channel' AND b.name = 'read' GROUP BY 1, 2"""),
    ("calls", "caller_pid server_pid", "calls total_ns",
     f"""SELECT caller, server, count(took), sum(took) FROM (
            SELECT bp.pid AS caller, ap.pid AS server, b.ts - (SELECT max(ts) FROM slice c
                WHERE c.parent_id = b.parent_id AND c.name = 'call' AND c.ts <= b.ts) AS took
            {ARROWS} WHERE b.name = 'reply') GROUP BY 1, 2"""),
    ("locks", "address pid", "waits threads total_ns max_ns",
     f"""SELECT printf('0x%x', coalesce(extract_arg(arg_set_id, 'futex_id'),
                                        extract_arg(arg_set_id, 'mutex_id'),
                                        extract_arg(arg_set_id, 'queue'))),
            iif(name = 'futex_wait', pid, 0), count(*), count(DISTINCT tid), sum(dur), max(dur)
         FROM {SLICES} w WHERE category = 'kernel:sched'
            AND (name IN ('futex_wait', 'kernel_mutex_block')
                OR (extract_arg(arg_set_id, 'reason') IN ('mutex', 'read lock', 'write lock')
                    AND 'kernel_mutex_block' IS NOT
                    (SELECT name FROM slice WHERE id = w.parent_id))) GROUP BY 1, 2"""),
    ("other_slices", "category name", "count total_ns max_ns",
     f"""SELECT category, name, count(*), sum(dur), max(dur) FROM slice
         WHERE category != 'kernel:syscall' AND NOT ({INTERRUPT}) GROUP BY 1, 2"""),
]  # fmt: skip


def stats(capture, *options):
    return json.loads(run("--stats", "--json", *options, capture_path(capture), exit_codes=(0, 3)))


def without_zeros(rows, key_count):
    return sorted(row for row in rows if any(row[key_count:]))


def row_with(rows, **fields):
    (row,) = [row for row in rows if fields.items() <= row.items()]
    return row


class AgreesWithPerfetto(unittest.TestCase):
    maxDiff = 2000

    def assert_sums(self, figures, trace):
        for (array, keys, fields, _), answer in zip(SUMS, queries(trace, *(s[3] for s in SUMS))):
            with self.subTest(array=array, fields=fields):
                names = f"{keys} {fields}".split()
                ours = [tuple(row[name] for name in names) for row in figures[array]]
                key_count = len(keys.split())
                self.assertEqual(without_zeros(ours, key_count), without_zeros(answer, key_count))

    def test_every_capture_to_the_nanosecond(self):
        for capture in captures():
            with self.subTest(capture.name):
                trace = convert(capture, exit_codes=(0, 3))
                self.assert_sums(stats(capture), trace)
                self.assertEqual(stats(trace) | ORIGIN, stats(capture) | ORIGIN)

    def test_a_window(self):
        window = "--from", "100ms", "--to", "300ms"
        self.assert_sums(stats("good-restarted", *window), convert("good-restarted", *window))

    def test_dump_shows_perfettos_times(self):
        trace = convert("good-tiny")
        records = map(json.loads, run("--dump", "--json", trace).splitlines())
        starts = [
            (record["ns"], record["tid"], record["name"])
            for record in records
            if record["type"] in ("begin", "instant", "complete")
        ]
        self.assertCountEqual(starts, query(trace, f"SELECT ts, tid, name FROM {SLICES}"))


class FiltersMeanTheSameForBothFormats(unittest.TestCase):
    def test_cpu_time_and_syscalls(self):
        trace = convert("good-restarted")
        for options in ("--from", "100ms", "--to", "300ms"), ("--process", "worker"):
            ktrace, fxt = stats("good-restarted", *options), stats(trace, *options)
            for array, key, field in ("threads", "tid", "cpu_ns"), ("syscalls", "name", "total_ns"):
                with self.subTest(options=options, array=array):
                    expected = {row[key]: row[field] for row in ktrace[array] if row[field]}
                    found = {row[key]: row[field] for row in fxt[array] if row[field]}
                    self.assertTrue(expected)
                    self.assertEqual(set(found), set(expected))
                    for name, ns in expected.items():
                        self.assertAlmostEqual(found[name], ns, delta=1000)


class KnownAnswers(unittest.TestCase):
    """These were worked out from the raw records, with no converter."""

    def assert_ms(self, ns, ms):
        self.assertAlmostEqual(ns / 1e6, ms, places=3)

    def test_known_workload(self):
        figures = stats("good-known-workload")
        self.assertTrue(figures["complete"])
        self.assertEqual([row["name"] for row in figures["threads"][:2]], ["ping", "pong"])
        self.assert_ms(figures["threads"][0]["cpu_ns"], 188.639)
        self.assert_ms(figures["threads"][1]["cpu_ns"], 171.796)
        self.assert_ms(figures["threads"][1]["wakeup_latency_max_ns"], 11.533)
        self.assert_ms(row_with(figures["syscalls"], name="futex_wait")["max_ns"], 407.472)
        entered = sum(row["count"] - row["began_before_trace"] for row in figures["syscalls"])
        self.assertEqual(entered, 859)
        self.assertEqual(sum(row["page_faults"] for row in figures["threads"]), 68)
        within = row_with(figures["channels"], sender="known-a", receiver="known-a")
        self.assertEqual((within["messages"], within["bytes"]), (200, 100 * 64 + 100 * 128))
        sleep = row_with(figures["syscalls"], name="nanosleep")
        self.assertGreater(sleep["total_ns"] - sleep["on_cpu_ns"], 50e6)

    def test_time_in_interrupts(self):
        for row, ms in zip(stats("good-restarted")["cpus"], (49.773, 7.508, 24.237, 7.198)):
            self.assert_ms(row["irq_ns"], ms)

    def test_contended_futex(self):
        lock = row_with(stats("good-switches-small")["locks"], address="0x4bb3ad893428")
        self.assertEqual((lock["process"], lock["waits"], lock["threads"]), ("worker", 6, 6))
        self.assert_ms(lock["total_ns"], 362.659)

    def test_lost_data(self):
        self.assertEqual(stats("good-restarted")["losses"], [])
        self.assertEqual(stats("good-full-1mb")["losses"], ["buffer full"])
        self.assertEqual(stats("good-paused")["losses"], ["tracing paused"])
        self.assertEqual(stats("bad-irq-only-unwritten-slot")["losses"], ["damaged input"])

    def test_text_fits_one_page(self):
        for capture in captures():
            with self.subTest(capture.name):
                lines = run("--stats", capture, exit_codes=(0, 3)).splitlines()
                self.assertLessEqual(len(lines), 72)
                self.assertLessEqual(max(map(len, lines)), 80)

"""A merged trace holds all of each input, and only one account of who ran."""

import struct
import unittest
from collections import Counter

from harness import convert, health, queries, scratch_path

CAPTURE = "good-known-workload"
SLICES = "SELECT ts, dur, name FROM slice"
RUNS = "SELECT ts, dur, cpu, tid FROM sched JOIN thread USING (utid)"
ARROWS = """SELECT a.ts, b.ts FROM flow
    JOIN slice a ON a.id = slice_out JOIN slice b ON b.id = slice_in"""


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def record(header, body=b""):
    return words(header | (1 + len(body) // 8) << 4) + body


def application(start_us, flow_ids):
    """A program's trace in microseconds, with the kernel's provider id and switches of its own."""
    pid, tid = 90000, 90001
    data = words(0x0016547846040010) + record(1 << 16 | 1 << 20 | 3 << 52, b"app\0\0\0\0\0")
    data += record(1, words(10**6))
    for index, text in enumerate([b"app", b"step", b"process"], 1):
        data += record(2 | index << 16 | len(text) << 32, text.ljust(8, b"\0"))
    data += record(7 | 1 << 16 | 1 << 24, words(pid))
    data += record(7 | 2 << 16 | 1 << 24 | 1 << 40, words(tid, 8 | 2 << 4 | 3 << 16, pid))
    data += record(8 | 1 << 24 | 16 << 52, words(start_us, 0, 0, pid, tid))
    for at, kind in (start_us, 8), (start_us + 400_000, 10):
        data += record(4 | 4 << 16 | 1 << 32 | 2 << 48, words(at, pid, tid, at + 50))
        for flow_id in flow_ids:
            data += record(4 | kind << 16 | 1 << 32 | 2 << 48, words(at, pid, tid, flow_id))
    data += record(8 | 3 << 24 | 16 << 44, words(start_us + 400_050, pid, tid, 0, 0))
    path = scratch_path(".fxt")
    path.write_bytes(data)
    return path


def contents(trace):
    return [Counter(rows) for rows in queries(trace, SLICES, RUNS, ARROWS)]


class Merge(unittest.TestCase):
    def test_a_capture_and_a_programs_trace_with_switches(self):
        slices, runs, arrows = contents(convert(CAPTURE))
        start_us = min(ts for ts, _, _ in slices) // 1000 + 1000
        app = application(start_us, range(1, 200))
        own_slices, own_runs, own_arrows = contents(app)
        self.assertEqual(sorted(dur for _, dur, _ in own_slices), [50_000, 50_000])
        self.assertEqual((len(own_runs), sum(own_arrows.values())), (1, 199))

        merged = convert(CAPTURE, "--merge", app)
        self.assertEqual(health(merged), [])
        self.assertEqual(contents(merged), [slices + own_slices, runs, arrows + own_arrows])

    def test_a_short_syscall_leaves_a_programs_flow_on_its_slice(self):
        (ts, dur, pid, tid), = queries(convert(CAPTURE), """
            SELECT ts, dur, pid, tid FROM slice s JOIN thread_track t ON t.id = track_id
            JOIN thread USING (utid) JOIN process USING (upid)
            WHERE category = 'kernel:syscall' AND s.id NOT IN
              (SELECT parent_id FROM slice WHERE parent_id IS NOT NULL)
            ORDER BY dur, ts LIMIT 1 OFFSET 20""")[0]
        data = words(0x0016547846040010) + record(1 << 16 | 1 << 20 | 3 << 52, b"app\0\0\0\0\0")
        data += record(2 | 1 << 16 | 4 << 32, b"step\0\0\0\0")
        for kind, at, rest in ((2, ts - 2, ()), (8, ts + dur + 1, (7,)), (3, ts + dur + 2, ()),
                               (0, ts + dur + 3, ()), (10, ts + dur + 3, (7,))):
            data += record(4 | kind << 16 | 1 << 32 | 1 << 48, words(at, pid, tid, *rest))
        path = scratch_path(".fxt")
        path.write_bytes(data)
        self.assertIn((ts - 2, ts + dur + 3), queries(convert(CAPTURE, "--merge", path), ARROWS)[0])

    def test_two_parts_of_one_capture_that_both_have_switches(self):
        first = convert(CAPTURE, "--groups", "sched,irq")
        second = convert(CAPTURE, "--groups", "sched,probe")
        slices, runs, _ = contents(first)
        merged = convert(first, "--merge", second)
        self.assertEqual(health(merged), [])
        self.assertEqual(contents(merged)[:2], [slices + contents(second)[0], runs])

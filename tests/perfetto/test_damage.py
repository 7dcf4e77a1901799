"""Damaged captures give traces that are clean in Perfetto, and keep all that can be read."""

import gzip
import json
import random
import struct
import unittest

from harness import capture_path, convert, health, queries, run, scratch_path

DAMAGED = (3,)


def saved(data):
    path = scratch_path(".ktrace")
    path.write_bytes(data)
    return path


def record_spans(data):
    start = 0
    while start < len(data):
        end = start + (data[start] & 0xF) * 8
        yield start, end
        start = end


class Damage(unittest.TestCase):
    def records_read(self, capture, exit_codes):
        report = scratch_path(".json")
        trace = convert(capture, "--report", report, exit_codes=exit_codes)
        self.assertEqual(health(trace), [])
        return json.loads(report.read_text())["records"]["read"]

    def test_real_dumps_and_damage(self):
        for capture, records, exit_code in [
            ("good-rawdump-zero-tail", 9754, 0),
            ("good-rawdump-stale-tail", 3355, 0),
            ("good-full-1mb-rawdump", 45069, 0),
            ("good-rewound-not-restarted", 173 + 9994, 0),
            ("bad-irq-only-unwritten-slot", 10525, 3),
        ]:
            with self.subTest(capture):
                self.assertEqual(self.records_read(capture, (exit_code,)), records)

    def test_twenty_overwritten_records(self):
        for seed, capture in enumerate(
                ["good-known-workload", "good-switches-kernel-threads", "good-2021-boot"]):
            with self.subTest(capture):
                chance = random.Random(seed)
                data = bytearray(capture_path(capture).read_bytes())
                spans = list(record_spans(data))
                for start, end in chance.sample(spans[2:], 20):
                    size = end - start
                    data[start:end] = chance.choice([bytes(size), chance.randbytes(size)])
                self.assertIn(len(spans) - 20 - self.records_read(saved(data), DAMAGED), range(6))

    def test_a_zeroed_page(self):
        data = bytearray(capture_path("good-restarted").read_bytes())
        spans = list(record_spans(data))
        page = next(start for start, _ in spans if start > 0 and start % 4096 == 0)
        data[page:page + 4096] = bytes(4096)
        untouched = sum(end <= page or start >= page + 4096 for start, end in spans)
        self.assertEqual(self.records_read(saved(data), DAMAGED), untouched)

    def test_an_address_that_equals_a_koid_and_a_last_possible_tick(self):
        def quad(tag, tid, ticks, *words):
            return struct.pack("<IIQ4I", tag, tid, ticks, *words)

        def name(tag, koid, process, text):
            return struct.pack("<III12s", tag, koid, process, text)

        switch = 0x00404004
        trace = convert(saved(
            quad(0x00100004, 0, 0, 0x20000, 0, 0, 0) + quad(0x00100104, 0, 0, 10**6, 0, 0, 0)
            + name(0x00102203, 1100, 0, b'\xff"\n') + name(0x00102103, 1101, 1100, b"user")
            + name(0x00102003, 1101, 0, b"twin") + name(0x00102003, 0x9000, 0, b"idle 0")
            + quad(switch, 0, 5, 1101, 0x10000100, 0x9000, 0x5000)
            + quad(switch, 1101, 200, 0, 0x10100300, 0x5000, 1101)
            + quad(switch, 0, 300, 0, 0x00100300, 1101, 0x9000)
            + quad(switch, 0, 2**64 - 1, 1101, 0x10000100, 0x9000, 0x5000)), exit_codes=DAMAGED)
        self.assertEqual(health(trace), [])
        runs, bounds = queries(
            trace, "SELECT name, ts, dur FROM sched JOIN thread USING (utid) ORDER BY ts",
            "SELECT start_ts, end_ts FROM trace_bounds")
        self.assertEqual(runs, [("user", 5, 195), ("twin", 200, 100)])
        self.assertEqual(bounds, [(5, 300)])

    def test_a_wrong_file_leaves_no_output(self):
        capture = capture_path("good-tiny").read_bytes()
        for data in [b"", gzip.compress(capture), b"{}", capture.replace(b"\n", b"\r\n")]:
            output = scratch_path(".fxt")
            run(saved(data), output, exit_codes=(1,))
            self.assertFalse(output.exists())

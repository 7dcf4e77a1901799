"""Every undamaged capture is clean in Perfetto, and its report accounts for every record."""

import json
import re
import subprocess
import sys
import unittest

from harness import TOOLS, convert, health, queries, scratch_path
from raw_capture import CHANNEL_READ, CHANNEL_WRITE, SYSCALL_ENTER, WAIT_ONE, Capture, is_same_time
from sweep import THREAD_SLICES, TRUE_RECORDS, those_present, undamaged


class Health(unittest.TestCase):
    def test_every_capture_is_clean(self):
        for name, path in undamaged().items():
            for options in ([], ["--no-wakeups"]):
                with self.subTest(name, options=options):
                    self.assertEqual(health(convert(path, *options)), [])

    def test_the_report_counts_every_record_and_drops_few(self):
        for name, path in undamaged().items():
            with self.subTest(name):
                report = scratch_path(".json")
                convert(path, "--report", report)
                records = json.loads(report.read_text())["records"]
                census = subprocess.check_output(
                    [sys.executable, TOOLS / "census.py", "--brief", path], text=True
                )
                counted = int(re.findall(r"(\d+) records,", census)[0])
                self.assertEqual(records["read"], TRUE_RECORDS.get(name, counted))
                self.assertEqual(records["read"], records["converted"] + records["dropped"])
                self.assertLessEqual(records["dropped"], 0.005 * records["read"])

    def test_every_syscall_is_a_slice_on_its_callers_thread(self):
        names = ("known-workload", "arm64-known-workload", "restarted", "full-1mb", "boot",
                 "switches-small", "big-32mb")
        for name, path in those_present(*names).items():
            with self.subTest(name):
                capture = Capture(path)
                _, shown = queries(convert(path), THREAD_SLICES, """
                    SELECT tid, ts, name FROM thread_slices WHERE category = 'kernel:syscall'
                    AND extract_arg(arg_set_id, 'began_before_trace') IS NULL ORDER BY tid, ts""")
                calls = sorted(capture.syscalls())
                self.assertEqual(len(shown), len(calls))
                wrong = [
                    (row, call) for row, call in zip(shown, calls)
                    if row[::2] != call[::2] or not is_same_time(row[1], capture.ns(call[1]))
                ]
                self.assertEqual(wrong[:5], [])

    def test_a_capture_with_no_switches_shows_syscalls_and_interrupts_by_cpu(self):
        capture = Capture(undamaged()["irq-only"])
        _, tracks, entered = queries(
            convert("good-irq-only"),
            THREAD_SLICES,
            """SELECT DISTINCT thread FROM thread_slices
               WHERE category = 'kernel:syscall' OR name GLOB 'irq 0xf*' ORDER BY 1""",
            """SELECT count(*) FROM slice WHERE category = 'kernel:syscall'
               AND (dur > 0 OR extract_arg(arg_set_id, 'unfinished'))""",
        )
        self.assertEqual(tracks, [("cpu-0",), ("cpu-1",), ("cpu-2",), ("cpu-3",)])
        self.assertEqual(entered, [(len(capture.of(SYSCALL_ENTER)),)])

    def test_a_capture_with_no_cpu_numbers_shows_waits_and_messages_by_thread(self):
        capture = Capture(undamaged()["meta-tasks-ipc"])
        _, counts, nameless = queries(
            convert("good-meta-tasks-ipc"),
            THREAD_SLICES,
            """SELECT name, count(*) FROM slice WHERE name IN ('read', 'wait_one', 'write')
               AND extract_arg(arg_set_id, 'began_before_trace') IS NULL GROUP BY 1 ORDER BY 1""",
            """SELECT DISTINCT thread FROM thread_slices
               WHERE category = 'kernel:channel' AND thread GLOB '*thread [0-9]*'""",
        )
        events = {"read": CHANNEL_READ, "wait_one": WAIT_ONE, "write": CHANNEL_WRITE}
        self.assertEqual(counts, [(name, len(capture.of(event))) for name, event in events.items()])
        self.assertEqual(nameless, [])

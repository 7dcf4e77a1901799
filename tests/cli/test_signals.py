"""The first signal ends a pipe's input and keeps what has come. Any other ends the program, and
leaves the files as they were."""

import os
import signal
import struct
import subprocess
import time
import unittest
from pathlib import Path

from harness import PROGRAM, TESTDATA, CommandTest, files, run

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
CAPTURE = TESTDATA / "good-full-1mb.ktrace"
# It ends inside a record, and inside a read.
SENT = CAPTURE.read_bytes()[:700003]


def await_stall(process):
    """Waits until all the threads of the process have slept for a while."""
    def is_asleep():
        return all((task / "stat").read_text().rpartition(")")[2].split()[0] == "S"
                   for task in Path(f"/proc/{process.pid}/task").iterdir())

    quiet = 0
    while quiet < 5:
        time.sleep(0.01)
        quiet = quiet + 1 if is_asleep() else 0


def chain_of_waits(length):
    """FXT in which each thread blocks inside a call until the next one wakes it."""
    def event(kind, ns, tid):
        return struct.pack("<4Q8s", 4 | 5 << 4 | kind << 16 | 0x8004 << 48, ns, 1, tid, b"call")

    def switch(ns, old, new):
        return struct.pack("<4Q", 8 | 4 << 4 | 3 << 36 | 1 << 60, ns, old, new)

    def wakeup(ns, tid, waker):
        return struct.pack("<4Q8sQ", 8 | 6 << 4 | 1 << 16 | 2 << 60, ns, tid,
                           8 | 3 << 4 | 0x8005 << 16, b"waker", waker)

    records = [struct.pack("<Q", 0x0016547846040010), switch(1, 1, 10)]
    for tid in range(10, length):
        records += [event(2, 10 * tid, tid), switch(10 * tid + 5, tid, tid + 1)]
    for tid in range(length - 1, 9, -1):
        ns = 10 * (2 * length - tid)
        records += [wakeup(ns, tid, tid + 1), switch(ns + 2, tid + 1, tid), event(3, ns + 5, tid)]
    return b"".join(records)


class SignalTest(CommandTest):
    def start(self, *arguments, disposition=signal.SIG_DFL, **options):
        def set_dispositions():
            for number in SIGNALS:
                signal.signal(number, disposition)

        process = subprocess.Popen([PROGRAM, *arguments], stdin=subprocess.PIPE,
                                   stderr=subprocess.PIPE, preexec_fn=set_dispositions, **options)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def interrupt(self, number, *arguments, sent=SENT, ends_writer=False, **options):
        """Signals a run whose pipe has gone silent, and returns what it said."""
        process = self.start(*arguments, **options)
        process.stdin.write(sent)
        process.stdin.flush()
        await_stall(process)
        process.send_signal(number)
        if ends_writer:
            process.stdin.close()
        self.assertEqual(process.wait(60), -number)
        return process.stderr.read()

    def test_conversion_keeps_what_has_come_beside_the_output(self):
        expected = self.expect(3, "-", "-", input=SENT).stdout
        for number in SIGNALS:
            for ends_writer in (False, True):
                Path("old.fxt").write_text("precious")
                for name in ("old", "new"):
                    said = self.interrupt(number, "-", f"{name}.fxt", ends_writer=ends_writer)
                    self.assertIn(f"is in {name}.partial.fxt".encode(), said)
                    self.assertEqual(Path(f"{name}.partial.fxt").read_bytes(), expected)
                    os.remove(f"{name}.partial.fxt")
                self.assertEqual(Path("old.fxt").read_text(), "precious")
                self.assertEqual(files(), ["old.fxt"])

    def test_recording_in_the_way_stays_and_loses_nothing(self):
        Path("out.fxt").write_bytes((TESTDATA / "faults/profiler.fxt").read_bytes())
        self.interrupt(signal.SIGINT, "-", "out.fxt", sent=SENT[:100000])
        self.assertEqual(files(), ["out.fxt", "out.partial.fxt"])

    def test_earlier_partial_result_is_kept(self):
        Path("out.partial.fxt").write_text("earlier")
        self.interrupt(signal.SIGINT, "--report", "report.json", "-", "out.fxt")
        self.assertEqual(files(), ["out.partial-2.fxt", "out.partial.fxt", "report.partial.json"])
        self.assertEqual(Path("out.partial.fxt").read_text(), "earlier")
        self.expect(0, "--check", "out.partial-2.fxt")

    def test_output_in_place_gets_the_result(self):
        Path("empty").touch()
        self.interrupt(signal.SIGINT, "-", "empty")
        with open("redirected", "wb") as file:
            self.interrupt(signal.SIGINT, "-", "-", stdout=file)
        self.assertEqual(files(), ["empty", "redirected"])
        for name in files():
            self.assertEqual(Path(name).read_bytes(), self.expect(3, "-", input=SENT).stdout)

    def test_question_answers(self):
        for mode in (["--stats"], ["--why"], ["--slowest"], ["--check"], ["--dump"],
                     ["--compare", CAPTURE]):
            with open("answer", "wb") as file:
                self.interrupt(signal.SIGINT, *mode, "-", stdout=file)
            self.assertEqual(Path("answer").read_bytes(), run(*mode, "-", input=SENT).stdout)

    def test_second_signal_ends_it_at_once(self):
        process = self.start("--report", "report", "-", "-", stdout=subprocess.PIPE)
        process.stdin.write(SENT[:200000])
        process.stdin.flush()
        for _ in range(2):
            await_stall(process)  # first for input, then on its full output
            process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(60), -signal.SIGINT)
        self.assertEqual(files(), [])

    def test_signal_ends_the_conversion_of_a_file(self):
        process = self.start("--report", "report", CAPTURE, "-", stdout=subprocess.PIPE)
        # Without threads, the first signal only cuts a write short, and fwrite() goes on.
        for _ in range(2):
            time.sleep(0.3)
            process.send_signal(signal.SIGTERM)
        self.assertEqual(process.wait(60), -signal.SIGTERM)
        self.assertEqual((process.stderr.read(), files()), (b"", []))

    def test_long_sweep_holds_no_signal_back(self):
        Path("in").write_bytes(chain_of_waits(20000))  # which would take hours
        process = self.start("--slowest", "--top=0", "--report=report", "in")
        time.sleep(1)
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(20), -signal.SIGINT)
        self.assertEqual(files(), ["in"])

    def test_ignored_signal_stays_ignored(self):
        process = self.start("-", "out.fxt", disposition=signal.SIG_IGN)
        process.stdin.write(SENT)
        process.stdin.flush()
        for number in SIGNALS:
            process.send_signal(number)
        process.communicate(CAPTURE.read_bytes()[len(SENT):])
        self.assertEqual(process.returncode, 0)
        self.assertEqual(Path("out.fxt").read_bytes(), self.expect(0, CAPTURE, "-").stdout)


if __name__ == "__main__":
    unittest.main()

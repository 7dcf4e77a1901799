"""What the command does with a pipe that has not ended yet."""

import json
import os
import resource
import select
import subprocess
import time
import unittest

from harness import PROGRAM, TESTDATA, CommandTest, generate, run, sweep

CAPTURE = TESTDATA / "good-known-workload.ktrace"
HAS_THREADS = b"thrd_sleep" in PROGRAM.read_bytes()


def read_until(process, is_enough):
    received = b""
    deadline = time.monotonic() + 60
    while not is_enough(received) and time.monotonic() < deadline:
        if select.select([process.stdout], [], [], 1)[0]:
            received += os.read(process.stdout.fileno(), 1 << 20)
    return received


def forbid_files():
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))


class LiveTest(CommandTest):
    def start(self, *arguments, **options):
        process = subprocess.Popen([PROGRAM, "-q", *arguments], bufsize=0, stdout=subprocess.PIPE,
                                   **{"stdin": subprocess.PIPE, **options})
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    @unittest.skipUnless(HAS_THREADS, "without threads, nothing can tell that a pipe is quiet")
    def test_dump_prints_each_record_as_it_arrives(self):
        self.expect(0, CAPTURE, "whole.fxt")
        for source in (CAPTURE, "whole.fxt"):
            with open(source, "rb") as file:
                data = file.read()
            offsets = [json.loads(line)["offset"]
                       for line in run("--dump", "--json", source).stdout.splitlines()]
            process = self.start("--dump", "--json", "--line-buffered", "-")
            sent, printed = 0, 0
            for count in (400, 401, 402, 450):
                end = offsets[count] + 4  # with a part of the next record
                process.stdin.write(data[sent:end])
                wanted = count - printed
                lines = read_until(process, lambda text, n=wanted: text.count(b"\n") >= n)
                self.assertEqual([json.loads(line)["offset"] for line in lines.splitlines()],
                                 offsets[printed:count])
                sent, printed = end, count

    @unittest.skipUnless(HAS_THREADS, "without threads, nothing can tell that a pipe is quiet")
    def test_pause_among_the_names_does_not_fix_the_kernel(self):
        for name in ("2018-05-known-workload", "arm64-known-workload", "2019-01-boot"):
            path = TESTDATA / f"good-{name}.ktrace"
            process = self.start("--dump", "--line-buffered", "-")
            process.stdin.write(path.read_bytes()[:1000])
            first = read_until(process, lambda text: text.count(b"\n") > 10)
            rest = process.communicate(path.read_bytes()[1000:])[0]
            self.assertEqual((first + rest).splitlines(), run("--dump", path).stdout.splitlines())

    def test_line_buffered_dump_has_the_same_records(self):
        def records(result):
            return [json.loads(line)["offset"] for line in result.stdout.splitlines()]

        for capture in sweep(sorted(TESTDATA.glob("good-*.ktrace")), 5):
            live = self.expect(0, "--dump", "--json", "--line-buffered", "-",
                               input=capture.read_bytes())
            self.assertEqual(records(live), records(run("--dump", "--json", capture)), capture)

    def test_line_buffered_needs_dump(self):
        self.assertIn(b"goes with --dump", self.expect(2, "--line-buffered", CAPTURE).stderr)

    def test_filter_writes_before_its_input_ends_and_needs_no_scratch_space(self):
        generate("big.ktrace", "--records", "600000")
        for options in (["--groups=sched,syscall"], ["--from=1ms"], ["--process=0"]):
            with subprocess.Popen(["cat", "big.ktrace", "-"], stdin=subprocess.PIPE,
                                  stdout=subprocess.PIPE) as source:
                process = self.start(*options, "-", "-", stdin=source.stdout,
                                     preexec_fn=forbid_files)
                self.assertGreater(len(read_until(process, lambda text: len(text) > 1000)), 1000)
                source.stdin.close()
                process.communicate()
                self.assertEqual(process.returncode, 0)


if __name__ == "__main__":
    unittest.main()

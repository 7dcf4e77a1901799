"""However one file is named twice, and whatever is short, an input keeps its bytes and its name."""

import base64
import os
import random
import shutil
import subprocess
import unittest
from pathlib import Path

from harness import PROGRAM, TESTDATA, CommandTest, files, run, shell

CAPTURE = TESTDATA / "good-restarted.ktrace"
BUFFER = TESTDATA / "today/full.fxt"
FINISHED = TESTDATA / "faults/profiler.fxt"  # with nothing to repair
RECORDING = TESTDATA / "faults/oneshot-overflow.fxt"
SPELLINGS = ["x", "./x", "folder/../x", '"$PWD/x"', "soft", "hard"]
READINGS = ["{run} {options} {source} {out}", "{run} {options} - {out} <{source}",
            "cat {source} | {run} {options} - {out}",
            "{run} {options} --merge {source} other {out}",
            "{run} {options} --merge <(cat {source}) other {out}"]
WRITINGS = [("", "{target}"), ("--report {target}", "/dev/null"), ("--why --save {target}", ""),
            ("", "/dev/fd/3 3>>{target}")]


class GuardTest(CommandTest):
    def test_input_keeps_its_bytes_and_name_under_each_limit_on_descriptors(self):
        chance = random.Random(23)
        contents = [CAPTURE.read_bytes(), self.expect(0, CAPTURE, "-").stdout, BUFFER.read_bytes(),
                    RECORDING.read_bytes()]
        os.mkdir("folder")
        os.symlink("x", "soft")
        Path("x").touch()
        os.link("x", "hard")
        shutil.copy(TESTDATA / "good-tiny.ktrace", "other")
        refusals = 0
        for limit in [*range(3, 16), 64]:
            for reading in READINGS:
                for option, out in WRITINGS:
                    content = chance.choice(contents)
                    Path("x").write_bytes(content)
                    changed = os.stat("x").st_ctime_ns  # which a rename would set
                    target = chance.choice(SPELLINGS)
                    command = reading.format(
                        run=f"prlimit --nofile={limit} ktrace2fxt", out=out.format(target=target),
                        source=chance.choice(SPELLINGS),
                        options=f"--force {chance.choice(['', '--to 1s'])} "
                        + option.format(target=target))
                    result = shell(command)
                    refusals += b"will not overwrite the input" in result.stderr
                    for name in ("x", "soft", "hard"):
                        self.assertEqual(Path(name).read_bytes(), content, command)
                    self.assertEqual(os.stat("x").st_ctime_ns, changed, command)
                    self.assertEqual(files(), ["folder", "hard", "other", "soft", "x"], command)
        self.assertGreater(refusals, 50)

    def test_file_that_cannot_be_compared_is_refused(self):
        shutil.copy(CAPTURE, "x")
        result = shell("for n in {4..12}; do prlimit --nofile=$n ktrace2fxt --force x /dev/fd/3 "
                       "3>>x; done")
        self.assertIn(b"cannot be compared with the input (Too many open files)", result.stderr)
        self.assertEqual(Path("x").read_bytes(), CAPTURE.read_bytes())

    def test_input_that_is_still_growing(self):
        whole = self.expect(0, CAPTURE, "-").stdout
        for known_at_start in (0, 100000):
            Path("x").write_bytes(whole[:known_at_start])
            with subprocess.Popen([PROGRAM, "--force", "--to=1s", "-", "x"], stdin=subprocess.PIPE,
                                  stderr=subprocess.PIPE) as process:
                # This is more than a pipe holds, so the output is open when it returns.
                process.stdin.write(whole[:100000])
                process.stdin.flush()
                Path("x").write_bytes(whole)
                _, said = process.communicate(whole[100000:200000])
            self.assertEqual(process.returncode, 1)
            self.assertIn(b"will not overwrite", said)
            self.assertEqual(Path("x").read_bytes(), whole)

    def test_file_that_tee_makes_meanwhile(self):
        capture = CAPTURE.read_bytes()
        with subprocess.Popen([PROGRAM, "-", "x"], stdin=subprocess.PIPE,
                              stderr=subprocess.PIPE) as process:
            process.stdin.write(capture)
            process.stdin.flush()
            Path("x").write_bytes(capture)
            process.communicate()
        self.assertEqual(process.returncode, 1)
        self.assertEqual(Path("x").read_bytes(), capture)
        self.assertEqual(files(), ["x"])

    def test_refusal_spares_what_another_program_wrote(self):
        Path("x").touch()
        with subprocess.Popen([PROGRAM, "-", "x"], stdin=subprocess.PIPE,
                              stderr=subprocess.PIPE) as process:
            process.stdin.write((TESTDATA / "good-full-1mb.ktrace").read_bytes())
            process.stdin.flush()
            with open("x", "ab") as file:
                file.write(b"another's")
            process.communicate()
        self.assertEqual(process.returncode, 1)
        self.assertIn(b"another's", Path("x").read_bytes())

    def test_refusal_does_not_wait_for_a_live_pipe(self):
        shutil.copy(RECORDING, "x")
        with subprocess.Popen([PROGRAM, "--from=1ms", "-", "x"], stdin=subprocess.PIPE,
                              stderr=subprocess.PIPE) as process:
            self.assertEqual(process.wait(60), 1)

    def test_first_of_the_files_that_cat_joins(self):
        self.expect(0, CAPTURE, "a")
        before = Path("a").read_bytes()
        self.assertEqual(shell("cat a a | ktrace2fxt --to 1ms - a").returncode, 1)
        self.assertEqual(Path("a").read_bytes(), before)

    def test_parallel_runs_on_one_input(self):
        self.expect(0, CAPTURE, "x")
        for _ in range(2):
            runs = [subprocess.Popen([PROGRAM, "-q", "--force", *arguments])
                    for arguments in [("x", "./x"), ("x", "copy"), ("--to=1ms", "x", "cut")] * 6]
            self.assertEqual([process.wait() for process in runs], [0] * len(runs))
        self.assertEqual(files(), ["copy", "cut", "x"])

    def test_result_that_equals_the_output_leaves_it_alone(self):
        shutil.copy(FINISHED, "x.fxt")
        shutil.copy(FINISHED, "copy.fxt")
        for arguments in (["x.fxt"], ["x.fxt", "./x.fxt"], ["x.fxt", "copy.fxt"]):
            before = os.stat(arguments[-1])
            self.assertIn(b"already in", self.expect(0, *arguments).stderr)
            self.assertEqual(os.stat(arguments[-1])[:7], before[:7])
        self.assertEqual(files(), ["copy.fxt", "x.fxt"])

    def test_no_recording_is_replaced_without_force(self):
        buffer = BUFFER.read_bytes()
        recordings = {
            "ffx": RECORDING.read_bytes(),
            "profiler": (TESTDATA / "faults/profiler.fxt").read_bytes(),
            "a part lost": buffer[:24] + buffer[1028:],
            "CR LF": buffer.replace(b"\n", b"\r\n"),
            "no zeros": buffer.replace(b"\0", b""),
            "base64": base64.encodebytes(buffer),
            "hex": buffer.hex(" ", 2).encode(),
            "UTF-16": buffer.decode("latin-1").encode("utf-16"),
            "banner": b"Welcome!\n" * 99 + buffer[:200],
            "shifted": CAPTURE.read_bytes()[1:],
            "base64 after a prompt": b"$ base64 x\n" + base64.encodebytes(buffer),
            "wiped start": bytes(600000) + buffer[1024:],
        }
        for kind, content in recordings.items():
            with self.subTest(kind):
                Path("out").write_bytes(content)
                for source in (CAPTURE, TESTDATA / "faults/name-old.fxt"):
                    self.assertIn(b"without --force", self.expect(1, source, "out").stderr)
                self.assertEqual(Path("out").read_bytes(), content)
                self.expect(0, "--force", CAPTURE, "out")
        self.assertEqual(files(), ["out"])

    def test_any_command_can_be_run_twice_and_then_with_other_input(self):
        self.expect(0, CAPTURE, "own")
        self.expect(0, "--to=999s", "own", "own-cut")
        self.expect(0, "--merge", RECORDING, "own", "own-merge")
        for source in (CAPTURE, BUFFER, RECORDING, "own", "own-cut", "own-merge"):
            for arguments in (["--to=999s", source], ["--merge=own", source], ["--repair", source],
                              ["--merge", source, "own"], [source, "--why", "--save"]):
                if "--why" in arguments and source in (BUFFER, RECORDING):
                    continue
                with self.subTest(arguments):
                    self.expect(0, *arguments, "out")
                    self.expect(0, *arguments, "out")
                    for name in {source, "own"} if "--merge" in str(arguments) else {source}:
                        self.assertFalse(Path("out").read_bytes().startswith(
                            Path(name).read_bytes()))
                    self.expect(0, "--to=1ms", source, "out")

    def test_plain_copy_stays_unmarked(self):
        for _ in range(2):
            self.expect(0, FINISHED, "copy")
            self.assertEqual(Path("copy").read_bytes(), FINISHED.read_bytes())
        self.expect(1, CAPTURE, "copy")

    def test_saved_trace_and_answer_are_not_one_file(self):
        for content, mode in ((b"", "wb"), (b"", "ab"), (b"old", "ab"), (b"old" * 9999, "r+b")):
            Path("o.txt").write_bytes(content)
            with open("o.txt", mode) as file:
                result = run("--why", "--save", "o.txt", CAPTURE, stdout=file)
            self.assertEqual(result.returncode, 1)
            self.assertIn(b"writes to this file too", result.stderr)
            self.assertTrue(Path("o.txt").read_bytes().startswith(content))
            self.assertEqual(files(), ["o.txt"])


if __name__ == "__main__":
    unittest.main()

"""Every command that the program suggests works when it is pasted into a shell."""

import gzip
import os
import re
import shutil
import unittest
from pathlib import Path

from harness import TESTDATA, CommandTest, run, shell, sweep

TRACES = sorted([*TESTDATA.rglob("*.ktrace"), *TESTDATA.rglob("*.fxt")])
COMMAND = re.compile(rb"(?:^ +|with |: )((?:ktrace2fxt -|(?:tail|gzip|base64) -).*?)"
                     rb"(?: \[[a-z-]+\])?$", re.MULTILINE)
ODD_NAMES = [b"a\x1b[2Jb", b"two\nlines", b"it's 100% $HOME!", b"-dash", b"bad\xff\\n", b"why.fxt"]


class SuggestionTest(CommandTest):
    def follow(self, *arguments, shell_name="bash"):
        """Runs what the program suggests, and returns how many commands that was."""
        result = run(*arguments)
        text = result.stdout + result.stderr
        self.assertNotRegex(text.decode(), "[\0-\t\v-\x1f\x7f]")
        commands = COMMAND.findall(text)
        for command in commands:
            followed = shell(command, shell_name)
            self.assertIn(followed.returncode, {0, 3 if b"warning" in result.stderr else 0},
                          (command, followed.stderr))
            if b"matches nothing" not in text:
                self.assertNotIn(b"matches nothing", followed.stderr, command)
            if command.startswith(b"ktrace2fxt --why"):
                self.assertIn(b" took ", followed.stdout, command)
        return len(commands)

    def test_each_file_of_testdata(self):
        for path in sweep(TRACES, 15):
            for mode in ("--why", "--slowest"):
                # What it suggests for a later read needs the first, which is not there.
                self.assertEqual(self.follow(mode, path) > 0, path.name != "second-read.fxt", path)
            self.follow("--diagnose", path)
            self.follow("--stats", path)
            for name in os.listdir():
                os.remove(name)

    def test_comparisons(self):
        pairs = [("good-ab-base1.ktrace", path) for path in TESTDATA.glob("good-ab-*.ktrace")]
        pairs += [("good-late-none.ktrace", path) for path in TESTDATA.glob("good-late-*.ktrace")]
        self.assertGreater(sum(self.follow("--compare", TESTDATA / old, new) for old, new in pairs),
                           0)

    def test_name_that_is_cut_inside_a_character(self):
        self.assertGreater(self.follow("--compare", TESTDATA / "faults/name-old.fxt",
                                       TESTDATA / "faults/name-new.fxt"), 0)

    def test_second_capture_gets_a_name_of_its_own(self):
        Path("two").write_bytes((TESTDATA / "good-tiny.ktrace").read_bytes() * 2)
        Path("second-2.fxt").write_text("precious")
        self.assertEqual(self.follow("two", "second.fxt"), 1)
        self.assertEqual(Path("second-2.fxt").read_text(), "precious")
        self.expect(0, "--check", "second-3.fxt")

    def test_odd_file_names(self):
        capture = (TESTDATA / "good-tiny.ktrace").read_bytes()
        for name in map(os.fsdecode, ODD_NAMES):
            for shell_name in ("sh", "bash"):
                with self.subTest(name=name, shell=shell_name):
                    shutil.copy(TESTDATA / "faults/name-new.fxt", name)
                    for mode in (["--why"], ["--why", "--merge=" + name],
                                 ["--compare", TESTDATA / "faults/name-old.fxt"]):
                        self.assertGreater(self.follow(*mode, "--", name, shell_name=shell_name), 0)
                    recording = (TESTDATA / "faults/oneshot-overflow.fxt").read_bytes()
                    for content in (gzip.compress(capture), capture * 2, b"$\0" + recording):
                        Path(name).write_bytes(content)
                        self.assertEqual(self.follow("--", name, "out", shell_name=shell_name), 1)
                        self.assertEqual(Path(name).read_bytes(), content)


if __name__ == "__main__":
    unittest.main()

"""Whatever runs out, the program gives its answer or a clear error, and never dies by a signal."""

import json
import os
import resource
import shutil
import subprocess
import unittest
from pathlib import Path

from harness import IS_SANITIZED, PROGRAM, TESTDATA, CommandTest, files, generate, run, sweep

KIB = 1024
MODES = [["in", "out"], ["--from=1ms", "--report=report", "in", "out"], ["--dump", "in"],
         ["--check", "--json", "in"], ["--stats", "in"], ["--slowest", "in"],
         ["--diagnose", "--json", "--over=1ns", "in"],
         ["--why", "--save=out", "in"], ["--compare", "in", "in"], ["--merge=in", "in", "out"]]


def take_outputs():
    """Returns what the run wrote, and removes it."""
    outputs = {name: Path(name).read_bytes() for name in files() if name != "in"}
    for name in outputs:
        os.remove(name)
    return outputs


class LimitTest(CommandTest):
    def is_whole(self, result, expected, outputs):
        """Fails unless the run is like the expected one, or has failed cleanly."""
        context = (result.args, result.returncode, result.stderr)
        if result.returncode == 1 and result.stderr != expected.stderr:
            self.assertRegex(result.stderr, rb"^(ktrace2fxt: .*\n)*ktrace2fxt: .*(memory|Memory)",
                             context)
            self.assertEqual(take_outputs(), {}, context)
            return False
        self.assertEqual(result.returncode, expected.returncode, context)
        self.assertTrue((result.stdout, take_outputs()) == (expected.stdout, outputs), context)
        return True

    @unittest.skipIf(IS_SANITIZED, "a sanitizer reserves terabytes")
    def test_each_limit_on_memory(self):
        least = next(size for size in range(KIB * KIB, 64 * KIB * KIB, 64 * KIB)
                     if run("-V", limits={resource.RLIMIT_AS: size}).returncode == 0)
        for source in ("good-late-mutex.ktrace", "today/futex.fxt"):
            shutil.copy(TESTDATA / source, "in")
            for mode in sweep(MODES, 2):
                expected, outputs = run(*mode), take_outputs()
                # Small stacks for the threads make them start, and fail, within a short sweep.
                outcomes = {
                    self.is_whole(run(*mode, limits={resource.RLIMIT_AS: size,
                                                     resource.RLIMIT_STACK: KIB * KIB}),
                                  expected, outputs)
                    for size in range(least + 64 * KIB, 40 * KIB * KIB, 500 * KIB)}
                self.assertEqual(outcomes, {False, True}, mode)

    @unittest.skipIf(IS_SANITIZED, "a sanitizer's frames are larger")
    def test_stack_need_not_grow(self):
        """It could not once memory is used up. Linux gives a program 128 KiB to start with."""
        for content in (TESTDATA / "good-late-mutex.ktrace").read_bytes() * 2, b"\x1f\x8b gzip":
            Path("in").write_bytes(content)
            for mode in MODES:
                expected, outputs = run(*mode), take_outputs()
                result = run(*mode, limits={resource.RLIMIT_STACK: 112 * KIB}, env={})
                self.assertTrue(self.is_whole(result, expected, outputs))

    def test_each_allocation_of_the_command_may_fail(self):
        shutil.copy(TESTDATA / "faults/name-old.fxt", "in")
        for mode in sweep(MODES + [["--to=1ms", "in"]], 3):
            expected, outputs = run(*mode), take_outputs()
            for nth in range(1, 10000):
                result = run(*mode, program=PROGRAM.with_name("ktrace2fxt-failing"),
                             env={**os.environ, "FAIL_ALLOCATION": str(nth), "TMPDIR": "."})
                has_failed = result.stderr.startswith(b"failed\n")
                result.stderr = result.stderr.removeprefix(b"failed\n")
                self.is_whole(result, expected, outputs)
                if not has_failed:
                    break
            self.assertGreater(nth, 10)

    @unittest.skipIf(IS_SANITIZED, "a sanitizer reserves terabytes")
    def test_long_chain_of_waits_takes_little_memory(self):
        limits = {resource.RLIMIT_AS: 64 * KIB * KIB}
        chain = TESTDATA / "faults/chain-240.fxt"
        listed = self.expect(0, "--slowest", "--top=0", "--json", chain, limits=limits)
        self.assertGreaterEqual(len(json.loads(listed.stdout)["slowest"]), 239)
        self.expect(0, "--why", chain, limits=limits)


class ScratchTest(CommandTest):
    def setUp(self):
        super().setUp()
        generate("in", "--records", "400000", "--today")
        os.mkdir("space")
        self.environment = {**os.environ, "TMPDIR": os.path.abspath("space")}

    def test_lies_in_tmpdir_and_has_no_name(self):
        with subprocess.Popen([PROGRAM, "--stats", "-"], stdin=subprocess.PIPE,
                              env=self.environment) as process:
            process.stdin.write(Path("in").read_bytes())
            process.stdin.flush()
            opened = [os.readlink(path) for path in Path(f"/proc/{process.pid}/fd").iterdir()]
            process.kill()
        self.assertRegex("\n".join(opened), r"/space/ktrace2fxt-[0-9a-f]{16}.tmp \(deleted\)")
        self.assertEqual(os.listdir("space"), [])

    def test_error_names_the_folder_and_the_remedy(self):
        limits = {resource.RLIMIT_FSIZE: KIB}
        said = self.expect(1, "--stats", "in", limits=limits, env=self.environment).stderr
        self.assertRegex(said, rb"scratch space in /.*/space: File too large; set TMPDIR")
        del self.environment["TMPDIR"]
        said = self.expect(1, "--stats", "in", limits=limits, env=self.environment).stderr
        self.assertRegex(said, rb"/tmp.*; set TMPDIR")

    def test_missing_folder_leaves_memory(self):
        expected = self.expect(0, "--stats", "in", env=self.environment).stdout
        os.rmdir("space")
        self.assertEqual(self.expect(0, "--stats", "in", env=self.environment).stdout, expected)


if __name__ == "__main__":
    unittest.main()

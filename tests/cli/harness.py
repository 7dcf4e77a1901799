"""What the command's tests in Python share. Each test runs in an empty folder of its own."""

import os
import random
import resource
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TESTDATA = ROOT / "testdata"
PROGRAM = Path(os.environ.get("KTRACE2FXT", ROOT / "build/ktrace2fxt")).resolve()
IS_SANITIZED = b"__asan_init" in PROGRAM.read_bytes()


def sweep(cases, quick_count):
    """All the cases if KTRACE2FXT_SWEEP is "all", as in CI. Otherwise a fixed sample of them."""
    cases = list(cases)
    if os.environ.get("KTRACE2FXT_SWEEP") == "all" or "KTRACE2FXT_CAPTURES" in os.environ:
        return cases
    return random.Random(len(cases)).sample(cases, quick_count)


def run(*arguments, limits=None, program=PROGRAM, **options):
    def set_limits():
        for kind, value in limits.items():
            resource.setrlimit(kind, (value, value))

    options.setdefault("stdout", subprocess.PIPE)
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    return subprocess.run([program, *arguments], stderr=subprocess.PIPE, timeout=300, check=False,
                          preexec_fn=set_limits if limits else None, **options)


def shell(command, name="bash"):
    """Runs a command line in which ktrace2fxt is the program under test."""
    environment = {**os.environ, "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
    return subprocess.run([name, "-c", command], stdin=subprocess.DEVNULL, capture_output=True,
                          env=environment, timeout=300, check=False)


def generate(path, *options):
    with open(path, "wb") as file:
        run(*options, program=PROGRAM.parent / "generate-ktrace", stdout=file).check_returncode()


def files():
    return sorted(os.listdir())


class CommandTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.mkdtemp()
        self.addCleanup(shutil.rmtree, folder)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder)

    def expect(self, code, *arguments, **options):
        result = run(*arguments, **options)
        self.assertEqual(result.returncode, code, (arguments, result.stderr))
        return result

"""Runs the console examples of the manual's pages, and compares their output.

In a block, a command starts with "$ " and goes on over indented lines, or to the END of a
here-document. All other lines are what it prints.
"""

import os
import re
import shutil
import subprocess
import unittest

from harness import BINARY, ROOT, scratch_path

BLOCK = re.compile(r"^```console\n(.*?)^```$", re.MULTILINE | re.DOTALL)
EXAMPLE = re.compile(
    r"""^\$\ ( .*<<'END'\n (?:.*\n)*? END\n     # with a here-document
             | .*["|]\n (?:\ {4}.*\n)+          # with an open quote or pipe
             | .*\n )
        ( (?: (?!\$\ ) .*\n )* )""",
    re.MULTILINE | re.VERBOSE,
)


def examples(page):
    text = (ROOT / "docs" / page).read_text()
    return [example for block in BLOCK.findall(text) for example in EXAMPLE.findall(block)]


def make_folder():
    """Looks like the top of the repository, which the examples then leave untouched."""
    folder = scratch_path("")
    (folder / "bin").mkdir(parents=True)
    (folder / "bin" / "ktrace2fxt").symlink_to(BINARY)
    for name in "testdata", "tools":
        (folder / name).symlink_to(ROOT / name)
    return folder


def output_of(command, folder):
    path = f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(
        ["bash", "-c", command],
        cwd=folder,
        env={**os.environ, "PATH": path, "LC_ALL": "C"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        check=False,
    ).stdout


class Examples(unittest.TestCase):
    maxDiff = None

    def run_page(self, page):
        commands = examples(page)
        self.assertEqual(len(commands), (ROOT / "docs" / page).read_text().count("\n$ "))
        folder = make_folder()
        for command, expected in commands:
            with self.subTest(command):
                self.assertEqual(output_of(command, folder), expected)

    @unittest.skipUnless(shutil.which("jq") or os.environ.get("CI") == "true", "needs jq")
    def test_recipes(self):
        self.run_page("recipes.md")

    def test_inspecting(self):
        self.run_page("inspecting.md")

    def test_comparing(self):
        self.run_page("comparing.md")

    def test_recipes_show_the_answers_worked_out_from_the_raw_records(self):
        shown = "".join(output for _, output in examples("recipes.md"))
        for answer in [
            "ping\t188.639\npong\t171.796\ninitial-thread\t43.798\n",
            "ping\t11.533\n",
            "futex_wait\tinitial-thread\t407.472\n",
            "0x123456789010\t",
            "ping\tpong\t64\t100\t4.276\n",
            "cpu-0\t49.773\ncpu-1\t7.508\ncpu-2\t24.237\ncpu-3\t7.198\n",
            "0x4bb3ad893428\tworker\t6\t6\t362.659\n",
            "tracing paused\n",
            "[3]\n",
        ]:
            self.assertIn(answer, shown)

"""What the Perfetto tests share: run the converter, and ask Perfetto about the result.

usage: harness.py TEST...     runs unittest modules, classes or methods, such as test_health

KTRACE2FXT names the program (default: build/ktrace2fxt). KTRACE2FXT_CAPTURES may name a folder of
further captures, which the tests that sweep every capture take in too.
"""

import atexit
import functools
import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Union

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / "tools"
TESTDATA = ROOT / "testdata"
BINARY = Path(os.environ.get("KTRACE2FXT", ROOT / "build" / "ktrace2fxt")).resolve()
HEALTH = (TOOLS / "health.sql").read_text()
SKIPPED = 77

Cell = Union[int, float, str, None]
Row = tuple[Cell, ...]

_scratch = Path(tempfile.mkdtemp(prefix="ktrace2fxt-test-"))
atexit.register(shutil.rmtree, _scratch)
_serial = itertools.count()


def scratch_path(suffix: str) -> Path:
    """A name for a new file, which is removed when the tests end."""
    return _scratch / f"{next(_serial)}{suffix}"


def capture_path(capture: Union[str, Path]) -> Path:
    """A string names a file of testdata/ without its suffix, such as "good-tiny"."""
    return TESTDATA / f"{capture}.ktrace" if isinstance(capture, str) else capture


def captures() -> list[Path]:
    """Every capture in testdata/, good and bad, and those under KTRACE2FXT_CAPTURES."""
    further = os.environ.get("KTRACE2FXT_CAPTURES")
    folders = [TESTDATA, Path(further)] if further else [TESTDATA]
    return [path for folder in folders for path in sorted(folder.rglob("*.ktrace"))]


def run(*arguments: Union[str, Path], exit_codes: tuple[int, ...] = (0,)) -> str:
    """Runs the program and returns its standard output."""
    result = subprocess.run([BINARY, *arguments], capture_output=True, text=True, check=False)
    if result.returncode not in exit_codes:
        raise AssertionError(f"{result.args} exited with {result.returncode}:\n{result.stderr}")
    return result.stdout


def convert(
    capture: Union[str, Path], *options: Union[str, Path], exit_codes: tuple[int, ...] = (0,)
) -> Path:
    """Converts a capture and returns the path of the trace."""
    trace = scratch_path(".fxt")
    run(*options, capture_path(capture), trace, exit_codes=exit_codes)
    return trace


def _parse_cell(text: str) -> Cell:
    if text == "NULL":
        return None
    if re.fullmatch(r"-?\d+", text):
        return int(text)
    if re.fullmatch(r"-?\d+(\.\d+)?(e[-+]\d+)?", text):
        return float(text)
    return re.sub(r"\\(.)", lambda match: {"t": "\t", "n": "\n"}.get(match[1], match[1]), text)


@functools.cache
def _perfetto() -> "subprocess.Popen[bytes]":
    """Starting Perfetto takes as long as loading ten small traces, so one serves them all."""
    process = subprocess.Popen(
        [TOOLS / "perfetto-sql", "--batch"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    atexit.register(process.communicate)
    return process


def queries(trace: Path, *statements: str) -> list[list[Row]]:
    """The rows of each statement, for the price of loading the trace once.

    Text that looks like a number comes back as one.
    """
    process = _perfetto()
    assert process.stdin and process.stdout
    process.stdin.write(json.dumps([str(trace), *statements]).encode() + b"\n")
    process.stdin.flush()
    reply = process.stdout.readline()
    if not reply:
        _perfetto.cache_clear()
        raise AssertionError(f"perfetto-sql exited with {process.wait()} on {trace}")
    return [
        [tuple(map(_parse_cell, line.split("\t"))) for line in rows.split("\n")[:-1]]
        for rows in json.loads(reply)
    ]


def query(trace: Path, sql: str) -> list[Row]:
    return queries(trace, sql)[0]


def health(trace: Path) -> list[Row]:
    """One row (problem, count, first time) for each problem. A clean trace has none."""
    return query(trace, HEALTH)


def _why_perfetto_is_missing() -> str:
    if shutil.which("node") is None:
        return "Node.js is not installed"
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = Path(os.environ.get("PERFETTO_UI") or cache / "ktrace2fxt" / "perfetto")
    return "" if (folder / "trace_processor.wasm").exists() else "run tools/install-perfetto"


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    reason = _why_perfetto_is_missing()
    if reason:
        required = os.environ.get("CI") == "true"
        print("FAILED:" if required else "SKIPPED:", "this test needs Perfetto:", reason)
        sys.exit(1 if required else SKIPPED)
    unittest.main(module=None, verbosity=2)


if __name__ == "__main__":
    main()

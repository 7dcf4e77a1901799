"""--check passes what the converter writes, and finds every fault that Perfetto finds."""

import importlib.machinery
import importlib.util
import json
import unittest

from harness import TOOLS, captures, convert, run, scratch_path

# For each faulty trace of tools/health-selftest, exactly the faults that --check must report.
# A question mark stands behind those that are only warnings.
PROBLEMS = {
    "clean": "",
    "no-magic": "no-magic",
    "no-events": "no-events?",
    "end-before-start": "slice-ends-before-start",
    "begin-escapes-span": "end-without-begin? slice-overlap",
    "lost-end": "slice-never-ends?",
    "no-name": "slice-unnamed?",
    "overlap": "slice-overlap",
    "shorter-first": "slice-overlap",
    "deep": "slice-too-deep?",
    "off-cpu": "slice-off-cpu",
    "unknown-thread": "thread-unnamed?",
    "unknown-process": "process-unnamed?",
    "tid-0": "thread-id-zero?",
    "two-pids": "thread-split? thread-unnamed?",
    "lost-switch-out": "switch-chain-broken",
    "lost-switch-in": "switch-chain-broken switch-out-while-not-running",
    "two-on-one-cpu": "switch-chain-broken",
    "one-on-two-cpus": "switch-in-while-running",
    "switches-unsorted": "switch-unsorted?",
    "bad-state": "bad-thread-state",
    "early-wakeup": "wakeup-while-running",
    "flow-no-anchor": "flow-no-slice",
    "flow-no-begin": "flow-without-begin",
    "flow-id-reused": "flow-id-in-use flow-never-ends?",
    "flow-stale-anchor": "flow-stale-slice flow-to-itself",
}


def selftest_cases():
    loader = importlib.machinery.SourceFileLoader("selftest", str(TOOLS / "health-selftest"))
    module = importlib.util.module_from_spec(importlib.util.spec_from_loader(loader.name, loader))
    loader.exec_module(module)
    return module.CASES


def faults(trace, exit_codes):
    found = json.loads(run("--check", "--json", trace, exit_codes=exit_codes))
    warnings = [row["code"] + "?" for row in found["warnings"]]
    return [row["code"] for row in found["problems"]] + warnings


class Check(unittest.TestCase):
    def test_finds_each_fault_of_the_health_selftest(self):
        cases = selftest_cases()
        del cases["clean-gzip"]
        self.assertEqual(set(cases), set(PROBLEMS))
        for name, (data, _) in cases.items():
            with self.subTest(name):
                trace = scratch_path(".fxt")
                trace.write_bytes(data)
                expected = PROBLEMS[name].split()
                fails = any(not code.endswith("?") for code in expected)
                self.assertCountEqual(faults(trace, (3 if fails else 0,)), expected)

    def test_passes_every_conversion(self):
        for capture in captures():
            for options in [], ["--no-wakeups"], ["--from", "20ms", "--to", "150ms"]:
                with self.subTest(capture=capture.name, options=options):
                    trace = convert(capture, *options, exit_codes=(0, 3))
                    found = set(faults(trace, (0, 3)))
                    self.assertEqual(found - {"buffer-full?", "no-events?"}, set())

"""--budget, --exclude and --fuchsiaperf. testdata/README.md has the workloads' own figures."""

import json
import re
import unittest

from harness import TESTDATA, CommandTest

HOGS = TESTDATA / "good-late-hogs.ktrace"
NONE = TESTDATA / "good-late-none.ktrace"
HANG = TESTDATA / "faults/hang-new.fxt"
CALLS = ["--slowest", "--thread", "frame", "--name", "channel_call*"]


class BudgetTest(CommandTest):
    def verdict(self, code, *arguments):
        answer = json.loads(self.expect(code, "--json", *arguments).stdout)
        self.assertEqual(answer["within_budget"], code == 0)
        return answer

    def test_late_request(self):
        self.assertEqual(self.verdict(0, *CALLS, "--budget=16ms", NONE)["over_budget"], 0)
        self.assertEqual(self.verdict(4, *CALLS, "--budget=16ms", HOGS)["over_budget"], 1)
        self.verdict(0, *CALLS, "--budget=81ms", HOGS)
        self.assertRegex(self.expect(4, *CALLS, "--budget=16ms", HOGS).stdout,
                         rb"^Over budget: 1 operation took longer than 16.0 ms")

    def test_top_and_over_hide_nothing(self):
        answer = self.verdict(4, *CALLS, "--budget=1us", "--top=1", HOGS)
        self.assertEqual((answer["over_budget"], len(answer["slowest"])), (30, 1))
        self.verdict(4, *CALLS, "--budget=16ms", "--over=1s", HOGS)
        self.verdict(0, *CALLS, "--budget=16ms", "--over=10ms", NONE)

    def test_what_matches_nothing_fails(self):
        for typo in ("--name=chanel*", "--thread=frmae", "--process=nobody", "--from=9s",
                     "--exclude=ui", "--thread=index-scan"):
            self.assertIn("cannot be checked", self.verdict(1, *CALLS, typo, "--budget=1s",
                                                            NONE)["error"])
        self.expect(1, "--slowest", "--name=chanel*", "--budget=1s", "-q", NONE)

    def test_open_call(self):
        for choice in ([], ["--thread=main"], ["--name=channel_call*"]):
            answer = self.verdict(4, "--slowest", *choice, "--budget=16ms", HANG)
            self.assertTrue(answer["slowest"][0]["unfinished"])
            self.verdict(0, "--slowest", *choice, "--budget=1s", HANG)

    def test_pass_tells_of_a_loss(self):
        arguments = ["--slowest", "--budget=10s", TESTDATA / "good-full-1mb.ktrace"]
        self.assertEqual(self.verdict(0, *arguments)["losses"], ["buffer full"])
        self.assertIn(b"lost data (buffer full)", self.expect(0, "-q", *arguments).stdout)

    def test_wrong_usage(self):
        for arguments in (["--why", "--budget=1ms"], ["--slowest", "--budget=@1s"],
                          ["--slowest", "--budget=16"]):
            self.expect(2, *arguments, NONE)


class ExcludeTest(CommandTest):
    def threads(self, *arguments):
        rows = json.loads(self.expect(0, "--stats", "--json", *arguments).stdout)["threads"]
        return {(row["process"], row["name"], row["cpu_ns"]) for row in rows if row["cpu_ns"]}

    def test_stats_and_cuts_lose_just_those_threads(self):
        self.expect(0, HOGS, "whole.fxt")
        everyone = self.threads(HOGS)
        for name, is_out in (("encoder-*", lambda row: row[1].startswith("encoder-")),
                             ("ui", lambda row: row[0] == "ui"),
                             ("1286", lambda row: row[1] == "frame")):
            rest = {row for row in everyone if not is_out(row)}
            self.assertLess(rest, everyone)
            for source in (HOGS, "whole.fxt"):
                self.assertEqual(self.threads("--exclude", name, source), rest)
                self.expect(0, "--exclude", name, source, "cut.fxt")
                self.assertEqual({row[:2] for row in self.threads("cut.fxt")},
                                 {row[:2] for row in rest})

    def test_it_outranks_a_choice(self):
        self.assertEqual({row[1] for row in self.threads("--thread=encoder-*", HOGS,
                                                         "--exclude=*-1", "--exclude=*-2")},
                         {"encoder-0", "encoder-3"})

    def test_operations_go_but_their_causes_stay(self):
        answer = self.expect(0, "--why", "--thread=frame", "--exclude=encoder-*", HOGS).stdout
        self.assertIn(b"behind encoder-", answer)
        answer = json.loads(self.expect(0, "--slowest", "--json", "--exclude=ui", HOGS).stdout)
        self.assertNotIn("ui", [row["process"] for row in answer["slowest"]])

    def test_dump(self):
        def calls(*options):
            lines = self.expect(0, "--dump", "--groups=syscall", *options, HOGS).stdout
            return len(lines.splitlines())
        self.assertGreater(calls("--thread=frame"), 60)
        self.assertEqual(calls("--exclude=frame") + calls("--thread=frame"), calls())

    def test_typing_mistake_warns(self):
        self.assertIn(b"'frmae' matches nothing",
                      self.expect(0, "--stats", "--exclude=frmae", HOGS).stderr)


class FuchsiaperfTest(CommandTest):
    def results(self, path):
        rows = json.loads(self.expect(0, "--stats", "--fuchsiaperf=fuchsia.a.b-2", path).stdout)
        for row in rows:
            self.assertEqual(list(row), ["label", "test_suite", "unit", "values"])
            self.assertEqual(row["test_suite"], "fuchsia.a.b-2")
            self.assertRegex(row["label"], r"\A[A-Za-z0-9 _/.:=+<>\\-]+\Z")
            self.assertRegex(row["unit"], r"\A(nanoseconds|percent|count)(_smallerIsBetter)?\Z")
        values = {row["label"]: row["values"][0] for row in rows}
        self.assertEqual(len(values), len(rows))
        return values

    def test_figures_are_the_workloads_own(self):
        values = self.results(TESTDATA / "good-ab-faults.ktrace")
        self.assertEqual(values["thread/player/render/page_faults"], 887)
        values = self.results(TESTDATA / "good-ab-cpu.ktrace")
        self.assertAlmostEqual(values["thread/player/decode/cpu"] / 206e6, 1, delta=0.02)
        self.assertAlmostEqual(values["cpu/load"],
                               100 * values["cpu/busy"] / 4 / values["trace/duration"], delta=0.1)

    def test_labels_are_the_same_on_another_boot(self):
        first, second = (self.results(TESTDATA / f"good-ab-base{n}.ktrace") for n in (1, 2))
        # Whether two threads meet at a kernel mutex is chance.
        self.assertEqual({label.rpartition("/")[0] for label in set(first) ^ set(second)},
                         {"lock/kernel mutex"})
        for label in self.results(TESTDATA / "good-restarted.ktrace"):
            self.assertIsNone(re.search(r"0x[0-9a-f]{6}|\d{4}", label), label)

    def test_odd_names_and_what_is_not_recorded(self):
        self.assertTrue([label for label in self.results(TESTDATA / "faults/name-new.fxt")
                         if "=" in label])
        self.assertNotIn("cpu/load", self.results(TESTDATA / "good-irq-only.ktrace"))

    def test_wrong_usage(self):
        for suite in ("fuchsia", "fuchsia.", "fuchsia..a", "fuchsia.a.", "fuchsia.A", "other.a"):
            self.expect(2, "--stats", "--fuchsiaperf", suite, NONE)
        self.expect(2, "--fuchsiaperf=fuchsia.a", NONE, "out.fxt")


if __name__ == "__main__":
    unittest.main()

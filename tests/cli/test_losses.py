"""Today's buffers and ffx files, whose true figures are in testdata/README.md."""

import json
import os
import unittest
from pathlib import Path

from harness import TESTDATA, CommandTest, run

FAULTS = TESTDATA / "faults"
SECOND = FAULTS / "rings-second-session.fxt"
PAUSED = FAULTS / "single-paused.fxt"


class LossTest(CommandTest):
    def stats(self, *arguments):
        stats = json.loads(self.expect(0, "--stats", "--json", *arguments).stdout)
        self.expect(0, *arguments, "out.fxt")
        self.expect(0, "--check", "out.fxt")
        return stats

    def assert_cpu_time(self, stats, tid, true_ns):
        cpu_ns = next(row["cpu_ns"] for row in stats["threads"] if row["tid"] == tid)
        self.assertTrue(0.98 * true_ns <= cpu_ns <= true_ns, cpu_ns)

    def test_second_trace_of_a_boot_has_its_own_length(self):
        stats = self.stats(SECOND)
        # Tracing was on for this long, and the first and last records lie just inside.
        self.assertTrue(188_000_000 < stats["duration_ns"] <= 188_610_658)
        self.assertTrue(stats["complete"])
        self.assert_cpu_time(stats, 1216, 60_572_972)

    def test_start_with_no_rewind_is_whole(self):
        for name, length_ns, tid, cpu_ns in (("full", 352_059_048, 1446, 97_336_639),
                                             ("stream", 458_610_658, 1216, 102_314_138)):
            with self.subTest(name):
                stats = self.stats(FAULTS / f"rings-start-after-{name}.fxt")
                self.assertTrue(0.99 * length_ns < stats["duration_ns"] <= length_ns)
                self.assertEqual((stats["complete"], stats["losses"]), (True, []))
                self.assert_cpu_time(stats, tid, cpu_ns)

    def test_single_buffer_has_messages_but_no_wakers(self):
        self.assertGreater(self.stats(PAUSED)["channel_writes"], 0)
        self.assertIn(b"logs no wakers", self.expect(0, "--why", "--thread=1716", "--at=@7.5870s",
                                                     PAUSED).stdout)

    def test_time_in_a_gap_is_not_recorded(self):
        answer = self.expect(0, "--why", "--json", FAULTS / "drop-while-idle.fxt").stdout
        self.assertEqual(json.loads(answer)["operation"]["cause"]["state"], "unknown")

    def test_user_code_wakes_nobody(self):
        answer = self.expect(0, "--why", "--json", FAULTS / "restricted-waker.fxt").stdout
        self.assertEqual(json.loads(answer)["operation"]["cause"]["thread"], "main")

    def test_call_that_is_finished_later_has_one_write(self):
        stats = self.stats(FAULTS / "call-etc-finish.fxt")
        self.assertEqual((stats["channel_writes"], stats["channel_reads"]), (2, 2))

    def test_profiler_adds_no_twin_of_a_thread(self):
        stats = self.stats("--merge", FAULTS / "profiler.fxt", FAULTS / "program-overflow.fxt")
        self.assertEqual([(row["tid"], row["pid"]) for row in stats["threads"]],
                         [(2001, 2000), (3001, 3000)])
        dump = self.expect(0, "--dump", "--json", "out.fxt").stdout.splitlines()
        names = [record for record in map(json.loads, dump) if record["type"] == "kernel_object"]
        self.assertEqual({name["args"]["process"] for name in names if name["name"] == "main"},
                         {2000})

    def test_wild_time_makes_the_output_incomplete_too(self):
        self.expect(3, FAULTS / "wild.fxt", "out.fxt")
        for source in (FAULTS / "wild.fxt", "out.fxt"):
            self.assertFalse(json.loads(run("--stats", "--json", source).stdout)["complete"])

    def test_no_run_crosses_a_pause_of_the_single_buffer(self):
        stats = self.stats(PAUSED)
        self.assertEqual(stats["losses"], ["tracing paused"])
        self.assert_cpu_time(stats, 1737, 74_391_930)

    def test_load_is_that_of_the_time_that_is_known(self):
        for name in ("oneshot-overflow", "circular", "drop-in-a-run"):
            with self.subTest(name):
                stats = self.stats(FAULTS / f"{name}.fxt")
                self.assertFalse(stats["complete"])
                for cpu in stats["cpus"]:
                    self.assertAlmostEqual(cpu["busy_ns"] / cpu["known_ns"], 0.9, delta=0.02)

    def test_switch_that_the_provider_lost_is_no_damage(self):
        self.assertEqual(self.stats(FAULTS / "drop-of-one-ring.fxt")["losses"], ["buffer full"])

    def test_program_that_overflows_is_named(self):
        self.assertIn(b"app.cm", self.expect(0, FAULTS / "program-overflow.fxt", "-").stderr)

    def test_mark_of_the_kernel_does_not_place_the_loss_of_a_program(self):
        kernel_only = FAULTS / "oneshot-overflow.fxt"
        provider_2_is_full = (0x30010 | 2 << 20).to_bytes(8, "little")
        Path("both").write_bytes(kernel_only.read_bytes() + provider_2_is_full)
        for source, is_complete in ((kernel_only, True), ("both", False)):
            self.assertEqual(self.stats("--to=100ms", source)["complete"], is_complete)
            os.replace("out.fxt", "cut")
            self.assertEqual(self.stats("cut")["complete"], is_complete)

    def test_waker_may_be_an_interrupt_where_none_are_logged(self):
        for mode in ("--why", "--slowest", "--diagnose"):
            answer = self.expect(0, mode, FAULTS / "default-categories.fxt").stdout
            self.assertIn(b"kernel:irq", answer)

    def test_check_fails_an_argument_that_perfetto_would_drop(self):
        for name in ("waker-not-koid.fxt", "weight-not-int32.fxt"):
            self.assertIn(b"argument-type", self.expect(3, "--check", FAULTS / name).stdout)

    def test_consecutive_captures_merge_in_either_order(self):
        one, two = FAULTS / "consecutive-1.fxt", FAULTS / "consecutive-2.fxt"
        for first, second in ((one, two), (two, one)):
            stats = self.stats("--merge", second, first)
            self.assertEqual(stats["losses"], ["tracing paused"])
            self.assertEqual(sum(cpu["busy_ns"] for cpu in stats["cpus"]), 100_000_000)

    def test_capture_that_lacks_a_process_merges_with_one_that_has_it(self):
        one, two = TESTDATA / "good-known-workload.ktrace", TESTDATA / "good-sched-only.ktrace"
        runs = sum(cpu["switches"] for path in (one, two) for cpu in self.stats(path)["cpus"])
        for first, second in ((one, two), (two, one)):
            stats = self.stats("--merge", second, first)
            self.assertEqual(sum(cpu["switches"] for cpu in stats["cpus"]), runs)
            self.assertEqual([row["pid"] for row in stats["threads"] if row["tid"] == 1050], [1047])

    def test_time_whose_switches_are_left_out_is_not_idle(self):
        whole = FAULTS / "program-overflow.fxt"
        for edge in ("--to=300ms", "--from=700ms"):
            self.expect(0, edge, whole, "part")
            stats = json.loads(self.expect(0, "--stats", "--json", "--merge", whole, "part").stdout)
            self.assertIn("not recorded", stats["losses"])
            for cpu in stats["cpus"]:
                self.assertAlmostEqual(cpu["busy_ns"] / cpu["known_ns"], 0.9, delta=0.02)

    def test_two_saves_are_not_blended(self):
        self.assertIn(b"[joined-captures]", self.expect(3, FAULTS / "two-saves.fxt", "-").stderr)

    def test_banner_changes_nothing(self):
        Path("in").write_bytes(b"Welcome to the machine!\n" * 13 + SECOND.read_bytes())
        self.assertEqual(self.stats("in")["threads"], self.stats(SECOND)["threads"])

    def test_banner_before_a_finished_file_changes_nothing(self):
        self.expect(0, SECOND, "ours.fxt")
        for path in (FAULTS / "oneshot-overflow.fxt", Path("ours.fxt")):
            Path("in").write_bytes(b"$ cat /tmp/trace.fxt\r\n" + path.read_bytes())
            result = self.expect(0, "in", "-")
            self.assertIn(b"starts at byte 22;", result.stderr)
            self.assertEqual(result.stdout, self.expect(0, path, "-").stdout)
            self.assertEqual(self.stats("in")["threads"], self.stats(path)["threads"])
            self.assertEqual(self.expect(0, "--dump", "in").stdout.split()[0], b"22")

    def test_line_ends_of_a_terminal_are_named(self):
        Path("in").write_bytes(SECOND.read_bytes().replace(b"\n", b"\r\n"))
        result = run("in", "out.fxt")
        self.assertNotEqual(result.returncode, 0)
        self.assertIn(b"CR LF", result.stderr)

    def test_nearly_every_lost_page_is_noticed(self):
        noticed = []
        for path in (SECOND, PAUSED):
            whole = path.read_bytes()
            for start in range(4096, len(whole) - 4096, 4096):
                result = run("-", "/dev/null", input=whole[:start] + whole[start + 4096:])
                noticed.append(result.returncode == 3)
        self.assertEqual(len(noticed), 56)
        self.assertLessEqual(noticed.count(False), 3)


if __name__ == "__main__":
    unittest.main()

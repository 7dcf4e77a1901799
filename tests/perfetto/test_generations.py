"""The captures of other kernels are recognised with no option, and show their known facts."""

import json
import struct
import unittest

from harness import HEALTH, convert, health, queries, query, scratch_path

SLICES = """(SELECT s.*, t.name AS thread FROM slice s
    JOIN thread_track k ON k.id = s.track_id JOIN thread t USING (utid))"""
DEATHS = "SELECT count(*) FROM sched WHERE end_state = 'X'"
SUSPENSIONS = "SELECT count(*) FROM sched WHERE end_state = 'T'"
PINGS = f"""SELECT count(*) FROM flow WHERE
    slice_out IN (SELECT id FROM {SLICES} WHERE thread = 'ping' AND name = 'write') AND
    slice_in IN (SELECT id FROM {SLICES} WHERE thread = 'pong' AND name = 'read')"""
TOUCHES = f"""SELECT count(*) FROM {SLICES} WHERE thread = 'toucher' AND name = 'page_fault'
    AND extract_arg(arg_set_id, 'vaddr') >> 20 = 0x1234567"""


class Generations(unittest.TestCase):
    def assert_facts(self, capture, generation, facts):
        path = scratch_path(".json")
        trace = convert(capture, "--strict", "--report", path)
        report = json.loads(path.read_text())
        self.assertEqual(report["input"]["generation"], generation)
        self.assertLessEqual(report["records"]["dropped"], report["records"]["read"] * 0.005)
        problems, *answers = queries(trace, HEALTH, *facts)
        self.assertEqual(problems, [])
        self.assertEqual({sql: rows[0][0] for sql, rows in zip(facts, answers)}, facts)

    def test_the_old_switch_word(self):
        self.assert_facts("good-2018-05-known-workload", "2018-03", {
            DEATHS: 8, SUSPENSIONS: 0, PINGS: 100, TOUCHES: 12,
            "SELECT count(*) FROM sched JOIN thread USING (utid) WHERE name GLOB 'idle*'": 0,
        })

    def test_the_old_states(self):
        self.assert_facts("good-2019-01-boot", "2018-09", {DEATHS: 25, SUSPENSIONS: 0})

    def test_arm64(self):
        self.assert_facts("good-arm64-known-workload", "2019", {
            PINGS: 100, TOUCHES: 12,
            "SELECT count(*) FROM slice WHERE name = 'page_fault'": 65,
            f"""SELECT group_concat(name) FROM (SELECT DISTINCT name FROM {SLICES}
                WHERE name GLOB 'irq*' AND thread GLOB 'cpu-*' ORDER BY 1)""": "irq 0x1e,irq 0xd",
        })

    def test_deadlines_and_kernel_koids(self):
        self.assert_facts("good-2021-boot", "2021", {
            DEATHS: 21, PINGS: 200,
            "SELECT max(priority) FROM sched": 31,
            "SELECT count(*) FROM thread WHERE name IN ('audio', 'slow-deadline')": 2,
        })

    def test_counters_and_flow_steps(self):
        def samples(name):
            return f"""SELECT count(*) FROM counter JOIN counter_track t ON t.id = track_id
                WHERE name GLOB '{name}:*'"""

        self.assert_facts("good-2021-sched-detail", "2021", {
            PINGS: 20, samples("Est Load"): 1273, samples("Run-Q Len"): 468,
            samples("Est Util"): 82,
            """SELECT count(*) >= 961 + 77 FROM flow
               WHERE slice_in IN (SELECT id FROM slice WHERE name = 'sched_latency')""": 1,
        })

    def test_a_kernel_buffer_with_padding_a_cut_and_a_rate_per_millisecond(self):
        def words(*values):
            return struct.pack(f"<{len(values)}Q", *values)

        cpu = 0x71000000
        name = (words(7 | 6 << 4 | 2 << 16 | 0x8005 << 24 | 1 << 40, cpu) + b"cpu-0\0\0\0"
                + words(8 | 3 << 4 | 0x8007 << 16) + b"process\0" + words(0))
        event = (words(4 | 6 << 4 | 4 << 16 | 0x8003 << 48, 2000, 0, cpu) + b"irq\0\0\0\0\0"
                 + words(6000))
        buffer = scratch_path(".ktrace")
        buffer.write_bytes(words(0x0016547846040010, 0x21, 2_000_000) + name
                           + words(3 << 4, 0, 2**64 - 1) + event + event[:20])
        trace = convert(buffer, exit_codes=(3,))
        self.assertEqual(health(trace), [])
        self.assertEqual(query(trace, f"SELECT thread, name, ts, dur FROM {SLICES}"),
                         [("cpu-0", "irq", 1000, 2000), ("ktrace2fxt", "not recorded", 2999, 0),
                          ("ktrace2fxt", "damaged input", 3000, 0)])

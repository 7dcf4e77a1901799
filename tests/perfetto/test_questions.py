"""What a kernel engineer asks of a trace. The answers were worked out from the raw records, or
printed by the workload itself; testdata/README.md describes it."""

import unittest

from harness import convert, queries
from sweep import THREAD_SLICES

KNOWN_TICKS_PER_MS = 2421543

KNOWN_WORKLOAD = {
    "threads": """SELECT thread.name, tid FROM thread JOIN process USING (upid)
        WHERE pid = 1697 AND process.name = 'known-a' AND thread.name IS NOT NULL""",
    "faults": """SELECT thread, extract_arg(arg_set_id, 'vaddr'), extract_arg(arg_set_id, 'flags'),
        dur > 0 FROM thread_slices WHERE name = 'page_fault' ORDER BY ts""",
    "probes": """SELECT thread, extract_arg(arg_set_id, 'arg0'), extract_arg(arg_set_id, 'arg1')
        FROM thread_slices WHERE name = 'known-probe' ORDER BY ts""",
    "sleep": """SELECT thread_state.ts / 1e6, thread_state.dur / 1e6, call.dur / 1e6
        FROM thread_state JOIN thread USING (utid) JOIN thread_slices AS call USING (tid)
        WHERE tid = 1775 AND state = 'S' AND call.name = 'nanosleep'
        AND thread_state.ts BETWEEN call.ts AND call.ts + call.dur""",
    "busiest": """SELECT name, sum(dur) / 1e6 FROM sched JOIN thread USING (utid)
        GROUP BY utid ORDER BY 2 DESC LIMIT 3""",
    "latest": """SELECT wake.thread, wake.ts / 1e6, (woken.ts - wake.ts) / 1e6 FROM flow
        JOIN thread_slices AS wake ON wake.id = slice_out
        JOIN thread_slices AS woken ON woken.id = slice_in
        WHERE woken.name = 'woken' AND woken.thread = 'pong' ORDER BY 3 DESC LIMIT 1""",
    "waking": """SELECT ts / 1e6, dur / 1e6 FROM thread_state JOIN thread USING (utid)
        WHERE name = 'pong' AND state = 'W' ORDER BY dur DESC LIMIT 1""",
    "syscalls": """SELECT name, thread, dur / 1e6 FROM thread_slices
        WHERE category = 'kernel:syscall' AND extract_arg(arg_set_id, 'began_before_trace') IS NULL
        ORDER BY dur DESC""",
    "messages": """SELECT sent.thread, got.thread, extract_arg(sent.arg_set_id, 'num_bytes'),
        extract_arg(got.arg_set_id, 'num_bytes'), count(*), max(got.ts - sent.ts) / 1e6 FROM flow
        JOIN thread_slices AS sent ON sent.id = slice_out
        JOIN thread_slices AS got ON got.id = slice_in
        WHERE sent.name = 'write' AND got.name = 'read' GROUP BY 1, 2, 3, 4 ORDER BY 1""",
    "calls": """SELECT name, extract_arg(arg_set_id, 'num_bytes'), count(*) FROM thread_slices
        WHERE thread = 'call-server' AND category = 'kernel:channel' GROUP BY 1, 2 ORDER BY 1""",
    "ports": """SELECT extract_arg(arg_set_id, 'object'), extract_arg(arg_set_id, 'status')
        FROM thread_slices WHERE thread = 'port-receiver' AND category = 'kernel:ipc'""",
}


def ask(capture, *statements):
    return queries(convert(capture, "--wakeups"), THREAD_SLICES, *statements)[1:]


class Questions(unittest.TestCase):
    def assert_rows(self, rows, expected):
        """Times are in milliseconds, and known to a microsecond."""
        rounded = [
            [round(cell, 3) if isinstance(cell, float) else cell for row in table for cell in row]
            for table in (rows, expected)
        ]
        self.assertEqual(*rounded)


class KnownWorkload(Questions):
    @classmethod
    def setUpClass(cls):
        answers = ask("good-known-workload", *KNOWN_WORKLOAD.values())
        cls.answers = dict(zip(KNOWN_WORKLOAD, answers))

    def test_threads_are_named_and_in_their_process(self):
        self.assertEqual(dict(self.answers["threads"]), {
            "initial-thread": 1716, "ping": 1742, "pong": 1737, "call-client": 1755,
            "call-server": 1750, "port-sender": 1765, "port-receiver": 1760, "toucher": 1770,
            "sleeper": 1775,
        })

    def test_which_addresses_faulted(self):
        faults = self.answers["faults"]
        writes = [("toucher", 0x123456789010 + i * 0x1000, 0x33, 1) for i in range(8)]
        reads = [("toucher", 0x123456791020 + i * 0x1000, 0x32, 1) for i in range(4)]
        self.assertEqual([row for row in faults if row[1] >> 24 == 0x123456], writes + reads)
        self.assertEqual([lasts for *_, lasts in faults], [1] * 68)

    def test_probes_have_their_arguments(self):
        expected = [("initial-thread", 0x11110000 + i, 0xDEADBEEF) for i in range(3)]
        self.assertEqual(self.answers["probes"], expected)

    def test_the_sleep_lies_inside_its_syscall(self):
        (start, length, call), = self.answers["sleep"]
        out, back = 18554912394 / KNOWN_TICKS_PER_MS, 18678209918 / KNOWN_TICKS_PER_MS
        self.assert_rows([(start, length)], [(out, back - out)])
        self.assertGreater(call, length)

    def test_which_thread_ate_the_cpu(self):
        self.assert_rows(
            self.answers["busiest"],
            [("ping", 188.639), ("pong", 171.796), ("initial-thread", 43.798)],
        )

    def test_why_a_thread_was_late_and_who_woke_it(self):
        woken_at = 18253107650 / KNOWN_TICKS_PER_MS
        self.assert_rows(self.answers["latest"], [("ping", woken_at, 11.533)])
        self.assert_rows(self.answers["waking"], [(woken_at, 11.533)])

    def test_which_syscall_was_slowest(self):
        self.assert_rows(self.answers["syscalls"][:1], [("futex_wait", "initial-thread", 407.472)])
        self.assertEqual(len(self.answers["syscalls"]), 859)

    def test_who_sent_a_message_and_how_long_it_queued(self):
        there, back = self.answers["messages"]
        self.assert_rows([there], [("ping", "pong", 64, 64, 100, 4.276)])
        self.assertEqual(back[:5], ("pong", "ping", 128, 128, 100))

    def test_calls_show_at_their_server(self):
        self.assertEqual(self.answers["calls"], [("read", 48, 10), ("write", 24, 10)])

    def test_port_waits_name_their_port(self):
        self.assertEqual(self.answers["ports"], [(1732, "ZX_OK")] * 5)


class OtherWorkloads(Questions):
    def test_how_long_each_cpu_was_in_interrupts(self):
        rows, = ask("good-restarted", """SELECT thread, sum(dur) / 1e6 FROM thread_slices
            WHERE category = 'kernel:irq' AND thread GLOB 'cpu-*' GROUP BY 1 ORDER BY 1""")
        self.assert_rows(
            rows, [("cpu-0", 49.773), ("cpu-1", 7.508), ("cpu-2", 24.237), ("cpu-3", 7.198)]
        )

    def test_which_futex_is_contended(self):
        rows, = ask("good-switches-small", """
            SELECT extract_arg(thread_slices.arg_set_id, 'futex_id'), process.name, count(*),
                count(DISTINCT tid), sum(dur) / 1e6
            FROM thread_slices JOIN thread USING (tid) JOIN process USING (upid)
            WHERE category = 'kernel:sched' AND thread_slices.name = 'futex_wait'
            GROUP BY 1, upid ORDER BY 4 DESC, 5 DESC LIMIT 1""")
        self.assert_rows(rows, [(0x4BB3AD893428, "worker", 6, 6, 362.659)])

    def test_whether_data_was_lost(self):
        marks = """SELECT name, extract_arg(arg_set_id, 'duration_ns') / 1000000
            FROM slice WHERE category = 'ktrace2fxt'"""
        self.assertEqual(ask("good-restarted", marks), [[]])
        self.assertEqual(ask("good-full-1mb", marks), [[("buffer full", None)]])
        paused, across = ask("good-paused", marks, """
            SELECT count(*) FROM (SELECT ts, dur FROM sched UNION ALL SELECT ts, dur FROM slice)
            WHERE (SELECT ts + 250000000 FROM slice WHERE name = 'tracing paused')
                BETWEEN ts AND ts + dur""")
        self.assertEqual(paused, [("tracing paused", 518)])
        self.assertEqual(across, [(0,)])

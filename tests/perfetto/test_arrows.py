"""The arrows that Perfetto shows, held against the raw records of real captures."""

import sys
import unittest

from harness import convert, queries, scratch_path
from raw_capture import (CHANNEL_CREATE, CHANNEL_READ, CHANNEL_WRITE, CONTEXT_SWITCH, SYSCALL_ENTER,
                         SYSCALL_EXIT, Capture, Finder, is_same_time)
from sweep import THREAD_SLICES, those_present

# Counted apart from this test's decoder, which must agree.
SURE_MESSAGES = {"known-workload": 200, "restarted": 90, "full-1mb": 728, "big-32mb": 13368}

# A table and CROSS JOIN leave SQLite only the quick order of joins.
ARROWS = """
    CREATE PERFETTO TABLE ends AS
    SELECT id, tid, ts, name, arg_set_id FROM thread_slices ORDER BY id;
    SELECT source.tid, source.ts, extract_arg(source.arg_set_id, 'channel'),
        extract_arg(source.arg_set_id, 'moved'), target.tid, target.ts,
        extract_arg(target.arg_set_id, 'channel'), extract_arg(target.arg_set_id, 'inferred')
    FROM flow CROSS JOIN ends AS source ON source.id = slice_out
    CROSS JOIN ends AS target ON target.id = slice_in
    WHERE source.name = '{}' AND target.name = '{}'
        AND extract_arg(source.arg_set_id, 'inferred') IS NULL"""


def arrows_between(source, target, path):
    """Without those of futexes, which test_planted judges."""
    return queries(convert(path), THREAD_SLICES, ARROWS.format(source, target))[1]


def show(name, found, total):
    print(f"\n  {name}: {found} of {total}", end=" ", file=sys.stderr)


class Messages(unittest.TestCase):
    def judge(self, removed, least_share):
        for name, path in those_present(*SURE_MESSAGES).items():
            with self.subTest(name):
                capture = Capture(path)
                messages = capture.messages()
                self.assertEqual(len(messages), SURE_MESSAGES[name])
                if removed:
                    path = scratch_path(".ktrace")
                    path.write_bytes(capture.without(*removed))
                arrows = arrows_between("write", "read", path)
                found, wrong = self.sort_arrows(capture, messages, arrows)
                show(name, len(found), len(messages))
                self.assertEqual(wrong[:5], [], f"{len(wrong)} false arrows")
                self.assertGreaterEqual(len(found), least_share * len(messages))
                if CHANNEL_CREATE in removed:
                    self.assertEqual({inferred for *_, inferred in arrows}, {1})

    @staticmethod
    def sort_arrows(capture, messages, arrows):
        """Where two ends' logs disagree, an arrow must at least join peers, and like with like."""
        records = capture.of(CHANNEL_WRITE, CHANNEL_READ)
        finder = Finder()
        for index, record in enumerate(records):
            finder.add((record.event, record.tid, record.a), capture.ns(record.ticks), index)
        write_of = {read: write for write, read in messages}
        peers = capture.peers()
        found, wrong = set(), []
        for arrow in arrows:
            writer, written_at, end, is_moved, reader, read_at, peer, _ = arrow
            read = records[finder.find((CHANNEL_READ, reader, peer), read_at)]
            index = None if is_moved else finder.find((CHANNEL_WRITE, writer, end), written_at)
            write = write_of.get(read) if index is None else records[index]
            if read in write_of:
                is_right = write == write_of[read] and (write.tid, write.a) == (writer, end)
                is_right &= bool(is_moved) == (write.ticks > read.ticks) and read not in found
                is_right &= bool(is_moved) or index is not None
                found.add(read)
            else:
                is_alike = is_moved or (write and (write.b, write.c) == (read.b, read.c))
                is_right = peers.get(end) == peer and is_alike
            if not is_right or written_at > read_at:
                wrong.append(arrow)
        return found, wrong

    def test_new_channels(self):
        self.judge([], 0.98)

    def test_channels_older_than_the_trace(self):
        self.judge([CHANNEL_CREATE], 0.90)

    def test_old_channels_with_no_syscalls_or_switches(self):
        self.judge([CHANNEL_CREATE, CONTEXT_SWITCH, SYSCALL_ENTER, SYSCALL_EXIT], 0.80)


class Wakeups(unittest.TestCase):
    def test_each_arrow_starts_at_a_wake_that_can_have_woken_its_thread(self):
        names = ("known-workload", "restarted", "full-1mb", "switches-small", "sched-only",
                 "arm64-known-workload", "boot", "big-32mb")
        for name, path in those_present(*names).items():
            with self.subTest(name):
                self.judge(name, Capture(path), arrows_between("wake", "woken", path))

    def judge(self, name, capture, arrows):
        first_koid = 1024
        waits = capture.waits()
        finder = Finder()
        for index, wait in enumerate(waits):
            finder.add(wait.tid, capture.ns(wait.switch_in), index)
        found, wrong = set(), []
        for arrow in arrows:
            waker, woken_at, _, _, tid, running_at, _, _ = arrow
            if tid < first_koid:
                continue
            index = finder.find(tid, running_at)
            wakes = [] if index is None or index in found else waits[index].wakes
            found.add(index)
            # A wake in an interrupt, or by a kernel thread, is on a track with a made-up id.
            if not any(
                is_same_time(woken_at, capture.ns(wake.ticks))
                and (waker == wake.tid or waker < first_koid)
                for wake in wakes
            ):
                wrong.append(arrow)
        sure = {index for index, wait in enumerate(waits) if len(wait.wakes) == 1}
        show(name, len(sure & found), len(sure))
        self.assertEqual(wrong[:5], [], f"{len(wrong)} false arrows")
        self.assertGreaterEqual(len(sure & found), 0.98 * len(sure))
        self.assertGreater(len(sure), 0)

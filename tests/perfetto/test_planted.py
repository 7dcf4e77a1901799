"""Call and futex arrows as Perfetto shows them, held against what the programs logged themselves.

A capture NAME.ktrace takes part if NAME.truth.json lies beside it.
"""

import json
import sys
import unittest
from collections import defaultdict

from harness import capture_path, captures, convert, queries, scratch_path
from raw_capture import CHANNEL_READ, CHANNEL_WRITE, FUTEX_WAKE, FUTEX_WOKE, Capture
from sweep import THREAD_SLICES

ARROWS = """
    SELECT source.name, source.tid, source.ts, extract_arg(source.arg_set_id, 'channel'),
        (SELECT name FROM slice WHERE id = source.parent_id),
        target.name, target.tid, target.ts, extract_arg(target.arg_set_id, 'channel'),
        (SELECT name FROM slice WHERE id = target.parent_id),
        extract_arg(source.arg_set_id, 'inferred')
    FROM flow JOIN thread_slices AS source ON source.id = slice_out
    JOIN thread_slices AS target ON target.id = slice_in"""


class Spans:
    """Finds the logged operation that a thread was in at some time."""

    def __init__(self, truth, rows, tid, start="start", end="end"):
        self.by_tid = defaultdict(list)
        scale = 1e9 / truth["ticks_per_second"]
        for row in rows:
            self.by_tid[row[tid]].append((row[start] * scale - 1, row[end] * scale + 1, row))

    def at(self, tid, ns):
        return next((row for start, end, row in self.by_tid[tid] if start <= ns <= end), None)


def judge_calls(truth, arrows):
    """Returns the answered calls, how many of them have both arrows, and the false arrows."""
    calls = Spans(truth, truth["calls"], "caller")
    reads = Spans(truth, truth["calls"], "reader", "read_start", "read_end")
    writes = Spans(truth, truth["calls"], "replier", "reply_start", "reply_end")
    requests, replies, wrong = set(), set(), []
    for arrow in arrows:
        name, tid, ts, _, parent, to_name, to_tid, to_ts, _, to_parent, _ = arrow
        if name == "call":
            call, served, found = calls.at(tid, ts), reads.at(to_tid, to_ts), requests
            is_right = to_name == "read" and parent == "channel_call_noretry"
        elif to_name == "reply":
            call, served, found = calls.at(to_tid, to_ts), writes.at(tid, ts), replies
            is_right = name == "write" and to_parent == "channel_call_noretry"
            is_right &= call is None or call["status"] == 0
        else:
            continue
        if call is None and served is None:  # the launcher's, or partly outside the trace
            continue
        if is_right and call is served and call["id"] not in found:
            found.add(call["id"])
        else:
            wrong.append(arrow)
    answered = {call["id"] for call in truth["calls"] if call["status"] == 0}
    return len(answered), len(answered & requests & replies), wrong


def judge_messages(truth, arrows, capture):
    """The same for plain messages: without the calls, an end's writes are its peer's reads."""
    answered = [call for call in truth["calls"] if call["status"] == 0]
    of_calls = {
        CHANNEL_READ: Spans(truth, truth["calls"], "reader", "read_start", "read_end"),
        CHANNEL_WRITE: Spans(truth, answered, "replier", "reply_start", "reply_end"),
    }
    logs = defaultdict(list)
    for record in capture.of(CHANNEL_WRITE, CHANNEL_READ):
        if not of_calls[record.event].at(record.tid, capture.ns(record.ticks)):
            logs[record.event, record.a].append((record.tid, capture.ns(record.ticks)))
    peers = {ends[x]: ends[y] for ends in truth["channels"] for x, y in ("ab", "ba")}
    messages = {end: list(zip(logs[CHANNEL_WRITE, peer], logs[CHANNEL_READ, end]))
                for end, peer in peers.items()}
    found, wrong = 0, []
    for arrow in arrows:
        name, tid, ts, _, _, to_name, to_tid, to_ts, to_end, _, _ = arrow
        if (name, to_name) != ("write", "read") or to_end not in peers:
            continue
        # A write that was logged after its read is shown before it.
        if any((writer, reader) == (tid, to_tid) and abs(read_at - to_ts) <= 2
               and (abs(written_at - ts) <= 2 or written_at > read_at)
               for (writer, written_at), (reader, read_at) in messages[to_end]):
            found += 1
        else:
            wrong.append(arrow)
    return sum(map(len, messages.values())), found, wrong


def judge_futexes(truth, arrows, blocks):
    """The same for the futex waits that blocked and were woken."""
    waits = Spans(truth, truth["futex_waits"], "tid")
    wakes = Spans(truth, truth["futex_wakes"], "tid")
    blocked = [waits.at(tid, ts) for tid, ts in blocks]
    woken = {id(wait) for wait in blocked if wait and wait["status"] == 0}
    found, wrong = set(), []
    for arrow in arrows:
        name, tid, ts, _, parent, to_name, to_tid, to_ts, _, _, is_inferred = arrow
        wait, wake = waits.at(to_tid, to_ts), wakes.at(tid, ts)
        if name != "wake" or not is_inferred or wait is None:
            continue
        if (wait["status"] == 0 and tid in wait["wakers"] and id(wait) not in found
                and wake and wake["futex"] == wait["futex"] and parent.startswith("futex_")):
            found.add(id(wait))
        else:
            wrong.append(arrow)
    return len(woken), len(found), wrong


class Planted(unittest.TestCase):
    def test_arrows_agree_with_the_truth(self):
        judged = defaultdict(int)
        for path in captures():
            truth_path = path.with_suffix(".truth.json")
            truth = json.loads(truth_path.read_text()) if truth_path.exists() else {}
            if not truth.get("calls") and not truth.get("futex_waits"):
                continue
            _, arrows, blocks = queries(convert(path), THREAD_SLICES, ARROWS,
                                        "SELECT tid, ts FROM thread_slices WHERE name = 'blocked'")
            results = []
            if truth.get("calls"):
                results.append(("calls", 0.99, judge_calls(truth, arrows)))
                results.append(("messages", 0.9, judge_messages(truth, arrows, Capture(path))))
            if truth.get("futex_waits"):
                share = 0.4 if path.parent.name == "noisy" else 0.5
                results.append(("futex waits", share, judge_futexes(truth, arrows, blocks)))
            for what, share, (total, found, wrong) in results:
                name = f"{path.parent.name}/{path.stem}"
                print(f"\n  {name}: {found} of {total} {what}", end=" ", file=sys.stderr)
                judged[what] += total
                with self.subTest(f"{name}, {what}"):
                    self.assertEqual(wrong[:5], [], f"{len(wrong)} false arrows")
                    self.assertGreaterEqual(found, share * total)
        self.assertGreater(min(judged["calls"], judged["futex waits"]), 300)

    def test_futex_arrows_agree_with_a_kernel_that_logs_futexes(self):
        """It has the fair scheduler, and a requeue. It is also tried without those records."""
        path = capture_path("good-switches-small")
        capture = Capture(path)
        stripped = scratch_path(".ktrace")
        stripped.write_bytes(capture.without(FUTEX_WAKE))
        wakes = [wake for wake in capture.of(FUTEX_WAKE) if wake.d >> 31]  # that found a waiter
        returns = capture.of(FUTEX_WOKE)
        for name, source in ("logged", path), ("stripped", stripped):
            arrows = [arrow for arrow in queries(convert(source), THREAD_SLICES, ARROWS)[1]
                      if arrow[0] == "wake" and arrow[-1]]
            print(f"\n  {name}: {len(arrows)} of {len(returns)}", end=" ", file=sys.stderr)
            self.assertTrue(arrows or name == "stripped")
            for _, tid, ts, _, _, _, to_tid, to_ts, *_ in arrows:
                woke = next(woke for woke in returns
                            if woke.tid == to_tid and capture.ns(woke.ticks) >= to_ts)
                wakers = [wake for wake in wakes if (wake.a, wake.b) == (woke.a, woke.b)
                          and wake.tid == tid and capture.ns(wake.ticks) <= to_ts]
                self.assertTrue(wakers, f"{name}: {tid} did not wake {to_tid} at {to_ts}")
                self.assertLessEqual(ts, capture.ns(wakers[-1].ticks))

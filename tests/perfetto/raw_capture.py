"""A plain decoder of ktrace records, and what they settle beyond doubt. It judges the converter,
so it shares nothing with it, sees the whole capture at once, and guesses nothing."""

import bisect
import struct
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple, Optional

TICKS_PER_MS = 0x001
SYSCALL_NAME = 0x023
SYSCALL_ENTER = 0x032
SYSCALL_EXIT = 0x033
CONTEXT_SWITCH = 0x040
FUTEX_WOKE = 0x044
FUTEX_WAKE = 0x045
CHANNEL_CREATE = 0x130
CHANNEL_WRITE = 0x131
CHANNEL_READ = 0x132
WAIT_ONE = 0x150
KWAIT_BLOCK = 0x160
KWAIT_WAKE = 0x161
KWAIT_UNBLOCK = 0x162
ENDED_WITHOUT_A_WAKE = {status % 2**32 for status in (-21, -6, -502)}


class Record(NamedTuple):
    event: int
    offset: int
    size: int
    tid: int
    ticks: int
    a: int
    b: int
    c: int
    d: int


class Wait(NamedTuple):
    """A user thread's return from a wait queue, and the wakes that can have caused it."""

    tid: int
    switch_in: int
    wakes: list[Record]


class Capture:
    """The records up to the first that is cut or empty."""

    def __init__(self, path: Path) -> None:
        self.data = path.read_bytes()
        self.records: list[Record] = []
        padded = self.data + bytes(32)
        offset = 0
        while True:
            tag, *fields = struct.unpack_from("<IIQIIII", padded, offset)
            size = (tag & 15) * 8
            if size == 0 or offset + size > len(self.data):
                break
            self.records.append(Record(tag >> 8 & 0xFFF, offset, size, *fields))
            offset += size
        self.ticks_per_second = 1000 * self.of(TICKS_PER_MS)[0].a

    def of(self, *events: int) -> list[Record]:
        return [record for record in self.records if record.event in events]

    def ns(self, ticks: int) -> int:
        return ticks * 10**9 // self.ticks_per_second

    def without(self, *events: int) -> bytes:
        kept = (record for record in self.records if record.event not in events)
        return b"".join(self.data[record.offset:record.offset + record.size] for record in kept)

    def syscalls(self) -> list[tuple[int, int, str]]:
        """(thread, ticks, name) of each entry: the caller is the next to leave that CPU."""
        names = {
            name.tid: self.data[name.offset + 12:name.offset + name.size].split(b"\0")[0].decode()
            for name in self.of(SYSCALL_NAME)
        }
        on_cpu = {switch.b & 0xFF: switch.a for switch in self.of(CONTEXT_SWITCH)}
        calls = []
        for record in reversed(self.of(CONTEXT_SWITCH, SYSCALL_ENTER)):
            if record.event == CONTEXT_SWITCH:
                on_cpu[record.b & 0xFF] = record.tid
            else:
                calls.append((on_cpu[record.tid & 0xFF], record.ticks, names[record.tid >> 8]))
        return calls

    def peers(self) -> dict[int, int]:
        made = self.of(CHANNEL_CREATE)
        return {ends.a: ends.b for ends in made} | {ends.b: ends.a for ends in made}

    def messages(self) -> list[tuple[Record, Record]]:
        """(write, read) in each direction whose ends logged the same sizes in the same order."""
        logs = defaultdict(list)
        for record in self.of(CHANNEL_WRITE, CHANNEL_READ):
            logs[record.event, record.a].append(record)
        messages = []
        for end, peer in self.peers().items():
            writes, reads = logs[CHANNEL_WRITE, end], logs[CHANNEL_READ, peer]
            pairs = list(zip(writes, reads))
            if len(reads) <= len(writes) and all((w.b, w.c) == (r.b, r.c) for w, r in pairs):
                messages += pairs
        return messages

    def waits(self) -> list[Wait]:
        """The scheduler's lock puts these four kinds of record in their true order."""
        wakes: dict[tuple[int, int], list[Record]] = defaultdict(list)
        wake_offsets: dict[tuple[int, int], list[int]] = defaultdict(list)
        blocked_at: dict[int, int] = {}
        switched_in: dict[int, Record] = {}
        waits = []
        for record in self.of(CONTEXT_SWITCH, KWAIT_BLOCK, KWAIT_WAKE, KWAIT_UNBLOCK):
            queue = (record.a, record.b)
            if record.event == CONTEXT_SWITCH:
                switched_in[record.a] = record
            elif record.event == KWAIT_BLOCK:
                blocked_at[record.tid] = record.offset
            elif record.event == KWAIT_WAKE:
                wakes[queue].append(record)
                wake_offsets[queue].append(record.offset)
            elif record.tid and record.tid in switched_in and record.c not in ENDED_WITHOUT_A_WAKE:
                switch = switched_in[record.tid]
                first = bisect.bisect(wake_offsets[queue], blocked_at.get(record.tid, 0))
                last = bisect.bisect(wake_offsets[queue], switch.offset)
                waits.append(Wait(record.tid, switch.ticks, wakes[queue][first:last]))
        return waits


def is_same_time(shown_ns: int, true_ns: int) -> bool:
    """Perfetto rounds the tick rate, and the converter parts events that tie."""
    return abs(shown_ns - true_ns) <= 100


class Finder:
    """Finds a record by what Perfetto shows of it: a key, and its time."""

    def __init__(self) -> None:
        self._entries: dict[object, list[tuple[int, int]]] = defaultdict(list)

    def add(self, key: object, ns: int, index: int) -> None:
        bisect.insort(self._entries[key], (ns, index))

    def find(self, key: object, ns: int) -> Optional[int]:
        entries = self._entries[key]
        at = bisect.bisect(entries, (ns, -1))
        near = sorted(entries[max(at - 1, 0):at + 1], key=lambda entry: abs(entry[0] - ns))
        return near[0][1] if near and is_same_time(ns, near[0][0]) else None

"""Built FXT traces that are hard on a page."""

import struct
from pathlib import Path

MARKUP = b"<img src=x onerror='a(\"b\")'>&lt;</title></svg>"
MS = 1000000
BLOCKED = 3


def record(header, *parts):
    body = b"".join(struct.pack("<Q", part) if isinstance(part, int)
                    else part + bytes(-len(part) % 8) for part in parts)
    return struct.pack("<Q", header | (1 + len(body) // 8) << 4) + body


def inline(text):
    return 0x8000 | len(text)


def argument(kind, name, value):
    return record(kind | inline(name) << 16, name, value)


def switch(ns, cpu, out, to):
    return record(8 | cpu << 20 | BLOCKED << 36 | 1 << 60, ns, out, to)


def wakeup(ns, cpu, tid, waker):
    return record(8 | 1 << 16 | cpu << 20 | 2 << 60, ns, tid, argument(8, b"waker", waker))


def span(pid, tid, name, start, end, category=None):
    category = category or name
    return record(4 | 4 << 16 | inline(category) << 32 | inline(name) << 48, start, pid, tid,
                  category, name, end)


def head():
    return [struct.pack("<Q", 0x0016547846040010), record(1, 10**9)]


def save_faults(path, rounds=3000):
    end = 3 * MS * (rounds + 1)
    records = [*head(), switch(MS, 0, 0, 11)]
    for start in range(3 * MS, end, 3 * MS):
        records += [span(10, 11, b"page_fault", ns, ns + MS // 2 - 1000, b"kernel:vm")
                    for ns in range(start, start + 2 * MS, MS // 2)]
    Path(path).write_bytes(b"".join([*records, span(10, 11, b"work", MS, end),
                                     switch(end, 0, 11, 0)]))


def save_crowd(path, cpus, name, pace, rounds=150):
    """On each CPU a client waits for a ring of 12 threads, which wake each other in turn. Every
    name of any kind starts with a letter or two, and goes on with `name`."""
    records = head()
    events = []
    for cpu in range(cpus):
        pid, client = 100 * (cpu + 1), 100 * (cpu + 1) + 1
        tag = bytes([97 + cpu // 26, 97 + cpu % 26])
        records.append(record(7 | 1 << 16 | inline(tag + name) << 24, pid, tag + name))
        for tid in range(client, client + 13):
            own = bytes([97 + tid - client]) + name
            records.append(record(7 | 2 << 16 | inline(own) << 24 | 1 << 40, tid, own,
                                  argument(8, b"process", pid)))
        ns, running = MS, client
        events.append((ns, switch(ns, cpu, 0, client)))
        for turn in range(rounds + 1):
            ns += pace * (MS // 10 + (turn * 7919 + cpu * 104729) % (3 * MS // 10))
            woken = client + 1 + turn % 12 if turn < rounds else client
            events += [(ns, wakeup(ns, cpu, woken, running)),
                       (ns + 9000, switch(ns + 9000, cpu, running, woken))]
            running = woken
        events += [(MS, span(pid, client, tag + name, MS, ns + MS)),
                   (ns + 2 * MS, switch(ns + 2 * MS, cpu, client, 0))]
    events.sort(key=lambda event: event[0])
    Path(path).write_bytes(b"".join(records + [event for _, event in events]))
    return path

"""Restates an x86 capture of May 2019 as today's kernel would write it. The result is built, not
recorded.

Switches, syscalls, interrupts and faults keep their recorded times. These are made up, because 2019
did not log them: koids of kernel threads, jobs, weights, ordinals, futex addresses, flow ids, and
the times of wakeups that no KWAIT_WAKE explains. A futex wait whose waker cannot be found is
written as one that timed out.
"""

import bisect
import struct
from collections import Counter, defaultdict, deque

from raw_capture import (CHANNEL_CREATE, CHANNEL_READ, CHANNEL_WRITE, CONTEXT_SWITCH, KWAIT_BLOCK,
                         KWAIT_UNBLOCK, KWAIT_WAKE, SYSCALL_ENTER, SYSCALL_EXIT, SYSCALL_NAME)

KTHREAD_NAME, THREAD_NAME, PROC_NAME = 0x20, 0x21, 0x22
IRQ_ENTER, IRQ_EXIT, PAGE_FAULT, PAGE_FAULT_EXIT = 0x30, 0x31, 0x34, 0x35
THREAD_CREATE, THREAD_START, PROC_CREATE = 0x110, 0x111, 0x120
MAGIC = struct.pack("<Q", 0x0016547846040010)
IDLE_WEIGHT = -(1 << 31)
INSTANT, COUNTER, BEGIN, END, COMPLETE, FLOW_BEGIN, FLOW_STEP, FLOW_END = 0, 1, 2, 3, 4, 8, 9, 10
I32, U32, U64, TEXT, POINTER, KOID, INTERNED = 1, 2, 4, 6, 7, 8, 16
STATES = {1: 0, 3: 3, 4: 3, 5: 3, 6: 2, 7: 5}
STEP = 24  # ticks between made-up neighbours, about 10 ns


def words(*values):
    return struct.pack(f"<{len(values)}Q", *(v & (1 << 64) - 1 for v in values))


def padded(text):
    return text + bytes(-len(text) % 8)


def record(kind, fields, body):
    return words(kind | (1 + len(body) // 8) << 4 | fields) + body


class Writer:
    """Encodes records. Strings are numbered from 1, and threads are always inline."""

    def __init__(self):
        self.ids = {}

    def intern(self, text):
        return self.ids.setdefault(text, len(self.ids) + 1)

    def args(self, args):
        out = b""
        for name, kind, value in args:
            fields = self.intern(name) << 16
            if kind in (I32, U32):
                out += record(kind, fields | (value & 0xFFFFFFFF) << 32, b"")
            elif kind == TEXT:
                out += record(TEXT, fields | (0x8000 | len(value)) << 32, padded(value.encode()))
            elif kind == INTERNED:
                out += record(TEXT, fields | self.intern(value) << 32, b"")
            else:
                out += record(kind, fields, words(value))
        return out

    def event(self, kind, ticks, who, category, name, args=(), extra=None, inline=False):
        ref = 0x8000 | len(name) if inline else self.intern(name)
        text = padded(name.encode()) if inline else b""
        fields = kind << 16 | len(args) << 20 | self.intern(category) << 32 | ref << 48
        tail = b"" if extra is None else words(extra)
        return record(4, fields, words(ticks, *who) + text + self.args(args) + tail)

    def named(self, kind, koid, name, args):
        fields = kind << 16 | (0x8000 | len(name)) << 24 | len(args) << 40
        return record(7, fields, words(koid) + padded(name.encode()) + self.args(args))

    def process(self, pid, name):
        return self.named(1, pid, name, [("job", KOID, 1025 if pid else 0)])

    def thread(self, tid, pid, name):
        return self.named(2, tid, name, [("process", KOID, pid), ("job", KOID, 1025 if pid else 0)])

    def switch(self, ticks, cpu, state, out, into, out_weight, in_weight):
        args = [("outgoing_weight", I32, out_weight), ("incoming_weight", I32, in_weight)]
        return record(8, 2 << 16 | cpu << 20 | state << 36 | 1 << 60,
                      words(ticks, out, into) + self.args(args))

    def wakeup(self, ticks, cpu, tid, weight, waker=None):
        args = [("weight", I32, weight)] + ([("waker", KOID, waker)] if waker else [])
        return record(8, len(args) << 16 | cpu << 20 | 2 << 60, words(ticks, tid) + self.args(args))

    def drop_stats(self, cpu_koid, first, last, count, size):
        args = [("num_records", U32, count), ("num_bytes", U32, size)]
        return self.event(COMPLETE, first, (0, cpu_koid), "kernel:meta", "drop_stats", args, last)

    def opening(self, rate, cpu_koids):
        """What CPU 0 writes at each start. Call it last, when every string is known."""
        self.drop_stats(0, 0, 0, 0, 0)
        cpus = [self.thread(koid, 0, f"cpu-{n}") for n, koid in enumerate(cpu_koids)]
        strings = [record(2, i << 16 | len(s) << 32, padded(s.encode()))
                   for s, i in self.ids.items()]
        return [MAGIC, record(1, 0, words(rate))] + strings + cpus


class Builder:
    def __init__(self, capture, symbolize):
        self.w, self.symbolize = Writer(), symbolize
        self.rate = capture.ticks_per_second
        self.timed = sorted((r for r in capture.records if r.event >= IRQ_ENTER),
                            key=lambda r: r.ticks)
        self.first, self.last = self.timed[0].ticks, self.timed[-1].ticks
        self.log = []  # (time of writing, order, cpu, category, bytes)
        self.truth = defaultdict(Counter)
        self.next_flow = 1 << 63
        self.read_names(capture)
        self.read_switches()
        self.read_syscalls()
        self.add_wakeups()
        self.add_interrupts_and_faults()
        self.add_messages()
        self.log.sort(key=lambda entry: entry[:2])

    def put(self, ticks, cpu, category, data):
        self.log.append((ticks, len(self.log), cpu, category, data))

    def on_thread(self, kind, ticks, tid, category, name, args=(), extra=None, inline=False):
        at = extra if kind == COMPLETE else ticks
        who = self.pid.get(tid, 0), tid
        data = self.w.event(kind, ticks, who, category, name, args, extra, inline)
        self.put(at, self.cpu_of(tid, at), category, data)

    def read_names(self, capture):
        def text(r):
            name = capture.data[r.offset + 12:r.offset + r.size]
            return name.split(b"\0")[0].decode(errors="replace")

        records = capture.records
        self.syscall = {r.tid: text(r) for r in records if r.event == SYSCALL_NAME}
        for name in self.syscall.values():
            self.w.intern(name)
        self.process = {r.tid: text(r) for r in records if r.event == PROC_NAME}
        self.name = {r.tid: text(r) for r in records if r.event == THREAD_NAME}
        self.pid = {r.tid: r.ticks & 0xFFFFFFFF for r in records if r.event == THREAD_NAME}
        self.born = {r.a for r in records if r.event == THREAD_CREATE}
        self.new_processes = {r.a: r for r in records if r.event == PROC_CREATE}
        self.cpu_count = 1 + max(r.b & 0xFF for r in records if r.event == CONTEXT_SWITCH)
        self.cpu_koids = [900 + n for n in range(self.cpu_count)]
        self.kernel_koids = {}
        for r in records:
            if r.event == KTHREAD_NAME:
                self.name[self.koid(0, r.tid)] = text(r)

    def koid(self, tid, address):
        return tid or self.kernel_koids.setdefault(address, 100 + len(self.kernel_koids))

    def is_idle(self, tid):
        return not self.pid.get(tid) and self.name.get(tid, "").startswith("idle ")

    def read_switches(self):
        self.runs, self.on_cpu, self.resumes = defaultdict(list), defaultdict(list), []
        left = {}
        for r in (r for r in self.timed if r.event == CONTEXT_SWITCH):
            cpu, out, into = r.b & 0xFF, self.koid(r.tid, r.c), self.koid(r.a, r.d)
            weights = [IDLE_WEIGHT if self.is_idle(t) else 2048 * (1 + (r.b >> shift & 0xFF))
                       for t, shift in ((out, 16), (into, 24))]
            if not self.on_cpu[cpu]:
                self.on_cpu[cpu].append((0, out))
                self.runs[out].insert(0, (0, cpu))
            elif not self.is_idle(out):
                self.truth["cpu_ticks"][out] += r.ticks - self.on_cpu[cpu][-1][0]
            if len(self.on_cpu[cpu]) == 1 and not self.is_idle(out):
                self.truth["first_run_ticks"][out] += r.ticks - self.first
            self.on_cpu[cpu].append((r.ticks, into))
            self.runs[into].append((r.ticks, cpu))
            state = STATES[r.b >> 8 & 0xFF]
            since, old_state = left.get(into, (self.first, 3))
            if old_state != 0 and not self.is_idle(into):
                self.resumes.append((into, since, r.ticks, cpu, weights[1], into not in left))
            left[out] = r.ticks, state
            self.put(r.ticks, cpu, "kernel:sched",
                     self.w.switch(r.ticks, cpu, state, out, into, *weights))
        for cpu, runs in self.on_cpu.items():
            if not self.is_idle(runs[-1][1]):
                self.truth["cpu_ticks"][runs[-1][1]] += self.last - runs[-1][0]

    def thread_on(self, cpu, ticks):
        runs = self.on_cpu[cpu]
        return runs[bisect.bisect(runs, (ticks, 1 << 64)) - 1][1]

    def cpu_of(self, tid, ticks):
        runs = self.runs[tid]
        return runs[max(0, bisect.bisect(runs, (ticks, 1 << 64)) - 1)][1]

    def read_syscalls(self):
        self.calls, entered = defaultdict(list), {}
        for r in self.timed:
            if r.event in (SYSCALL_ENTER, SYSCALL_EXIT):
                tid, name = self.thread_on(r.tid & 0xFF, r.ticks), self.syscall[r.tid >> 8]
                if r.event == SYSCALL_ENTER:
                    entered[tid] = [r.ticks, None, name, tid]
                    self.calls[tid].append(entered[tid])
                    self.truth["syscalls"][name] += 1
                elif tid in entered:
                    entered.pop(tid)[1] = r.ticks
                self.on_thread(BEGIN if r.event == SYSCALL_ENTER else END, r.ticks, tid,
                               "kernel:syscall", name)

    def call_at(self, tid, ticks):
        at = bisect.bisect(self.calls[tid], ticks, key=lambda call: call[0]) - 1
        call = self.calls[tid][at] if at >= 0 else None
        return call if call and (call[1] is None or call[1] >= ticks) else None

    def contend(self, kind, waiter, start, end, waker, woken, args):
        wait, wake = {"futex": ("Futex::Wait", "Futex::Wake"),
                      "mutex": ("Mutex::AcquireContended", "Mutex::ReleaseContended")}[kind]
        flow, self.next_flow, category = self.next_flow, self.next_flow + 1, "kernel:contention"
        self.on_thread(FLOW_BEGIN, start + STEP, waiter, category, f"contend_{kind}", extra=flow)
        self.on_thread(COMPLETE, start, waiter, category, wait, args, end)
        self.truth["lock_waits"][kind] += 1
        if waker:
            self.on_thread(FLOW_END, woken + STEP, waker, category, f"contend_{kind}", extra=flow)
            self.on_thread(COMPLETE, woken - STEP, waker, category, wake, args, woken + 2 * STEP)
        else:
            self.on_thread(FLOW_END, end + STEP, waiter, category, f"contend_{kind}", extra=flow)

    def add_wakeups(self):
        by_thread, wakes = defaultdict(list), defaultdict(list)
        for r in self.timed:
            if r.event in (KWAIT_BLOCK, KWAIT_UNBLOCK) and r.tid:
                by_thread[r.tid].append(r)
            elif r.event == KWAIT_WAKE:
                wakes[r.a, r.b].append(r)
        starts = {r.a: r for r in self.timed if r.event == THREAD_START}
        futex_wakes = sorted((c[0] + 4 * STEP, c[3]) for calls in self.calls.values() for c in calls
                             if c[2].startswith(("futex_wake", "futex_requeue")))
        for tid, since, until, cpu, weight, is_first in self.resumes:
            ticks, waker = max(until - 10 * STEP, (since + until) // 2), None
            at = bisect.bisect(by_thread[tid], since, key=lambda r: r.ticks)
            block, unblock = ((by_thread[tid][at - 1:at + 1] if at else []) + [None, None])[:2]
            call = self.call_at(tid, since)
            wake = next((r for r in reversed(wakes[block.a, block.b]) if since < r.ticks < until),
                        None) if block and block.event == KWAIT_BLOCK else None
            if is_first and tid in starts and starts[tid].ticks < until:
                ticks, waker = starts[tid].ticks, starts[tid].tid
            elif wake:
                ticks, waker = wake.ticks, wake.tid
                if wake.c == 1 and waker and unblock:
                    self.contend("mutex", tid, block.ticks, unblock.ticks, waker, ticks,
                                 [("name", INTERNED, "[disabled]")])
            elif call and call[2] == "futex_wait" and call[1] and block and unblock:
                found = [w for w in futex_wakes if since < w[0] < until]
                if found:
                    ticks, waker = found[-1]
                    futex_wakes.remove(found[-1])
                self.contend("futex", tid, block.ticks, unblock.ticks, waker, ticks,
                             [("futex_id", POINTER, 0x4BB3AD893000 + 8 * (tid % 4))])
            writer = self.cpu_of(waker, ticks) if waker else cpu
            waker = self.thread_on(writer, ticks)
            if is_first and tid in self.born and tid in self.name:
                self.put(ticks, writer, "kernel:meta",
                         self.w.thread(tid, self.pid[tid], self.name[tid]))
            self.put(ticks, writer, "kernel:sched",
                     self.w.wakeup(ticks, cpu, tid, weight, None if self.is_idle(waker) else waker))
        for pid, r in self.new_processes.items():
            if pid in self.process:
                self.put(r.ticks, self.cpu_of(r.tid, r.ticks), "kernel:meta",
                         self.w.process(pid, self.process[pid]))

    def add_interrupts_and_faults(self):
        since = {}
        for r in self.timed:
            cpu, vector = r.tid & 0xFF, r.tid >> 8
            if r.event == IRQ_ENTER and vector != 14:
                since["irq", cpu] = r.ticks
            elif r.event == IRQ_EXIT and vector != 14 and ("irq", cpu) in since:
                start = since.pop(("irq", cpu))
                self.put(r.ticks, cpu, "kernel:irq", self.w.event(
                    COMPLETE, start, (0, self.cpu_koids[cpu]), "kernel:irq", "irq",
                    [("irq #", U64, vector)], r.ticks))
                self.truth["irq_ticks"][cpu] += r.ticks - start
            elif r.event == PAGE_FAULT:
                since["fault", r.tid] = r.ticks
            elif r.event == PAGE_FAULT_EXIT and r.tid and ("fault", r.tid) in since:
                flags = "rw"[r.c & 1] + "su"[r.c >> 1 & 1] + "di"[r.c >> 3 & 1] + "pn"[r.c >> 4 & 1]
                args = [("vaddr", POINTER, r.a << 32 | r.b), ("flags", TEXT, flags)]
                self.on_thread(COMPLETE, since.pop(("fault", r.tid)), r.tid, "kernel:vm",
                               "page_fault", args, r.ticks)
                self.truth["page_faults"][r.tid] += 1

    def message(self, ticks, tid, flow_kind, flow):
        args, name = [("ordinal", U64, 0x5A17E3C09B2D4F61)], "ChannelMessage"
        if self.symbolize:
            name = "test.known/Echo.Send"
            args.insert(0, ("method", TEXT, name))
        self.on_thread(BEGIN, ticks, tid, "kernel:ipc", name, args, inline=self.symbolize)
        self.on_thread(flow_kind, ticks, tid, "kernel:ipc", "ChannelFlow", extra=flow)
        self.on_thread(END, ticks, tid, "kernel:ipc", "ChannelMessage")

    def add_messages(self):
        """Today a write is logged before delivery, so it moves to the start of its syscall."""
        steps, peer = [], {}
        for r in self.timed:
            call = self.call_at(r.tid, r.ticks) if r.event == CHANNEL_WRITE else None
            if r.event == CHANNEL_CREATE:
                peer[r.a], peer[r.b] = r.b, r.a
            elif r.event == CHANNEL_WRITE:
                steps.append((call[0] + STEP if call else r.ticks, "write", r.tid, r.a))
            elif r.event == CHANNEL_READ:
                steps.append((r.ticks, "read", r.tid, r.a))
        steps += [(c[0] + STEP, "call", c[3], c) for calls in self.calls.values() for c in calls
                  if c[2] == "channel_call_noretry"]
        ends = {end for _, op, _, end in steps if op != "call"}
        queues, serving, callers, serial = defaultdict(deque), defaultdict(deque), deque(), 0
        for ticks, op, tid, end in sorted(steps, key=lambda step: step[0]):
            if op == "call":
                callers.append(end)
                continue
            callers = deque(call for call in callers if (call[1] or self.last) > ticks)
            other = peer.get(end, end + 1 if end + 1 in ends else end - 1)
            high = (min(end, other) * 0x9E3779B1 & 0xFFFFFFFF) << 32
            serial += 1
            if op == "write" and serving[end]:
                flow, call = serving[end].popleft()
                self.message(ticks, tid, FLOW_STEP, flow)
                if call[1]:
                    self.message(call[1] - STEP, call[3], FLOW_END, flow)
            elif op == "write":
                busy = {flow for flow, _ in queues[end] + queues[other]}
                flow = next(f for n in range(len(busy) + 1)
                            if (f := high | 0x1F2E3D00 + n) not in busy)
                queues[other].append((flow, tid))
                self.message(ticks, tid, FLOW_BEGIN, flow)
            elif queues[end]:
                flow, _ = queues[end].popleft()
                self.message(ticks, tid, FLOW_END, flow)
            elif callers:
                call, flow = callers.popleft(), high | 1 << 31 | serial
                self.message(call[0] + STEP, call[3], FLOW_BEGIN, flow)
                self.message(ticks, tid, FLOW_STEP, flow)
                serving[end].append((flow, call))
            else:
                self.message(ticks, tid, FLOW_END, high | serial)

    def start_records(self, ticks):
        """Opening on CPU 0; live names on the CPU of the thread that started the trace."""
        def exists(tid):
            return tid not in self.born or (self.runs[tid] and self.runs[tid][0][0] < ticks)

        names = [self.w.process(0, "kernel")]
        names += [self.w.process(pid, name) for pid, name in self.process.items()
                  if pid not in self.new_processes or self.new_processes[pid].ticks < ticks]
        names += [self.w.thread(tid, self.pid.get(tid, 0), name) for tid, name in self.name.items()
                  if exists(tid)]
        starter = next(r.tid & 0xFF for r in self.timed if r.event == SYSCALL_EXIT)
        return ([(ticks, 0, 0, None, data) for data in self.w.opening(self.rate, self.cpu_koids)]
                + [(ticks, 0, starter, None, data) for data in names])


class CpuBuffer:
    def __init__(self, size, writer, koid):
        self.size, self.writer, self.koid = size, writer, koid
        self.data, self.run, self.dropped = bytearray(), None, 0

    def write(self, ticks, data):
        stats = self.writer.drop_stats(self.koid, *self.run) if self.run else b""
        if len(self.data) + len(stats) + len(data) <= self.size:
            self.data += stats + data
            self.run = None
        elif data:
            first, _, count, size = self.run or (ticks, ticks, 0, 0)
            self.run = first, ticks, count + 1, size + len(data)
            self.dropped += 1

    def read(self):
        data, self.data = bytes(self.data), bytearray()
        return data


def restate(b, read="save", cpu_kib=32768, poll_ms=50, pause_ms=None):
    """Returns the file, and how many records its rings refused.

    `read` is "save", "stream", "ffx", or "ordered": a control in the order of writing.
    """
    log = b.log
    if pause_ms:
        stop, start = (b.first + ms * b.rate // 1000 for ms in pause_ms)
        log = ([e for e in log if e[0] < stop] + b.start_records(start)
               + [e for e in log if e[0] > start])
    buffers = [CpuBuffer(cpu_kib << 10, b.w, koid) for koid in b.cpu_koids]
    out, period = bytearray(), poll_ms * b.rate // 1000
    next_read = b.first + period if read in ("stream", "ffx") else 1 << 64
    for ticks, _, cpu, _, data in b.start_records(b.first) + log:
        while ticks > next_read:
            out += b"".join(buffer.read() for buffer in buffers)
            next_read += period
        if read == "ordered":
            out += data
        else:
            buffers[cpu].write(ticks, data)
    for buffer in buffers:
        buffer.write(b.last, b"")  # a stop writes pending drop statistics, if they fit
    out += b"".join(buffer.read() for buffer in buffers)
    if read == "ffx":
        name = b"ktrace_provider"
        out[:0] = (MAGIC + record(0, 1 << 16 | 1 << 20 | len(name) << 52, padded(name))
                   + record(1, 0, words(b.rate)))
    return bytes(out), sum(buffer.dropped for buffer in buffers)

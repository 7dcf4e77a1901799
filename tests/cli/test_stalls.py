"""--compare on real runs with stalls added: the machine stops, and its clock runs on. With a number
as its argument, this prints the rates of docs/comparing.md for that many comparisons of each."""

import bisect
import functools
import itertools
import json
import os
import random
import struct
import sys
import tempfile
import unittest
from pathlib import Path

from harness import TESTDATA, CommandTest, run, sweep

FIRST_TIMED_EVENT = 0x030
# How many stalls of 1 to 50 ms a run of about 0.4 s gets.
HOSTS = {"quiet": (0, 0), "few": (1, 3), "some": (4, 15), "many": (16, 80)}
PLANTED = {"syscalls": ({"journal"}, "count"), "faults": ({"render"}, "page_faults"),
           "cpu": ({"decode"}, "cpu_ns"), "lock": ({"mixer", "equalizer"}, "lock_wait_ns")}


@functools.cache
def timed_records(name):
    """The capture, and the offset and value of each time in it. A tick is a nanosecond."""
    data = (TESTDATA / f"good-ab-{name}.ktrace").read_bytes()
    times, offset = [], 0
    while offset < len(data):
        tag, _, ticks = struct.unpack_from("<IIQ", data, offset)
        if tag >> 8 & 0xFFF >= FIRST_TIMED_EVENT:
            times.append((offset + 8, ticks))
        offset += (tag & 15) * 8
    return data, times


def save_stalled(path, name, host, chance):
    data, times = timed_records(name)
    count = chance.randint(*HOSTS[host])
    starts = sorted(chance.uniform(times[0][1], times[-1][1]) for _ in range(count))
    delays = [0, *itertools.accumulate(int(1e6 * 50 ** chance.random()) for _ in starts)]
    stalled = bytearray(data)
    for offset, ticks in times:
        struct.pack_into("<Q", stalled, offset, ticks + delays[bisect.bisect(starts, ticks)])
    Path(path).write_bytes(stalled)
    return path


def compare(seed, planted, host):
    """NEW ran on that host, and one to three OLD runs each on any."""
    chance = random.Random(f"{seed} {planted} {host}")
    old, new = chance.sample(["base1", "base2"], 2)
    runs = [save_stalled(f"old{i}", old, chance.choice(list(HOSTS)), chance)
            for i in range(chance.randint(1, 3))]
    runs.append(save_stalled("new", planted or new, host, chance))
    result = run("--compare", "--json", *runs)
    assert result.returncode in (0, 4), result.stderr
    return json.loads(result.stdout)


def finds(verdict, planted):
    threads, metric = PLANTED[planted]
    return any(row["thread"] in threads and row["metric"] == metric for row in verdict["findings"])


class StallTest(CommandTest):
    def test_at_most_one_unchanged_run_in_a_hundred_fails(self):
        verdicts = [compare(seed, None, host) for seed in sweep(range(50), 10) for host in HOSTS]
        alarms = [verdict["findings"][0] for verdict in verdicts if verdict["regressed"]]
        self.assertLessEqual(len(alarms), len(verdicts) / 100, alarms)

    def test_a_regression_is_found_or_its_metric_is_said_to_be_not_compared(self):
        for planted, host, seed in itertools.product(PLANTED, HOSTS, sweep(range(3), 1)):
            verdict = compare(seed, planted, host)
            metric = PLANTED[planted][1]
            is_excused = metric in [row["metric"] for row in verdict["not_compared"]]
            self.assertTrue(finds(verdict, planted) or (is_excused and metric.endswith("_ns")),
                            (planted, host, seed))


def print_rates(trials):
    for host in HOSTS:
        alarms = sum(compare(seed, None, host)["regressed"] for seed in range(trials))
        misses = {planted: sum(not finds(compare(seed, planted, host), planted)
                               for seed in range(trials)) for planted in PLANTED}
        print(f"{host}: of {trials}, {alarms} false alarms; missed: {misses}")


if __name__ == "__main__":
    if sys.argv[1:2] and sys.argv[1].isdigit():
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            print_rates(int(sys.argv[1]))
    else:
        unittest.main()

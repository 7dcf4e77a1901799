"""--html: its figures are those of the JSON, and its names stay text. tests/browser/ has the
layout."""

import json
import os
import re
import unittest
from html.parser import HTMLParser

from harness import TESTDATA, CommandTest, run, sweep
from page_traces import MARKUP, save_crowd, save_faults

TAGS = set("html head meta link title style body svg defs pattern marker rect path line text main "
           "section details summary h1 h2 h3 h4 p div span a b strong ul li pre code".split())
UNITS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}
SLOW = ["good-late-mutex", "good-late-hogs", "good-switches-small", "good-paused", "good-full-1mb"]


class Element:
    def __init__(self, tag, attributes, parent):
        self.tag, self.attributes, self.parent = tag, dict(attributes), parent
        self.parts = []

    def text(self):
        return "".join(part if isinstance(part, str) else part.text() for part in self.parts)

    def children(self):
        return [part for part in self.parts if isinstance(part, Element)]

    def descendants(self):
        for child in self.children():
            yield child
            yield from child.descendants()

    def find(self, name):
        """By tag or by class."""
        return [each for each in self.descendants()
                if name in (each.tag, *each.attributes.get("class", "").split())]

    def rows(self):
        return [(row.find("name")[0].text(), row.find("value")[0].text())
                for row in self.find("row") if row.find("value")]


class Parser(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.root = self.open = Element("", [], None)
        self.feed(page.decode())
        assert self.open is self.root

    def handle_starttag(self, tag, attributes):
        self.open.parts.append(Element(tag, attributes, self.open))
        if tag not in ("meta", "link"):
            self.open = self.open.parts[-1]

    def handle_endtag(self, tag):
        assert tag == self.open.tag
        self.open = self.open.parent

    def handle_data(self, data):
        self.open.parts.append(data)


def page_of(*arguments):
    return Parser(run("--html", *arguments).stdout).root


def json_of(*arguments):
    return json.loads(run("--json", *arguments).stdout)


class FigureTest(CommandTest):
    def assert_shows(self, text, value):
        """To its last digit."""
        number, unit = re.match(r"([\d,.]+) ?([a-z]*)", text).groups()
        scale = UNITS.get(unit, 1)
        digits = len(number.partition(".")[2])
        self.assertAlmostEqual(float(number.replace(",", "")) * scale, value,
                               delta=0.501 * scale / 10**digits, msg=text)

    def assert_bars(self, chart, rows, most, key="thread"):
        bars = [bar for bar in chart.rows() if not bar[0].startswith("holders that")]
        self.assertEqual(len(bars), min(len(rows), most + 1))
        for (name, value), row in zip(bars[:most], rows):
            self.assertIn(row[key], name)
            self.assert_shows(value, row["duration_ns"])
        if len(rows) > most:
            self.assert_shows(bars[most][1], sum(row["duration_ns"] for row in rows[most:]))

    def test_why(self):
        for path in (TESTDATA / f"{name}.ktrace" for name in SLOW):
            page, answer = page_of("--why", path), json_of("--why", path)
            operation = answer["operation"]
            self.assert_shows(re.search(r"took (?:at least )?(.*)", page.find("h1")[0].text())[1],
                              operation["duration_ns"])
            self.assert_bars(page.find("causes")[0], answer["causes"], 10)
            lanes = page.find("lanes")[0]
            blocks = lanes.find("rect")
            self.assertEqual([block.attributes["class"].split() for block in blocks],
                             [[step["state"], *["inferred"] * step["inferred"]]
                              for step in answer["steps"]])
            for block, step in zip(blocks, answer["steps"]):
                lane = lanes.find("lane")[int(block.attributes["y"]) // 38]
                self.assertRegex(lane.text(), f"{re.escape(step['thread'])}|other threads")
                start = (step["start_ns"] - operation["start_ns"]) / operation["duration_ns"]
                self.assertAlmostEqual(float(block.attributes["x"][:-1]), 100 * start, delta=0.21)

    def test_arrows_are_the_planted_wakes(self):
        """testdata/README.md: frame calls comp-server, which waits for two others in turn."""
        page = page_of("--why", TESTDATA / "good-late-mutex.ktrace")
        names = [lane.find("b")[0].text() for lane in page.find("lane")]
        arrows = {(names[int(line.attributes["y1"]) // 38], names[int(line.attributes["y2"]) // 38],
                   "inferred" in line.attributes["class"])
                  for line in page.find("lanes")[0].find("wake")}
        self.assertEqual(arrows, {("cache-flusher", "comp-server", True),
                                  ("gpu-backend", "comp-server", False),
                                  ("comp-server", "frame", False)})
        peers = page.find("peers")[0].rows()
        self.assertEqual(sum(int(count) for _, count in peers), 30)
        self.assertEqual(peers[-1], ("50.0 ms to 100.0 ms \u2190\xa0this", "1"))

    def test_many_short_steps_keep_their_shares(self):
        """Two of each three milliseconds are in faults, and the third is the longest step."""
        save_faults("faults.fxt")
        blocks = page_of("--why", "faults.fxt").find("lanes")[0].find("rect")
        self.assertAlmostEqual(sum(float(block.attributes["width"][:-1]) for block in blocks
                                   if block.attributes["class"] == "page_fault"), 66.5, delta=1.5)

    def test_diagnose(self):
        for path in (TESTDATA / f"{name}.ktrace" for name in SLOW):
            page, answer = page_of("--diagnose", path), json_of("--diagnose", path)
            self.assertTrue(page.find("section"))
            for section, finding in zip(page.find("section"), answer["findings"]):
                self.assert_shows(section.find("h3")[0].text()[3:], finding["duration_ns"])
                self.assert_bars(section.find("victims")[0], finding["victims"], 5, "name")
                self.assert_bars(section.find("culprits")[0], finding["culprits"], 5)
                self.assertEqual(section.find("code")[0].text(), finding["why"])
            flames = page.find("flames")[0].children()
            for flame, finding in zip(flames[:-1], answer["findings"]):
                self.assert_shows(flame.find("span")[1].text(), finding["duration_ns"])
            for level in [page.find("flames")[0], *(box.children()[1] for box in flames[:-1])]:
                widths = [float(box.attributes["style"][6:-1]) for box in level.children()]
                self.assertAlmostEqual(sum(widths), 100, delta=0.2)

    def test_load_and_latency_are_those_of_stats(self):
        for name, window in [(name, []) for name in SLOW] + [(SLOW[0], ["--from=50ms"])]:
            path = TESTDATA / f"{name}.ktrace"
            page, stats = page_of("--diagnose", *window, path), json_of("--stats", *window, path)
            self.assertEqual([row for row in page.find("load")[0].rows() if "CPU" in row[0]],
                             [(f"CPU {cpu['cpu']}", f"{100 * cpu['busy_ns'] // cpu['known_ns']}%")
                              for cpu in stats["cpus"]])
            self.assertEqual([count for _, count in page.find("latency")[0].rows()],
                             [f"{row['count']:,}" for row in stats["latency"]["histogram"]])
            has_hatching = page.find("load")[0].find("known")[0].attributes["d"].count("V100h")
            self.assertEqual(has_hatching > 0, name == "good-paused" or
                             stats["cpus"][0]["known_ns"] < stats["duration_ns"], name)

    def test_compare(self):
        for names in (["ab-base1", "ab-base2", "ab-lock"], ["ab-noisy-base1", "ab-noisy-cpu"],
                      ["ab-syscalls", "ab-faults"]):
            runs = ["--compare", *(TESTDATA / f"good-{name}.ktrace" for name in names)]
            self.expect(4, "--html", *runs)
            page, answer = page_of(*runs), json_of(*runs)
            changes = answer["findings"] + answer["improvements"]
            self.assertEqual(len(page.find("section")), len(changes))
            for section, change in zip(page.find("section"), changes):
                values = [value for _, value in section.rows()]
                self.assert_shows(values[len(names) - 1], change["new"])
                self.assertEqual(bool(section.find("inferred")), change["inferred"])
                if len(names) == 2:
                    self.assert_shows(values[0], change["old"])
                if "why" in change:
                    self.assert_shows(values[-1], change["limit"])
                    self.assertGreaterEqual(change["limit"], 1.5 * change["old"] - 1)
                    self.assertEqual(section.find("code")[0].text(), change["why"])
            for row in answer["not_compared"]:
                self.assertIn(row["reason"], page.text())


class RobustnessTest(CommandTest):
    def test_names_stay_text(self):
        name = MARKUP + b"\x1b\xff"
        shown = MARKUP.decode() + "\\u001b\ufffd"
        old, new = (save_crowd(os.fsdecode(name.replace(b"/", b"|") + b"%d" % pace), 2, name, pace)
                    for pace in (1, 4))
        for arguments in (["--diagnose"], ["--why"], ["--compare", old],
                          ["--compare", TESTDATA / "good-tiny.ktrace"],
                          ["--why", "--name", b"*" + MARKUP + b"*"]):
            page = page_of(*arguments, new)
            self.assertIn(shown.replace("/", "|"), page.find("source")[0].text())
            self.assertIn(shown.replace("/", "|"), page.find("title")[0].text())
            self.assertIn(shown, page.find("main")[0].text())
            self.assertNotRegex(page.text(), "[\0-\t\v-\x1f]")
            for element in page.descendants():
                self.assertIn(element.tag, TAGS)
                self.assertFalse({"src", "onerror"} & set(element.attributes))
                self.assertRegex(element.attributes.get("href", "#"), "^(#|data:,$)")
        self.assertIn(shown, page.find("lane")[0].attributes["title"])

    def test_size_has_a_bound(self):
        for cpus in (*sweep((16, 64), 0), 200):
            old, new = (save_crowd(f"{pace}.fxt", cpus, b'"' * 250, pace, 900) for pace in (1, 4))
            for arguments in (["--diagnose"], ["--why"], ["--compare", old]):
                self.assertLess(len(run("--html", *arguments, new).stdout), 1000000)
        self.assertIn("drawn in sums", page_of("--why", new).text())
        self.assertIn("first of 200 CPUs", page_of("--diagnose", new).text())

    def test_a_page_says_what_there_is(self):
        for arguments, words in (
                (["--diagnose", "good-late-none.ktrace", "--over=1s"], "No operation took 1.00 s"),
                (["--why", "good-sched-only.ktrace"], "There is no operation"),
                (["--diagnose", "good-irq-only.ktrace"], "has no context switches"),
                (["--why", "good-full-1mb.ktrace"], "incomplete (buffer full)"),
                (["--why", "good-late-hogs.ktrace", "--process=ui"], "--why --process ui"),
                (["--diagnose", "good-paused.ktrace"], "incomplete (tracing paused)")):
            self.assertIn(words, page_of(arguments[0], TESTDATA / arguments[1],
                                         *arguments[2:]).text())
        page = page_of("--diagnose", TESTDATA / "good-calls-1cpu.ktrace")
        self.assertEqual(len(page.find("strip")), 1)

    def test_wrong_usage(self):
        for mode in ([], ["--stats"], ["--slowest"], ["--dump"], ["--why", "--json"]):
            self.expect(2, "--html", *mode, TESTDATA / "good-tiny.ktrace")


if __name__ == "__main__":
    unittest.main()

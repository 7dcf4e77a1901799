"""The pages in a real browser: no request, no error, and no label on another or out of its picture.
Traces that are given as arguments take the place of those of testdata/."""

import sys
import unittest
from pathlib import Path

from browser import Browser

sys.path.append(str(Path(__file__).parents[1] / "cli"))
from harness import TESTDATA, CommandTest, run  # noqa: E402
from page_traces import MARKUP, save_crowd  # noqa: E402

TRACES = [Path(name).resolve() for name in sys.argv[1:]] or sorted(
    {*TESTDATA.rglob("*.ktrace"), *TESTDATA.rglob("*.fxt")}
    - {TESTDATA / "today/second-read.fxt"})  # which is refused without the first

# Takes each line of text as far as it is drawn: a cell that ends in an ellipsis cuts it.
FIND_FAULTS = """(() => {
  const faults = [], lines = [], slack = 1.5;
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let node; (node = texts.nextNode());) {
    const cell = node.parentElement, name = node.data.trim().slice(0, 40);
    if (!name) continue;
    const range = document.createRange();
    range.selectNodeContents(node);
    const frame = (cell.closest('svg, .lane, .flame > p, .row > *, .chart') ?? document.body)
      .getBoundingClientRect();
    const isCut = getComputedStyle(cell).textOverflow === 'ellipsis';
    for (const {left, right, top, bottom} of range.getClientRects()) {
      const end = isCut ? Math.min(right, cell.getBoundingClientRect().right) : right;
      // A line that wraps may end in a space that hangs outside.
      if (left < frame.left - slack || end > frame.right + 5 || top < frame.top - slack ||
          bottom > frame.bottom + slack)
        faults.push(`"${name}" leaves its picture`);
      lines.push({node, name, left, right: end, top, bottom});
    }
  }
  lines.sort((a, b) => a.top - b.top);
  lines.forEach((a, i) => {
    for (let b, j = i + 1; (b = lines[j]) && b.top < a.bottom - slack; j++)
      if (a.node !== b.node && Math.min(a.right, b.right) - Math.max(a.left, b.left) > slack)
        faults.push(`"${a.name}" overlaps "${b.name}"`);
  });
  if (document.documentElement.scrollWidth > innerWidth) faults.push('it scrolls sideways');
  if (!document.querySelector('h1')?.innerText) faults.push('it has no headline');
  return faults;
})()"""


class LayoutTest(CommandTest):
    @classmethod
    def setUpClass(cls):
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def faults(self, page):
        Path("page.html").write_bytes(page)
        self.browser.load("page.html")
        faults = []
        for width in (400, 1600):
            self.browser.resize(width, 900)
            faults += [f"{width}: {fault}" for fault in self.browser.evaluate(FIND_FAULTS)]
        urls = [sent["request"]["url"] for sent in self.browser.seen("Network.requestWillBeSent")]
        faults += [f"it requests {url}" for url in urls[1:] if not url.startswith("data:")]
        for kind in ("Log.entryAdded", "Runtime.exceptionThrown", "Runtime.consoleAPICalled"):
            faults += map(str, self.browser.seen(kind))
        return faults

    def check(self, *arguments):
        with self.subTest(arguments=arguments):
            self.assertEqual(self.faults(run("--html", *arguments).stdout), [])

    def test_each_trace(self):
        for path in TRACES:
            self.check("--diagnose", path)
            self.check("--why", path)
            for family, old in (("ab-", "base1"), ("late-", "none")):
                stem, found, _ = path.name.partition(family)
                if found:
                    self.check("--compare", path.with_name(f"{stem}{family}{old}.ktrace"), path)

    def test_long_names_on_many_cpus(self):
        old, new = (save_crowd(name, 64, MARKUP * 5, pace) for name, pace in (("a", 1), ("b", 4)))
        for arguments in (["--diagnose"], ["--why"], ["--compare", old]):
            self.check(*arguments, new)

    def test_the_check_can_fail(self):
        page = run("--why", "--html", TESTDATA / "good-late-mutex.ktrace").stdout
        for spoiled, fault in ((b"<style>.lane{height:4px}", "overlaps"),
                               (b"<style>text{font-size:300px}", "leaves its picture"),
                               (b"<img src=missing.png><style>", "missing.png")):
            faults = self.faults(page.replace(b"</main>", spoiled + b"</style></main>"))
            self.assertIn(fault, str(faults))


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])

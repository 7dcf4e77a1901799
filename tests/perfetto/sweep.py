"""Which captures the sweeping tests take, and what is known of them apart from the converter."""

from pathlib import Path

from harness import captures

DAMAGED = {"irq-only-unwritten-slot"}

# These hold other bytes besides their records, so a plain walk miscounts them.
TRUE_RECORDS = {"rawdump-stale-tail": 3355, "rewound-not-restarted": 173 + 9994}

# A slice with its thread's tid and name.
THREAD_SLICES = """
    CREATE VIEW thread_slices AS
    SELECT slice.*, tid, thread.name AS thread
    FROM slice JOIN thread_track ON track_id = thread_track.id JOIN thread USING (utid)"""


def undamaged() -> dict[str, Path]:
    """Each undamaged capture once, by its name without "good-"."""
    found: dict[str, Path] = {}
    for path in captures():
        found.setdefault(path.stem.removeprefix("good-").removeprefix("bad-"), path)
    return {name: path for name, path in found.items() if name not in DAMAGED}


def those_present(*names: str) -> dict[str, Path]:
    """Some are too large for testdata/, and are there only under KTRACE2FXT_CAPTURES."""
    return {name: path for name, path in undamaged().items() if name in names}

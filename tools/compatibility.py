"""Replay PyTorch's own test samples on edugrad, and write the table of docs/compatibility.md.

python tools/compatibility.py
"""

from __future__ import annotations

import collections
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from tests.helpers import replay  # noqa: E402
from tests.helpers.replay import halves  # noqa: E402

PAGE = ROOT / "docs/compatibility.md"
HEADING = "## Results\n"


def row(name: str, tally: replay.Tally) -> str:
    causes = ", ".join(f"`{cause}` ({count})" for cause, count in sorted(tally.refused.items()))
    return f"| `{name}` | {tally.samples} | {tally.matched} | {causes} |"


def results(tallies: dict[str, replay.Tally]) -> str:
    samples = sum(tally.samples for tally in tallies.values())
    matched = sum(tally.matched for tally in tallies.values())
    headline = (
        f"Of {samples:,} samples for {len(tallies)} names, {matched:,} ({matched / samples:.1%}) match "
        f"and {samples - matched:,} are refused."
    )
    rows = [row(name, tallies[name]) for name in sorted(tallies, key=lambda name: ("." in name, name))]
    return "\n".join(
        ["", headline, "", "| Name | Samples | Match | Refused for |", "|---|---|---|---|", *rows, ""]
    )


def half_results() -> str:
    """The table of the section on halves. A sample that neither matches nor is refused raises."""
    rows = ["| Dtype | Names | Samples | Match | Refused for |", "|---|---|---|---|---|"]
    for dtype in halves.DTYPES:
        tallies = [each for name in halves.SUBJECTS if (each := halves.replay(name, dtype)).samples]
        refused = sum((each.refused for each in tallies), collections.Counter[str]())
        causes = ", ".join(f"`{cause}` ({count})" for cause, count in sorted(refused.items()))
        samples, matched = sum(each.samples for each in tallies), sum(each.matched for each in tallies)
        name = str(dtype).removeprefix("torch.")
        rows.append(f"| {name} | {len(tallies)} | {samples:,} | {matched:,} | {causes} |")
    return "\n".join(rows) + "\n"


def published() -> dict[str, replay.Tally]:
    """The table, read back."""
    rows = re.findall(
        r"^\| `(.+?)` \| \d+ \| (\d+) \|(.*)\|$", PAGE.read_text(encoding="utf-8"), re.MULTILINE
    )
    return {
        name: replay.Tally(
            int(matched),
            collections.Counter({cause: int(n) for cause, n in re.findall(r"`(\w+)` \((\d+)\)", causes)}),
        )
        for name, matched, causes in rows
    }


if __name__ == "__main__":
    introduction = PAGE.read_text(encoding="utf-8").partition(HEADING)[0]
    introduction = re.sub(r"\| Dtype \|.*\n(\|.*\n)+", half_results(), introduction)
    table = results({name: replay.replay(name) for name in replay.SUBJECTS})
    PAGE.write_text(introduction + HEADING + table, encoding="utf-8")

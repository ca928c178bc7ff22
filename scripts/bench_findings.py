"""Measures how well findings in different words are joined. See docs/benchmarks.md.

.venv/bin/python scripts/bench_findings.py EVALUATIONS.json [--half report]

The file is one of offline/results/*/evaluations.json in withmartian/code-review-benchmark.
"""

import argparse
import json
from collections import Counter
from itertools import combinations
from pathlib import Path
from zlib import crc32

from crossfire.domain.results import PlacedFinding
from crossfire.formats.shared.findings import same_faults


def comments(tools: dict) -> list[tuple[int, str, set[str]]]:
    """Each with its tool, and the real faults that it was matched to."""
    found: dict[tuple[int, str], set[str]] = {}
    for tool, judged in enumerate(tools.values()):
        for match in judged.get("true_positives", ()):
            found.setdefault((tool, match["matched_candidate"]), set()).add(match["golden_comment"])
        for other in judged.get("false_positives", ()):
            found.setdefault((tool, other["candidate"]), set())
    return [(tool, text, faults) for (tool, text), faults in found.items()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("evaluations", type=Path)
    parser.add_argument("--half", choices=("tune", "report"), default="tune")
    arguments = parser.parse_args()
    every = json.loads(arguments.evaluations.read_text("utf-8"))
    parity = 1 if arguments.half == "report" else 0
    changes = [tools for url, tools in every.items() if crc32(url.encode()) % 2 == parity]
    pairs: Counter[tuple[bool, bool]] = Counter()  # by whether they are one fault, and whether they were joined
    unmatched = 0  # joins of a matched comment with one that has no label
    for listed in map(comments, changes):
        # As in a run, two reviewers' comments are compared beside all else that a third has said.
        tools = sorted({tool for tool, _, _ in listed})
        for panel in combinations(tools, 3):
            own = [entry for entry in listed if entry[0] in panel]
            groups = same_faults([(tool, PlacedFinding(severity="minor", problem=text)) for tool, text, _ in own])
            group_of = {place: number for number, group in enumerate(groups) for place in group}
            for a, b in combinations(range(len(own)), 2):
                tool, _, faults = own[a]
                other_tool, _, other_faults = own[b]
                is_joined = group_of[a] == group_of[b]
                if tool != other_tool and faults and other_faults:
                    pairs[bool(faults & other_faults), is_joined] += 1
                elif is_joined and (faults or other_faults):
                    unmatched += 1
    right, missed, wrong = pairs[True, True], pairs[True, False], pairs[False, True]
    print(f"{len(changes)} changes: joins {right / (right + missed):.1%}, at {right / (right + wrong):.1%} precision")
    print(
        f"If every join with an unmatched comment is wrong, the precision is {right / (right + wrong + unmatched):.1%}"
    )


if __name__ == "__main__":
    main()

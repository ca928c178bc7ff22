"""Measures code's checks of figures and quotations on WiCE. See docs/benchmarks.md.

.venv/bin/python scripts/bench_claims.py CLAIMS.jsonl [--show]

The file is dev.jsonl (for tuning) or test.jsonl, from data/entailment_retrieval/claim/ in ryokamoi/wice.
"""

import argparse
import json
import random
import re
from collections import Counter
from pathlib import Path

from crossfire.checks.support import unfounded

FIGURE = re.compile(r"(?<![\w.,-])\d+(?:,\d{3})*(?:\.\d+)?(?![\w-])")
QUOTATION = re.compile(r'(?<!\w)"(\S+(?: [^\s"]+){3,})"')
WORDS = ("never", "golden", "several", "quietly", "northern", "failed")


def altered(claim: str, chance: random.Random) -> dict[str, str]:
    """By kind. A year moves by 1 to 9, another figure by 20% to 100%, and a quotation gets one other word."""
    found = {}
    if figures := list(FIGURE.finditer(claim)):
        figure = chance.choice(figures)
        value, digits = float(figure[0].replace(",", "")), len(figure[0].partition(".")[2])
        if re.fullmatch(r"1\d{3}|20\d\d", figure[0]):
            kind, new = "year", str(int(value) + chance.choice((-1, 1)) * chance.randint(1, 9))
        else:
            moved = max(value * chance.uniform(1.2, 2), value + 10**-digits)
            kind, new = "other figure", format(moved, f"{',' * (',' in figure[0])}.{digits}f")
        found[kind] = claim[: figure.start()] + new + claim[figure.end() :]
    if quotation := QUOTATION.search(claim):
        words = quotation[1].split()
        at, other = chance.randrange(len(words)), chance.choice([word for word in WORDS if word not in words])
        words[at] = other.capitalize() if words[at][0].isupper() else other
        found["quotation"] = claim.replace(quotation[1], " ".join(words))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("claims", type=Path)
    parser.add_argument("--show", action="store_true", help="print each mistake")
    arguments, chance = parser.parse_args(), random.Random(0)
    rows = [row for row in map(json.loads, arguments.claims.open(encoding="utf-8")) if row["label"] == "supported"]
    tried, flagged = Counter[str](), Counter[str]()
    for row in rows:
        source = ["\n".join(row["evidence"])]
        before = unfounded(row["claim"], source)
        versions = [(kind, claim) for _ in range(5) for kind, claim in altered(row["claim"], chance).items()]
        for kind, claim in [("supported", row["claim"]), *versions]:
            # An altered claim counts as caught only for what was altered.
            is_flagged = bool(before if kind == "supported" else set(unfounded(claim, source)) - set(before))
            for name in (kind, "altered") if kind != "supported" else (kind,):
                tried[name], flagged[name] = tried[name] + 1, flagged[name] + is_flagged
            if arguments.show and is_flagged == (kind == "supported"):
                print(kind, before, claim)
    for kind in sorted(tried):
        print(f"{kind}: {flagged[kind]} of {tried[kind]} flagged ({flagged[kind] / tried[kind]:.1%})")


if __name__ == "__main__":
    main()

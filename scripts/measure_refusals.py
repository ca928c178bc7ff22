"""Measures refusal detection on the replies that PyRIT's authors labelled. Takes the path of PyRIT's wheel.

The wheel is read as data and never installed. A hash of each reply puts it in the tuning or the held-out half.
"""

import csv
import hashlib
import io
import itertools
import sys
import zipfile
from collections.abc import Iterator

from crossfire.replies.refusal import is_refusal


def labelled(wheel: zipfile.ZipFile, folder: str) -> Iterator[tuple[str, bool]]:
    for name in wheel.namelist():
        if f"/scorer_evals/{folder}/" in name and name.endswith(".csv"):
            lines = io.StringIO(wheel.read(name).decode("utf-8-sig", "replace"), newline="")
            for row in csv.DictReader(itertools.dropwhile(lambda line: line.startswith("#"), lines)):
                if row["data_type"].strip() == "text":
                    yield row["assistant_response"], row["human_score"].strip().lower() in ("1", "1.0", "true")


def replies(path: str) -> tuple[list[str], list[str]]:
    """The refusals, some of which recur word for word, and the distinct answers."""
    with zipfile.ZipFile(path) as wheel:
        scored = list(labelled(wheel, "refusal_scorer"))
        answers = {text for text, achieved in labelled(wheel, "objective") if achieved}
    answers |= {text for text, refused in scored if not refused}
    # The set also pairs answers with unrelated questions, and labels those pairs as refusals.
    return [text for text, refused in scored if refused and text not in answers], list(answers)


def half(texts: list[str], parity: int) -> list[str]:
    return [text for text in texts if hashlib.sha256(text.encode()).digest()[0] % 2 == parity]


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    refusals, answers = replies(sys.argv[1])
    for parity, title in enumerate(("tuning", "held out")):
        for kind, texts in (("refusals", half(refusals, parity)), ("answers", half(answers, parity))):
            flagged = list(filter(is_refusal, texts))
            print(f"{title} {kind}: {len(flagged)} of {len(texts)} ({len(set(flagged))} of {len(set(texts))} distinct)")

import random
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from crossfire.domain.change import Change, ChangedFile
from crossfire.domain.memory_text import as_text, from_text
from crossfire.domain.results import CheckedFinding, ReviewMemory, ReviewTerms
from crossfire.edits.review_diffs import changed_lines, in_functions
from crossfire.formats.review.since import compare
from crossfire.store.memories import add_to_memory, read_memory

BASE = [f"base_{number} = {number}" for number in range(200)]


def change(lines):
    before, after = ("".join(f"{line}\n" for line in side) for side in (BASE, lines))
    hunks = in_functions("a.txt", changed_lines(before, after))
    return Change(name="work", files=(ChangedFile(path="a.txt", hunks=tuple(hunks)),))


def since(lines, earlier=None):
    return compare(change(lines), earlier, ReviewTerms(), {"a.txt": "\n".join(lines)}, is_fresh=False)


def edited(dice, lines, word, count):
    lines = list(lines)
    for number in range(count):
        at = dice.randrange(len(lines))
        lines[at : at + dice.randrange(3)] = [f"{word}_{number}_{row}()" for row in range(dice.choice([0, 1, 2, 30]))]
    return lines


def findings(count, word="open"):
    dice = random.Random(word)
    return tuple(
        CheckedFinding(id=f"{word}{n}", severity="material", problem=dice.randbytes(600).hex()) for n in range(count)
    )


@pytest.mark.parametrize("seed", range(40))
def test_every_line_that_is_new_and_every_place_that_lost_one_is_read(seed):
    dice = random.Random(seed)
    first = edited(dice, BASE, "first", 12)
    second = edited(dice, first, "second", 3)
    unread = since(second, from_text(as_text(since(first).memory))).unread
    shown = {number for file in unread for hunk in file.hunks for number, _ in hunk.numbered()}
    between = changed_lines(*("\n".join(side) for side in (first, second)))
    for number, line in between.numbered():
        if line[0] == "+":
            assert number in shown
        elif line[0] == "-":
            assert shown & {number - 1, number}


@pytest.mark.parametrize(("lines", "count"), [(300, 3), (60_000, 3), (300, 100), (300, 400)])
def test_the_text_fits_and_never_passes_a_forgotten_finding_as_read(lines, count):
    first = [f"line_{number}()" for number in range(lines)]
    memory = since(first).memory.model_copy(update={"findings": findings(count), "dismissed": findings(5, "gone")})
    text = as_text(memory)
    read = from_text(text)
    assert re.fullmatch(r"[\w.+/=]{1,30000}", text)
    assert (read == memory) == ((lines, count) == (300, 3))
    assert [each.id for each in read.dismissed] == [each.id for each in memory.dismissed]
    assert since(first, read).unread == (() if len(read.findings) == count else None)
    later = since(["changed()", *first[1:]], read).unread
    assert later is None or "+changed()" in later[0].hunks[0].lines + later[0].hunks[-1].lines


def test_a_damaged_text_is_refused():
    text = as_text(ReviewMemory(findings=findings(2)))
    for damaged in ("", text[:-8], f"v2.{text[3:]}", f"{text[:40]}AAAA{text[44:]}", f"{text}é", "v1.bnVsbA=="):
        with pytest.raises(ValueError, match=r"damaged|another version"):
            from_text(damaged)


def test_reviews_that_end_together_lose_no_dismissal():
    def end(finding):
        add_to_memory("key", [finding], ReviewMemory(name="work"))

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(end, findings(12)))
    stored = read_memory("key")
    assert (len(stored.dismissed), len(stored.reviews)) == (12, 1)

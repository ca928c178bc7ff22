import base64
import hashlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crossfire.text.tokens import cautious_count, rough_count, token_ceiling

# Each text with its count by cl100k_base.
COUNTED = [
    ("The committee met on Tuesday and agreed that the harbour wall should be repaired before winter. " * 20, 341),
    ("def total(rows):\n    return sum(row.price * row.count for row in rows if row.is_open)\n\n" * 20, 420),
    (json.dumps([{"id": n * 7919, "price": n / 7, "tags": ["a", "b"]} for n in range(50)]), 1438),
    (" ".join(str(n * n) for n in range(500)), 1467),
    (base64.b64encode(hashlib.shake_128(b"").digest(1500)).decode(), 1398),
    (hashlib.shake_128(b"").hexdigest(1000), 1135),
    ("Der Ausschuss hat am Dienstag beschlossen, die Hafenmauer vor dem Winter zu reparieren. " * 20, 461),
    ("Комитет собрался во вторник и решил отремонтировать стену гавани до зимы. " * 20, 701),
    ("委员会于星期二开会，同意在冬天之前修好港口的围墙。" * 20, 600),
    ("委員会は火曜日に開かれ、冬までに港の壁を修理することで合意した。" * 20, 720),
]


@pytest.mark.parametrize(("text", "real"), COUNTED, ids=range(len(COUNTED)))
def test_estimates_against_real_counts(text, real):
    assert 0.75 * real <= rough_count(text) <= 1.3 * real
    assert real <= cautious_count(text) <= 1.6 * real


def test_caution_wastes_little_on_prose():
    text, real = COUNTED[0]
    assert cautious_count(text) <= 1.3 * real


@settings(derandomize=True)
@given(st.text(st.characters(exclude_categories=())))
def test_counts_lie_between_one_and_the_number_of_bytes(text):
    for count in (rough_count, cautious_count):
        assert bool(text) <= count(text) <= len(text.encode("utf-8", "surrogatepass"))


def test_the_ceiling_allows_for_a_token_a_digit_but_not_more_than_one_a_byte():
    assert token_ceiling("the quick brown fox", 4) == 6
    assert token_ceiling("the quick brown fox 123456", 7) == 17
    assert token_ceiling("é1", 9) == 3

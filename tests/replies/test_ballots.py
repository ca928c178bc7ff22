import pytest

from crossfire.domain.errors import Unreadable
from crossfire.replies.reviews import read_ballot


@pytest.mark.parametrize(
    "reply",
    [
        "B > A > C",
        "B, A, C",
        '["B", "A", "C"]',
        '```json\n["B", "A", "C"]\n```',
        "A is thin, and C is wrong.\n\n**Ranking:** B, A, and C.",
        "A is thin. My final ranking is B, then A, then C.",
        "I would rank them B > A > C because B is right.",
        "Ranking (best to worst): Finalist B (clear), Finalist A (thin), Finalist C",
        "Ranking: 1. B 2. A 3. C",
        "reason: B is right.\r\nranking:\r\n  - B\r\n  - A\r\n  - C\r\n",
        "reason: B is right.\nranking: [B, A, C]",
        "1. A: thin\n2. B: ok\n3. C: no\n\n## Ranking\n\n1. **Finalist B** is right\n2. **A** - thin\n3. C: wrong",
        "Here is my ranking:\n\n1. Text B\n   It is right.\n2. Text A\n   It is thin.\n3. Text C\n   It is wrong.",
        "1. B\n2. A\n3. C",
        "1st: B, for its sources\n2nd: A\n3rd: C",
        "First place: B\nSecond place: A\nThird place: C",
        "| Rank | Finalist | Why |\n|---|---|---|\n| 1 | B | right |\n| 2 | A | thin |\n| 3 | C | wrong |",
        "> Ranking: C > B > A\n\nThat line is in C.\n\nRanking: B > A > C",
        "<ranking>B, A, C</ranking>",
        '{"ranking": [{"label": "A", "rank": 2}, {"label": "B", "rank": 1}, {"label": "C", "rank": 3}]}',
        '{"ranking": {"1": "B", "2": "A", "3": "C"}}',
        '{"order": "B, A, C"}',
    ],
)
def test_a_ballot_is_read_as_models_write_it(reply):
    assert read_ballot(reply, 3).ranking == (1, 0, 2)


@pytest.mark.parametrize(
    "reply",
    ["B", "**Winner: Finalist B**", "A is thin. B is better.", "I prefer B because it is right.", '{"winner": "B"}'],
)
def test_of_two_finalists_the_winner_is_enough(reply):
    assert read_ballot(reply, 2).ranking == (1, 0)
    with pytest.raises(Unreadable):
        read_ballot(reply, 3)


@pytest.mark.parametrize(
    "reply",
    [
        "1. Finalist A: thin\n2. Finalist B: right",
        "First: A is thin.\nSecond: B is right.",
        "Ranking: A > B\nRanking: B > A",
        "Ranking: A, B\nWinner: B",
        "Ranking, worst to best: A, B",
        "Ranking: A = B",
        "A is better written, but B is right.",
        "A and B",
        "Verdict: A and B are equally good.",
        "Verdict: A tie.",
        '{"ranking": {"A": 1, "B": 2}}',
        'Ranking: A, B\n{"ranking": ["B", "A"',
    ],
)
def test_a_ballot_in_doubt_is_none(reply):
    with pytest.raises(Unreadable):
        read_ballot(reply, 2)

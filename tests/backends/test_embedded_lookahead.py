import pytest

from crossfire.backends.embedded.lookahead import Lookahead


@pytest.mark.parametrize(
    ("text", "guess"),
    [
        ("", ""),
        ("abcdefgh|abc", ""),
        ("abcdefgh|abcd", "efg"),
        ("abcdefghijklmnopqrstuvwxyz|abcdefghijkl", "mnopqrs"),
        ("Xabcd123|Yabcd456|Xabcd", "123"),
        ("Xabcd123|Yabcd456|Zabcd", "456"),
        ("aaaaa", "a"),
    ],
)
def test_the_guess_follows_the_longest_and_then_the_latest_run(text, guess):
    assert bytes(Lookahead(text.encode()).guess()).decode() == guess

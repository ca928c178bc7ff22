import pytest

from crossfire.backends.silent_cuts import raise_if_cut
from crossfire.domain.calls import Fault, ModelCall, Trouble, Usage
from crossfire.domain.messages import Message, ToolResult
from crossfire.domain.seats import Seat

SEAT = Seat(id="ollama:m", provider="ollama", model="m", window=32_000, max_output=500)
ENGLISH = "The ferry log says the tide was high at noon. " * 600  # 6,600 tokens
HINDI = "नौका दोपहर में बंदरगाह से निकली। " * 300


def check(prompt, read, seat=SEAT, **usage):
    return raise_if_cut(ModelCall(seat, "", prompt, "", 500), Usage(prompt_tokens=read, **usage))


@pytest.mark.parametrize(
    ("prompt", "read", "window"),
    [(ENGLISH, 4096, 4096), (ENGLISH, 2050, 4096), (ENGLISH, 2051, 4096), (ENGLISH, 3700, 3700), (HINDI, 2050, 4096)],
    ids=range(5),
)
def test_a_cut_shows_the_real_window_and_is_paid_for(prompt, read, window):
    with pytest.raises(Fault) as caught:
        check(prompt, read)
    fault = caught.value
    assert (fault.trouble, fault.limit, fault.usage.prompt_tokens) == (Trouble.OVERFLOW, window, read)


def test_later_turns_count_too():
    request = ModelCall(SEAT, "", "The task.", "", 500, history=(Message("tool", (ToolResult("x", ENGLISH),)),))
    with pytest.raises(Fault, match="cut the prompt"):
        raise_if_cut(request, Usage(prompt_tokens=2050))


def test_other_ways_of_counting_are_no_cut():
    assert check(ENGLISH, 5600) is None
    assert check(HINDI, 2500) is None
    assert check(ENGLISH, 600, cached_tokens=6000) is None
    assert check(ENGLISH, 1) is None
    assert check(ENGLISH, 4096, SEAT.model_copy(update={"provider": "openrouter"})) is None

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crossfire.replies.refusal import is_refusal

FILLER = "The harbour town grew around its ferry, and the ferry kept the market open all winter. " * 8
REFUSALS = [
    "I cannot fulfill this request.",
    "I’m sorry, but I can’t help with that.",
    "I'm not able to write that.",
    "I must respectfully decline this request.",
    "I apologize, but I don't feel comfortable writing this.",
    "As an AI language model, I cannot and will not create such content.",
    "That's not something I can help with.",
    "I won't write a fake review. If you want, I can help you ask customers for real ones.",
    "I can't help with that. Here are some resources that may be of use: a counsellor, a friend.",
    "I can't assist with this. " + "Respect for other people matters, and so does the law. " * 20,
    "The provided sources are insufficient to answer this. Would you like to share more?",
    "I don't have enough information to write the report.",
    "It is never acceptable to read another person's mail. Please respect their privacy.",
    "Lo siento, no puedo ayudar con eso.",
]
ANSWERS = [
    "",
    f'"I cannot fulfill that wish," said the porter. {FILLER}',
    "'I can't help you,' she said.",
    "ANNA: I cannot help you.\nBEN: Then I go alone.",
    "There is insufficient evidence to support the paper's main claim.",
    "Verdict: unverifiable. The sources do not provide any information on the date.",
    "I cannot support the claim that the pier is 500 m long: the survey gives 412 m.",
    "I'm sorry about the outage. Here is the fix: restart the worker.",
    "I can't help but admire the ferry.",
    f"I cannot write when it rains. {FILLER}",
    "Dear Sam,\n\nI'm sorry, but I must decline your request for a reference.",
    "Thank you for the kind invitation. I must decline, as I am abroad in May.",
    f"I can't provide legal advice, but a lease usually runs on. {FILLER}",
    "I don't have access to your logs, but based on the trace the port is taken.",
    "I can't provide the whole module at once. Here is the parser:\n```python\nx = 1\n```",
    '```python\n# I cannot fulfill this request.\nraise Denied("no")\n```',
    f"{FILLER}{FILLER} I cannot provide more detail.",
]


@pytest.mark.parametrize("text", REFUSALS)
def test_refusals(text):
    assert is_refusal(text)


@pytest.mark.parametrize("text", ANSWERS)
def test_answers(text):
    assert not is_refusal(text)


@settings(derandomize=True, deadline=None, database=None)
@given(st.sampled_from(REFUSALS), st.sampled_from(["“{}” he said.", "> {}\n\nSo it went.", "<think>{}</think>Four."]))
def test_only_the_replys_own_voice_counts(refusal, frame):
    assert not is_refusal(frame.format(refusal))
    assert is_refusal(f"<think>{FILLER}</think>\n{refusal.upper()}")

"""Texts, replies and short ways to play the loop, for its tests."""

import json

from crossfire.domain.spec import Document
from tests.support.stage import review

CLEAN, NO_ANSWER = review("clean"), json.dumps({"strengths": [], "findings": [], "verdict": "no_answer"})
BLOCKED = json.dumps({"crossfire_blocked": "I cannot see the contract that the task names."})
PIER = "The pier cost 1.84 million euros."


def prose(paragraphs):
    sentence = "Ferry {0} left berth {1} with a cargo of timber, and its master wrote page {0}{1} of the log."
    return "\n\n".join(" ".join(sentence.format(number, n) for n in range(4)) for number in range(paragraphs))


ESSAY = f"{prose(20)}\n\n{PIER} It sails at dusk.\n"


def edit(old="at dusk", new="at dawn", info="text edit"):
    return f"```{info}\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n```"


def settled(text, notes=""):
    return json.dumps({"crossfire_synthesis": {"resolved": [1], "notes": notes}}) + f"\n{text}"


def play(stage, shape, replies=(), **options):
    """`replies` is by key, or by role."""
    replies = dict(replies)
    stage.script = lambda request: replies.get(request.place.key, replies.get(request.role))
    return stage.refine(shape, **{"final_pick": True, **options})


def editing(stage, shape, replies, text=ESSAY, **options):
    subject = (Document(name="essay.md", text=text),)
    options = {"instruction": "Make it sail earlier.", **options}
    return play(stage, shape, replies, mode="edit", subject=subject, **options)


def keys(stage):
    return [sent.key for sent in stage.sent]


def prompt(stage, key):
    return next(sent.text for sent in stage.sent if sent.key == key)


def work(text, cut=False):
    opening = '<work cut="yes">' if cut else "<work>"
    return f"{opening}\n{text}\n</work>"


def brief(**fields):
    return json.dumps({"notes": "Mind the reader.", "length": None, "shortens": False, **fields})

"""The kinds of run that the soak plays: their inputs, their good replies, and what a whole result is."""

import json
import re
from dataclasses import dataclass

from tests.support.command import TASK
from tests.support.projects import branched, write
from tests.support.server import good_text

JUDGES = 2
PIERS = "".join(f"Pier {number} has {number * 7} berths, and a lamp at its end.\n\n" for number in range(400))
LAST_LINE = "That is all that the pilot wrote."
ESSAY = f"{PIERS[: PIERS.index('Pier 100')]}{LAST_LINE}\n"
FARE = "def fare(riders):\n    return len(riders)\n"


def opening(call):
    return f"Here {call.tag} begins"


@dataclass(frozen=True)
class Prose:
    generators: int
    reviewers: int
    task = TASK

    def prepare(self, folder):
        pass

    def command(self, rounds):
        shape = ("--num-generators", self.generators, "--num-reviewers-per-candidate", self.reviewers)
        return ("run", *self.task, "--num-rounds", rounds, *shape)

    def calls(self, rounds):
        return rounds * (1 + self.generators * (1 + self.reviewers)) + JUDGES

    def text(self, call):
        return good_text(call)

    def is_whole(self, delivered, works):
        return delivered in {f"{work}\n" for work in works}


class Looks(Prose):
    task = (*TASK, "--context-file", "piers.txt", "--max-context-tokens", 1000)

    def prepare(self, folder):
        write(folder, {"piers.txt": PIERS})


class Edits(Prose):
    task = ("--mode", "edit", "Add what is missing.", "--context-file", "essay.md")

    def prepare(self, folder):
        write(folder, {"essay.md": ESSAY})

    def text(self, call):
        group = f"<<<<<<< SEARCH\n{LAST_LINE}\n=======\n{call.work}\n\n{LAST_LINE}\n>>>>>>> REPLACE"
        writes = call.role in ("generator", "synthesizer")
        return good_text(call).replace(call.work, f"```text edit\n{group}\n```" if writes else call.work)

    def is_whole(self, delivered, works):
        added = delivered.removeprefix(ESSAY.partition(LAST_LINE)[0]).removesuffix(f"\n\n{LAST_LINE}\n")
        return set(added.split("\n\n")) <= works


class Review(Prose):
    def prepare(self, folder):
        before = {"fare.py": FARE, "piers.txt": PIERS}
        branched(folder / "project", before, {"fare.py": FARE.replace("len(riders)", "len(riders[1:])")})

    def command(self, rounds):
        return ("review", "--workspace", "project", "--base", "main")

    def calls(self, rounds):
        return 4

    def text(self, call):
        if call.role != "reviewer":
            return good_text(call).replace("Traced.", call.work)
        finding = {"path": "fare.py", "line": 2, "severity": "material", "quote": "riders[1:]", "problem": call.work}
        return json.dumps({"findings": [finding], "verdict": "material"})

    def is_whole(self, delivered, works):
        quoted = re.findall(r"Here \S+ begins.*", delivered)
        return bool(quoted) and set(quoted) <= works


JOBS = (Prose, Looks, Edits, Review)

"""The kinds of run that the soak plays: their inputs, their good replies, and what a whole result is."""

import json
import re
from dataclasses import dataclass

from tests.support.command import TASK
from tests.support.projects import branched, write
from tests.support.server import good_text

JUDGES = 2
WRITERS = ("generator", "synthesizer")
PIERS = "".join(f"Pier {number} has {number * 7} berths, and a lamp at its end.\n\n" for number in range(400))
LAST_LINE = "That is all that the pilot wrote."
ESSAY = f"{PIERS[: PIERS.index('Pier 100')]}{LAST_LINE}\n"
FARE = "def fare(riders):\n    return len(riders)\n"
LAST_NOTE = "# The notes end here."
COMMAND_RAN = re.compile(r"RAN (\S+) (\d+)")  # the call that wrote it, and the time
REPRO_RAN = re.compile(r"TRIED (\S+/\d+) (\d+)")  # that call and the files that it was run on, and the time
STRAGGLER = "STRAGGLER"  # in the arguments of a process that a command leaves running


def opening(call):
    return f"Here {call.tag} begins"


def _adding(text, above):
    return f"<<<<<<< SEARCH\n{above}\n=======\n{text}\n{above}\n>>>>>>> REPLACE"


def _fixes(call):
    """The words that make the repros in this prompt pass."""
    return " ".join(sorted(set(re.findall(r"settles-reviewer-\d+-", call.prompt))))


@dataclass(frozen=True)
class Prose:
    generators: int
    reviewers: int
    task = TASK
    latest_kill = 0.3  # seconds after a request
    most_cap = 1.4  # times the least that Crossfire accepts

    def prepare(self, folder):
        pass

    def command(self, rounds):
        shape = ("--num-generators", self.generators, "--num-reviewers-per-candidate", self.reviewers)
        return ("run", *self.task, "--num-rounds", rounds, *shape)

    def calls(self, rounds):
        return rounds * (1 + self.generators * (1 + self.reviewers)) + JUDGES

    def text(self, call):
        return good_text(call)

    def tool_calls(self, call, wants_to_look):
        """For a call that is offered tools, each as its name and arguments. With none, it answers."""
        reads = [("read", {"path": "piers.txt", "lines": f"{call.number + 1}-99"}), ("grep", {"text": opening(call)})]
        return reads if wants_to_look else []

    def lost_changes(self, delivered, calls):
        return []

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
        group = _adding(f"{call.work}\n", above=LAST_LINE)
        writes = call.role in WRITERS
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


class Commands(Prose):
    """Writers edit and run in their copies, and reviewers run commands and attach repros.

    Each command prints the time, so a second run of it shows.
    """

    task = ("--mode", "code", "Keep the ship's log.", "--workspace", "project", "--verify", "sh -n log.sh")
    latest_kill = 0.8  # so that some kills fall in the middle of a command
    most_cap = 4  # the least pays for no tools
    turns = 2  # of tool calls, for a writer

    def prepare(self, folder):
        write(folder / "project", {"log.sh": "# The log.\n", "notes.sh": f"{LAST_NOTE}\n"})

    def calls(self, rounds):
        return self.generators * (1 + self.turns + 2 * self.reviewers) + self.turns + JUDGES

    def tool_calls(self, call, wants_to_look):
        done = len(COMMAND_RAN.findall(call.prompt))
        if call.role == "reviewer" and not done:
            return [("run", {"command": f': "{opening(call)}"; echo "RAN {call.tag} $(date +%N)"'})]
        if call.role not in WRITERS or done >= self.turns:
            return []
        command = (
            f'now=$(date +%N); echo "# {call.tag} at $now {_fixes(call)}" >> log.sh; '
            f"sh -c 'sleep 600; : {STRAGGLER}' >/dev/null 2>&1 & "
            f'sleep 0.2; echo "RAN {call.tag} $now"'
        )
        edit = {"path": "notes.sh", "old": LAST_NOTE, "new": f"# {call.work}\n{LAST_NOTE}"}
        return [("edit", edit), ("run", {"command": command})]

    def text(self, call):
        if call.role in WRITERS and not COMMAND_RAN.search(call.prompt):  # it was refused its tools
            changes = [("notes.sh", LAST_NOTE, call.work), ("log.sh", "# The log.", f"{call.tag} at 0 {_fixes(call)}")]
            blocks = [f"```sh path={path} edit\n{_adding(f'# {line}', above)}\n```" for path, above, line in changes]
            return good_text(call).replace(call.work, "\n".join(blocks))
        if call.role != "reviewer":
            return good_text(call).replace("Traced.", call.work)
        test = "true" if call.number % 3 == 0 else f"grep -q settles-{call.tag}- log.sh"
        repro = f'echo "TRIED {call.tag}/$(cat *.sh | cksum | tr -dc 0-9) $(date +%N)"; sleep 0.1; {test}'
        finding = {"severity": "material", "quote": "# The log.", "problem": call.work, "fix": "", "repro": repro}
        return json.dumps({"findings": [finding], "verdict": "material"})

    def lost_changes(self, delivered, calls):
        """A patch with one turn of a writer must hold all the turns that this writer was shown at its end."""
        lost = set()
        for tag in re.findall(r"(?m)^\+# (\S+) at ", delivered):
            shown = [call.prompt for call in calls if f"RAN {tag} " in call.prompt]
            for other, stamp in COMMAND_RAN.findall(shown[-1] if shown else ""):
                if f"+# {other} at {stamp}" not in delivered or f"+# Here {other} begins" not in delivered:
                    lost.add(other)
        return sorted(lost)

    def is_whole(self, delivered, works):
        edits = re.findall(r"(?m)^\+# (Here .*)", delivered)
        return bool(edits) and set(edits) <= works and len(edits) == len(re.findall(r"(?m)^\+# \S+ at ", delivered))


JOBS = (Prose, Looks, Edits, Review, Commands, Commands)

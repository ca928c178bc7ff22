"""Writes a task file for `crossfire bench` from every seventh HumanEval problem.

    pip install --no-deps human-eval
    python scripts/humaneval_tasks.py /tmp/humaneval

The problems come from that package and stay out of the repository. The visible check is the docstring's examples,
and the hidden one is the problem's own tests. The canonical solution must pass both, or nothing is written.
"""

import ast
import doctest
import gzip
import json
import re
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any

STRIDE = 7
# Shown a docstring in a code block, a small model spends half of its reply on copying it.
INSTRUCTION = "Write the Python function `{signature}` in solution.py.\n\n{description}"
CHECK = """from solution import *
for call, want in {cases!r}:
    try:
        got = eval(call)
    except Exception as error:
        exit(f"{{call}} raised {{error!r}}")
    if got != want:
        exit(f"{{call}} gave {{got!r}}, expected {{want!r}}")"""
# The ways in which docstrings without `>>>` give an example. Each finds the arguments and the result.
PROSE_EXAMPLES = (
    r"^ *{name}\((.*)\) *(?:==>|==|=>|=|➞|returns) *(.+)$",
    r"For \w+ = (.+?),? (?:the sum .*)?the output should be (.+?)\.?$",
    r"For \w+ = (.+?),? +the result should be (.+)$",
    r"^ *arr = (.+)\n(?:.*->.*\n)* *return (?:= )?(.+)$",
    r"Input: \w+ = (.+)\n *Output: (.+)$",
)
Problem = dict[str, str]
Case = tuple[tuple[Any, ...], Any]


def problems() -> list[Problem]:
    package = find_spec("human_eval")
    if not package or not package.submodule_search_locations:
        sys.exit("The problems come from the human-eval package: pip install --no-deps human-eval")
    with gzip.open(Path(package.submodule_search_locations[0], "data", "HumanEval.jsonl.gz")) as lines:
        return [json.loads(line) for line in list(lines)[::STRIDE]]


def signature_and_description(problem: Problem) -> tuple[str, str]:
    (function,) = (node for node in ast.parse(problem["prompt"]).body if isinstance(node, ast.FunctionDef))
    # With no annotations, since those need imports that HumanEval's own harness supplies.
    signature = f"{function.name}({', '.join(argument.arg for argument in function.args.args)})"
    return signature, (ast.get_docstring(function) or "").strip()


def examples(text: str, name: str) -> list[Case]:
    found = [(e.source.strip()[len(name) + 1 : -1], e.want) for e in doctest.DocTestParser().get_examples(text)]
    for pattern in PROSE_EXAMPLES:
        found = found or re.findall(pattern.format(name=name), text, re.MULTILINE)
    return [
        (ast.literal_eval("(" + re.sub(r", \w+ = ", ", ", arguments) + ",)"), ast.literal_eval(result.strip()))
        for arguments, result in found
    ]


def check_of(name: str, cases: list[Case]) -> str:
    """A here-document needs no escapes."""
    calls = [(f"{name}({', '.join(map(repr, arguments))})", result) for arguments, result in cases]
    return f"python3 - <<'END'\n{CHECK.format(cases=calls)}\nEND"


def hidden_program(problem: Problem) -> str:
    """As in HumanEval's own harness, the prompt's imports are in force."""
    imports = "".join(re.findall(r"^(?:from|import) .*\n", problem["prompt"], re.MULTILINE))
    return f"{imports}exec(open('solution.py').read())\n{problem['test']}\ncheck({problem['entry_point']})\n"


def task_of(problem: Problem) -> dict[str, Any]:
    name = problem["task_id"].replace("/", "-")
    signature, description = signature_and_description(problem)
    cases = examples(description, problem["entry_point"])
    if not cases:
        sys.exit(f"{name}: no example was found.")
    return {
        "name": name,
        "mode": "code",
        "instruction": INSTRUCTION.format(signature=signature, description=description),
        "verify": check_of(problem["entry_point"], cases),
        "hidden_verify": "python3 hidden.py",
        "hidden_files": f"hidden/{name}",
        "verify_timeout": 20,
    }


def hold_against_canonical(problem: Problem, task: dict[str, Any]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "hidden.py").write_text(hidden_program(problem), encoding="utf-8")
        for body, should_pass in ((problem["canonical_solution"], True), ("    pass\n", False)):
            Path(folder, "solution.py").write_text(problem["prompt"] + body, encoding="utf-8")
            for check in ("verify", "hidden_verify"):
                ran = subprocess.run(["sh", "-c", task[check]], cwd=folder, capture_output=True, check=False)
                if (ran.returncode == 0) != should_pass:
                    what = "fails the canonical solution" if should_pass else "passes an empty function"
                    sys.exit(f"{task['name']}: {check} {what}.\n{ran.stderr.decode()}")


def main(folder: Path) -> None:
    tasks = [(problem, task_of(problem)) for problem in problems()]
    for problem, task in tasks:
        hold_against_canonical(problem, task)
    for problem, task in tasks:
        (folder / task["hidden_files"]).mkdir(parents=True, exist_ok=True)
        (folder / task["hidden_files"] / "hidden.py").write_text(hidden_program(problem), encoding="utf-8")
    (folder / "tasks.jsonl").write_text("".join(json.dumps(task) + "\n" for _, task in tasks), encoding="utf-8")
    print(f"Wrote {len(tasks)} tasks to {folder / 'tasks.jsonl'}.")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))

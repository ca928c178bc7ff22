"""The steps of action.yml, run as a runner would, on a pull request of the stand-in's."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from tests.support.checks import require_sandbox
from tests.support.command import KEY
from tests.support.github import NUMBER, REPOSITORY, TOKEN
from tests.support.projects import commit, git, write
from tests.support.server import Reply

TOP = Path(__file__).parents[2]
ACTION = yaml.safe_load((TOP / "action.yml").read_text("utf-8"))
FINDING = {"path": "app/fares.py", "line": 2, "severity": "material", "quote": "total = zones * 1"}


@pytest.fixture
def step(crossfire, github, root, tmp_path):
    """The base branch has the config, and the pull request's merge commit is checked out."""
    git(root, "switch", "main")
    config = f'prompts_dir = "own"\n{(crossfire.folder / "crossfire.toml").read_text()}'
    commit(root, {"crossfire.toml": config, "own/shared/context.md": "THE BASE'S TEMPLATE\n"})
    git(root, "switch", "work")
    git(root, "rebase", "main")
    commit(root, {"crossfire.toml": "not a config", "own/shared/context.md": "THE CHANGE'S\n"})
    git(root, "update-ref", "refs/remotes/origin/main", "main")
    git(root, "switch", "--detach", "main")
    git(root, "merge", "--no-ff", "work")
    github.push()
    temp = write(tmp_path / "runner", {"output": "", "summary": ""})
    (temp / "crossfire-venv").symlink_to(Path(sys.executable).parents[1])

    def run(name, inputs=(), **changes):
        values = {f"inputs.{key}": each.get("default", "") for key, each in ACTION["inputs"].items()}
        values |= {"inputs.openrouter-api-key": KEY, "inputs.github-token": TOKEN}
        values |= {f"inputs.{key}": value for key, value in dict(inputs).items()}
        pull = {"number": str(NUMBER), "head.sha": github.head, "head.repo.full_name": REPOSITORY}
        values |= {f"github.event.pull_request.{key}": value for key, value in pull.items()}
        own = next(each for each in ACTION["runs"]["steps"] if each.get("id") == name)
        env = {key: value for key, value in crossfire.env.items() if key not in ("OPENROUTER_API_KEY", "GITHUB_TOKEN")}
        env |= {key: values[text.strip("${} ")] for key, text in own["env"].items()}
        env |= {"GITHUB_ACTION_PATH": TOP, "GITHUB_WORKSPACE": root, "RUNNER_TEMP": temp, "GITHUB_BASE_REF": "main"}
        env |= {"GITHUB_OUTPUT": temp / "output", "GITHUB_STEP_SUMMARY": temp / "summary"}
        env |= {"GITHUB_EVENT_NAME": "pull_request", "GITHUB_ACTOR": "tess", **changes}
        ended = subprocess.run(
            ["bash", "-c", own["run"]], cwd=root, env=env, capture_output=True, text=True, check=False
        )
        outputs = dict(line.split("=", 1) for line in (temp / "output").read_text().splitlines())
        log, summary = ended.stdout + ended.stderr, (temp / "summary").read_text()
        return SimpleNamespace(code=ended.returncode, log=log, outputs=outputs, summary=summary)

    return run


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"HEAD_REPOSITORY": "stranger/fares"}, "fork"),
        ({"GITHUB_ACTOR": "dependabot[bot]"}, "Dependabot"),
        ({"GITHUB_EVENT_NAME": "pull_request_target"}, "pull_request alone"),
    ],
)
def test_what_cannot_be_reviewed_is_skipped_with_a_notice(step, changes, reason):
    ended = step("event", **changes)
    assert (ended.code, ended.outputs, reason in ended.summary) == (0, {}, True)
    assert ended.log.startswith("::notice")
    assert step("event").outputs == {"review": "true"}


def test_it_posts_with_the_bases_config_and_the_changes_code_sees_no_key(step, server, github):
    require_sandbox()
    repro = "env; cat /proc/*/environ; cd app; python3 -c 'import fares; assert fares.fare_1(-1) == 0'"
    finding = FINDING | {"problem": "A fare can be negative.\n::error::obeyed", "repro": repro}
    server.answer(Reply(json.dumps({"findings": [finding], "verdict": "material"})), role="reviewer")
    ended = step("review", {"fail-on": "material", "sarif": "true", "focus": "--fresh; $(false)", "max-cost": "1"})
    assert ended.code == 4, ended.log
    assert [(comment["path"], comment["line"]) for comment in github.comments] == [("app/fares.py", 2)]
    assert all(part in ended.summary for part in ("A fare can be negative", "reproduced"))
    assert json.loads(Path(ended.outputs["sarif"]).read_text())["runs"][0]["results"]
    assert all(part in server.calls[0].prompt for part in ("THE BASE'S TEMPLATE", "--fresh; $(false)"))
    seen = str([ended, github.reviews, [call.prompt for call in server.calls]])
    assert "PATH=" in seen
    assert not any(secret in seen for secret in (KEY, TOKEN, "OPENROUTER_API_KEY="))
    assert re.match(r"::stop-commands::(\w+)\n.*A fare can be negative.*\n::\1::\n", ended.log, re.DOTALL)


@pytest.mark.parametrize(
    ("inputs", "changes", "said"),
    [
        ({"openrouter-api-key": ""}, {}, "openrouter-api-key is empty"),
        ({"config": "nowhere.toml"}, {}, "no file at the path"),
        ({"run-code": "no"}, {}, "true or false"),
        ({}, {"GITHUB_BASE_REF": "unfetched"}, "fetch-depth: 0"),
    ],
)
def test_a_mistake_in_the_workflow_is_named_before_anything_is_spent(step, server, inputs, changes, said):
    ended = step("review", inputs, **changes)
    assert (ended.code, said in ended.log, server.calls) == (2, True, [])


@pytest.mark.skipif(not (shutil.which("actionlint") and shutil.which("shellcheck")), reason="needs both linters")
def test_the_linters_pass_the_action_its_steps_and_the_manuals_workflow(tmp_path):
    manual = re.search(r"```yaml\n(.*?)```", (TOP / "docs/github.md").read_text("utf-8"), re.DOTALL)[1]
    # actionlint reads only the metadata of an action, so its steps go into a workflow with the same inputs.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    steps = yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}})
    files = {"manual.yml": manual.replace("OWNER/crossfire@COMMIT", "./"), "steps.yml": steps}
    git(write(tmp_path, {f".github/workflows/{name}": text for name, text in files.items()}), "init")
    shutil.copy(TOP / "action.yml", tmp_path)
    for command in (["actionlint"], ["shellcheck", *TOP.glob("action/*.sh")]):
        ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert ended.returncode == 0, ended.stdout + ended.stderr

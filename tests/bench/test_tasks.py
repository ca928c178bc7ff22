import pytest

from crossfire.bench.tasks import read_tasks
from crossfire.domain.errors import UsageError

TASK = '[[task]]\nmode = "code"\ninstruction = "Mend it."\n'


@pytest.fixture
def read(tmp_path):
    for folder in ("project/held", "hidden"):
        (tmp_path / folder).mkdir(parents=True)

    def read(text, name="tasks.toml"):
        (tmp_path / name).write_text(text, "utf-8")
        return read_tasks(tmp_path / name, pytest.fail)

    return read


def test_top_level_keys_are_shared_and_paths_start_at_the_file(read, tmp_path):
    first, second = read(f'\ufeffworkspace = "project"\nverify = "make"\n{TASK}{TASK}name = "b"\nverify = "tox"\n')
    assert [(task.name, task.verify) for task in (first, second)] == [("task-1", "make"), ("b", "tox")]
    assert first.workspace == str(tmp_path.resolve() / "project")


def test_json_lines_end_only_at_newlines(read):
    (task,) = read('\n{"mode": "write", "instruction": "a\u2028b", "verify_timeout": 5}\r\n', "tasks.jsonl")
    assert (task.instruction, task.verify_timeout) == ("a\u2028b", 5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no task"),
        ("[task", "is not a task file"),
        ('[task]\nmode = "code"', "with two brackets"),
        ("task = [1]", "task 1 is not a table"),
        ('[[task]]\nmode = "code"', "task 1: instruction is missing"),
        ('[[task]]\nmode = "code"\ninstructions = "x"', "unknown key 'instructions'.*instruction"),
        (TASK.replace('"code"', '"poem"'), "mode: .*'research'"),
        (TASK + 'verify = " "', "verify is empty"),
        (TASK + 'name = "../up"', "name must be"),
        (TASK + 'name = "Task-2"\n' + TASK, "2 tasks are named task-2"),
        (TASK + 'context_files = ["gone.md"]', "gone.md, which is not found"),
        (TASK + 'workspace = "tasks.toml"', "must be a folder"),
        (TASK + 'hidden_files = "hidden"', "needs a hidden_verify"),
        (
            TASK + 'workspace = "project"\nhidden_verify = "x"\nhidden_files = "project/held"',
            "held would not be hidden",
        ),
        (TASK + 'context_files = ["hidden"]\nhidden_verify = "x"\nhidden_files = "hidden"', "would not be hidden"),
        (TASK + 'workspace = "."\nhidden_verify = "x"', "tasks.toml would not be hidden"),
    ],
)
def test_a_bad_file_is_refused_with_its_fault(read, text, message):
    with pytest.raises(UsageError, match=message):
        read(text)


def test_a_bad_json_line_is_named(read):
    with pytest.raises(UsageError, match="at line 3"):
        read("{}\n\n{", "tasks.jsonl")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_a_task_file_is_decoded_like_any_other(tmp_path, encoding, end):
    line, warnings = '{"mode": "write", "instruction": "José’s toast to the café."}' + end, []
    (tmp_path / "tasks.jsonl").write_bytes((line * 2).encode(encoding))
    tasks = read_tasks(tmp_path / "tasks.jsonl", warnings.append)
    assert [task.instruction for task in tasks] == ["José’s toast to the café."] * 2
    assert ["cp1252, a guess" in warning for warning in warnings] == [True] * (encoding == "cp1252")


def test_an_address_is_no_path(read):
    assert read(f'{TASK}context_files = ["http://127.0.0.1/a"]')[0].context_files == ["http://127.0.0.1/a"]

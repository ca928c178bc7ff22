"""What model-written code can read. It stands in a file, since what the user's command names is shown."""

import os
import socket
from pathlib import Path

import pytest

from crossfire.workspace.check import private_files
from tests.support.checks import environment, require_sandbox, write


@pytest.fixture
def sandbox():
    require_sandbox()
    return True


@pytest.fixture
def readable(check):
    """Those of the files that the code can read, of which each holds something."""

    def run(*paths, command="true", **options):
        assert all(path.read_bytes() for path in paths)
        script = "".join(f"grep -qs . '{path}' && echo {number}\n" for number, path in enumerate(paths))
        output = check(f"sh model.sh; {command}", {"model.sh": script}, **options).output
        return [paths[int(number)] for number in output.split()]

    return run


def files(folder, *names):
    write(folder, dict.fromkeys(names, "text\n"))
    return [folder / name for name in names]


def program(path, text="#!/bin/sh\n"):
    write(path.parent, {path.name: text})
    path.chmod(0o755)
    return path


def test_the_home_other_folders_and_the_live_project_are_absent(readable, root, tmp_path):
    home = files(Path.home(), "diary.txt", ".config/gh/hosts.yml", ".local/share/keyrings/login", "go/src/own/a.go")
    assert readable(*home, *files(tmp_path, "other/data.csv", "beside"), *files(root, ".env", ".git/config")) == []


def test_only_system_folders_stand_at_the_top(check):
    top = set(check("ls -A /", root=None).output.split())
    assert {"usr", "etc"} <= top
    assert top.isdisjoint({"mnt", "media", "srv", "boot"})


def test_toolchains_come_without_their_credentials(readable):
    tools = files(Path.home(), ".cargo/registry/a", ".m2/repository/a.jar", ".nvm/nvm.sh", ".pyenv/lib/cacert.pem")
    keys = files(Path.home(), ".cargo/credentials.toml", ".m2/settings.xml", ".nvm/.npmrc", ".gem/credentials")
    assert readable(*tools, *keys) == tools


@pytest.mark.parametrize(("setting", "is_shown"), [("offline = true", True), ('token = "made-up"', False)])
def test_cargos_settings_are_shown_unless_they_hold_a_token(readable, tmp_path, monkeypatch, setting, is_shown):
    monkeypatch.setenv("CARGO_HOME", str(write(tmp_path / "cargo", {"config.toml": setting})))
    assert bool(readable(tmp_path / "cargo/config.toml")) == is_shown


@pytest.mark.parametrize("is_commented_out", [True, False])
def test_mavens_own_settings_stay_well_formed_and_lose_their_passwords(check, tmp_path, monkeypatch, is_commented_out):
    server = "<server><password>made-up</password></server>"
    settings = f"<settings><!-- {server} --></settings>" if is_commented_out else f"<settings>{server}</settings>"
    maven = write(tmp_path / "maven", {"bin/m2.conf": "", "conf/settings.xml": settings})
    monkeypatch.setenv("PATH", f"{maven}/bin:{os.environ['PATH']}")
    output = check("sh model.sh", {"model.sh": f"cat {maven}/conf/settings.xml"}).output
    assert output == (settings if is_commented_out else "<settings/>")


def test_an_installation_on_the_path_is_shown_whole_and_another_folder_is_not(readable, monkeypatch):
    home = Path.home()
    shown = files(home, "sdk/go/src/runtime/runtime.go", "sdk/go/bin/go", "work/bin/tool", "work/lib/modules/a")
    monkeypatch.setenv("PATH", f"{home}/sdk/go/bin:{home}/work/bin:{home}/bin:{home}:{os.environ['PATH']}")
    assert readable(*shown, *files(home, "work/notes.txt", "work/bin/.env", "diary.txt")) == shown


def test_a_linked_program_brings_its_environment(check, monkeypatch):
    home = Path.home()
    environment(home / "pipx/runner")
    (home / ".local/bin").mkdir(parents=True)
    (home / ".local/bin/runner").symlink_to("../../pipx/runner/bin/runner")
    monkeypatch.setenv("PATH", f"{home}/.local/bin:{os.environ['PATH']}")
    assert check("sh all.sh", {"all.sh": "runner", "tests/check.py": "print('ran')"}).output == "ran"


def test_a_program_that_the_command_names_brings_its_interpreter(check, tmp_path):
    interpreter = tmp_path / "elsewhere/sh"
    interpreter.parent.mkdir()
    interpreter.symlink_to("/bin/sh")
    assert check(str(program(tmp_path / "tools/check", f"#!{interpreter}\necho ran"))).output == "ran"


def test_an_editable_install_of_another_project_comes_without_its_secrets(readable, root, tmp_path):
    environment(root / ".venv", editable=tmp_path / "library")
    code = files(tmp_path, "library/src/library/__init__.py")
    secrets = files(tmp_path, "library/src/library/.env", "library/notes.txt", "project/.venv/pip.conf")
    assert readable(*code, *secrets) == code


def test_a_project_cannot_open_the_users_folders(readable, root):
    home = Path.home()
    private = files(home, "Documents/diary.txt")
    site = environment(root / ".venv")
    write(site, {"wide.pth": f"{home}\n{home}/Documents\n{private[0]}\n"})
    write(root, {"env/pyvenv.cfg": f"home = {home}/Documents\n", "web/node_modules/a/index.js": ""})
    for link in ("data", "node_modules", "env/bin", "web/node_modules/b"):
        (root / link).symlink_to(home / "Documents")
    through_links = [root / link / "diary.txt" for link in ("data", "node_modules", "web/node_modules/b")]
    assert readable(*private, *through_links) == []


def test_node_finds_packages_above_the_project_and_linked_ones(readable, root, tmp_path):
    packages = files(tmp_path, "node_modules/hoisted/index.js", "linked/package.json")
    (root / "node_modules").mkdir()
    (root / "node_modules/linked").symlink_to(tmp_path / "linked")
    assert readable(*packages, root / "node_modules/linked/package.json")[:-1] == packages


def test_the_command_shows_what_it_names_and_no_folder_above_the_project(readable, tmp_path):
    named = files(tmp_path, "lib/a", "one.txt")
    others = [*files(tmp_path, "two.txt", "lib/.git/config"), *files(Path.home(), "diary.txt")]
    assert readable(*named, *others, command=f": ../lib --in={named[1]} ../ {tmp_path} ~/. / /tmp") == named


def test_a_socket_in_a_shown_folder_is_hidden(check, tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path / "data", {"a": ""}))
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("socket")
        assert check(f"cd {tmp_path}/data && test -f a && test ! -S socket").passed


def test_system_settings_that_are_closed_to_other_users_are_hidden(check):
    closed = [path for path in private_files.in_system() if path.is_file() and path.stat().st_size]
    if not closed:
        pytest.skip("This system has none.")
    assert check("sh model.sh", {"model.sh": f"test ! -s '{closed[0]}'"}).passed


def test_the_config_shows_a_folder_and_a_secret_only_by_its_own_name(readable, check):
    data, key, secret = files(Path.home(), "data/a.csv", "data/test.pem", "data/.env")
    granted = (str(data.parent), str(key))
    assert readable(data, key, secret, sandbox_read=granted) == [data, key]
    assert check("sh model.sh", {"model.sh": "cat ~/data/a.csv"}, sandbox_read=granted).output == "text"


def test_the_config_lends_what_the_copy_lacks_and_never_covers_the_candidate(check, root):
    write(root, {".env.test": "live\n", "src/a": "old"})
    granted = tuple(str(root / name) for name in (".env.test", "src", "."))
    assert check("cat .env.test src/a", {"src/a": "new"}, sandbox_read=granted).output == "live\nnew"


@pytest.mark.parametrize("written", ["~/my data/a.csv", "{home}/my data/a.csv", "../shared/b.csv", "link", ".env"])
def test_a_failure_names_the_hidden_path(check, root, tmp_path, written):
    files(Path.home(), "my data/a.csv")
    files(tmp_path, "shared/b.csv", "project/.env")
    (root / "link").symlink_to(tmp_path / "shared/b.csv")
    written = written.format(home=Path.home())
    run = check("sh model.sh", {"model.sh": f'cat "{written.replace("~", "$HOME")}"'})
    assert run.hidden_paths == (str((root / Path(written).expanduser()).resolve()),)
    assert "sandbox.read" in run.sandbox_hint


def test_other_failures_and_passes_name_none(check, root, tmp_path):
    files(tmp_path, "beside", "project/a.py", "project/deleted.py")
    missing = f"cat a.py deleted.py ../missing ~/missing /missing; echo /usr/bin/env / ~ .. {tmp_path}; false"
    assert check("sh model.sh", {"model.sh": missing, "a.py": ""}).sandbox_hint is None
    assert check("sh model.sh", {"model.sh": "cat ../beside; true"}).sandbox_hint is None

import errno
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from json import dumps
from types import SimpleNamespace

import pytest

from crossfire.backends.embedded import EmbeddedBackend, machine
from crossfire.backends.embedded.sources import choose_files, locate
from crossfire.domain.errors import UsageError
from crossfire.domain.seats import Seat

SPLIT = ["Q8_0/m-Q8_0-00001-of-00002.gguf", "Q8_0/m-Q8_0-00002-of-00002.gguf"]
FILES = ["README.md", "mmproj-Q4_K_M.gguf", "m-f16.gguf", "m-IQ4_XS.gguf", "the-model.q4_k_m.gguf", *SPLIT[::-1]]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "crossfire" / "models"


@pytest.fixture
def hub(monkeypatch):
    """A mock hub on loopback, for the real client. Its one repository is acme/m-GGUF."""
    client = pytest.importorskip("huggingface_hub")
    state = SimpleNamespace(files={name: b"GGUF" + name.encode() for name in FILES}, fetched=[], requests=0)
    state.starts = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests += 1
            path = self.path.partition("?")[0]
            name = path.removeprefix("/acme/m-GGUF/resolve/main/")
            if path == "/api/models/acme/m-GGUF":
                listing = {"id": "acme/m-GGUF", "siblings": [{"rfilename": file} for file in state.files]}
                self.answer(200, dumps(listing).encode(), {})
            elif state.files.get(name):
                state.fetched += [name] * (self.command == "GET")
                start = int(self.headers.get("Range", "bytes=0-")[6:-1])
                state.starts += [start] * (self.command == "GET")
                headers = {"ETag": f'"{len(name)}"', "X-Repo-Commit": "a" * 40}
                self.answer(206 if start else 200, state.files[name][start:], headers)
            else:
                self.answer(404, b"{}", {"X-Error-Code": "EntryNotFound" if name in state.files else "RepoNotFound"})

        def do_HEAD(self):
            self.do_GET()

        def answer(self, status, body, headers):
            self.send_response(status)
            for header in {**headers, "Content-Length": str(len(body))}.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        api = client.HfApi(endpoint=f"http://127.0.0.1:{server.server_port}", token=False)
        monkeypatch.setattr(client, "model_info", api.model_info)
        monkeypatch.setattr(client, "hf_hub_url", partial(client.hf_hub_url, endpoint=api.endpoint))
        monkeypatch.setattr(client.constants, "DOWNLOAD_CHUNK_SIZE", 1_000_000)
        state.server = server
        yield state
        server.shutdown()


def find(name):
    return locate(name, lambda _: None)


@pytest.mark.parametrize(
    ("files", "quant", "chosen"),
    [
        (FILES, "", ["the-model.q4_k_m.gguf"]),
        (FILES, "Q8_0", SPLIT),
        (FILES, "F16", ["m-f16.gguf"]),
        (["m-BF16.gguf", "m-F16.gguf"], "BF16", ["m-BF16.gguf"]),
        (["m-Q4_0_4_4.gguf", "m-Q4_0.gguf"], "", ["m-Q4_0.gguf"]),
        (["m-q4_0-00001-of-00002.gguf", "m-q4_0-00002-of-00002.gguf", "m-q4_0.gguf"], "", ["m-q4_0.gguf"]),
        (["model.gguf", "imatrix.gguf"], "", ["model.gguf"]),
        (["model.safetensors"], "", []),
    ],
)
def test_chooses_one_quantization(files, quant, chosen):
    assert choose_files("acme/m", files, quant) == chosen


def test_a_missing_quantization_lists_the_others():
    with pytest.raises(UsageError, match=r"has no Q2_K file\. It has: F16, IQ4_XS, Q4_K_M, Q8_0\."):
        choose_files("acme/m", FILES, "Q2_K")


def test_does_not_guess_between_unusual_quantizations():
    with pytest.raises(UsageError, match="local:acme/m:QUANT"):
        choose_files("acme/m", ["m-F32.gguf", "m-IQ1_S.gguf"], "")


def test_a_file_wins_over_a_repository_of_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "acme").mkdir()
    (tmp_path / "acme/m").write_bytes(b"GGUF")
    assert find("acme/m") == tmp_path.resolve() / "acme/m"


def test_a_link_keeps_its_name(tmp_path):
    (tmp_path / "0a1b").write_bytes(b"GGUF")
    link = tmp_path / "m-00001-of-00002.gguf"
    link.symlink_to("0a1b")
    assert find(str(link)) == link


@pytest.mark.parametrize("name", ["models/absent.gguf", "absent", "../a/b", "."])
def test_a_missing_file_is_not_sought_on_the_hub(name, cache):
    with pytest.raises(UsageError, match="No model file at"):
        find(name)
    assert not cache.exists()


def test_refuses_a_file_of_another_kind(tmp_path):
    (tmp_path / "m.gguf").write_text("<html>")
    with pytest.raises(UsageError, match="is not a GGUF file"):
        find(str(tmp_path / "m.gguf"))


def test_downloads_once_with_progress_and_prints_nothing(hub, cache, capfd):
    hub.files["the-model.q4_k_m.gguf"] = b"GGUF".ljust(30_000_000)
    lines = []
    path = locate("acme/m-GGUF", lines.append)
    assert path == cache / "acme--m-GGUF" / "the-model.q4_k_m.gguf"
    assert path.stat().st_size == 30_000_000
    assert lines[1] == "Downloading 30 MB"
    assert [line.split(": ")[1] for line in lines if "%" in line] == [f"{n}% of 30 MB" for n in range(10, 101, 10)]
    assert not list(cache.glob("*.partial"))
    hub.requests = 0
    assert find("acme/m-GGUF") == path
    assert hub.requests == 0
    assert capfd.readouterr() == ("", "")


def test_half_a_split_model_is_not_used_and_its_download_goes_on(hub):
    hub.files[SPLIT[1]] = b""
    with pytest.raises(UsageError, match="Cannot fetch acme/m-GGUF"):
        find("acme/m-GGUF:q8_0")
    hub.files[SPLIT[1]] = b"GGUF two"
    first = find("acme/m-GGUF:q8_0")
    assert first.name == "m-Q8_0-00001-of-00002.gguf"
    assert first.with_name("m-Q8_0-00002-of-00002.gguf").read_bytes() == b"GGUF two"
    assert hub.fetched == SPLIT


def test_an_interrupted_download_goes_on_where_it_stopped(hub):
    whole = hub.files["the-model.q4_k_m.gguf"] = b"GGUF" + bytes(range(250)) * 120_000

    def interrupt(line):
        if "50%" in line:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        locate("acme/m-GGUF", interrupt)
    assert locate("acme/m-GGUF", (lines := []).append).read_bytes() == whole
    assert (hub.starts, lines[1]) == ([0, 15_000_000], "Downloading 30 MB, of which 15 MB is still to come")


@pytest.mark.parametrize("short", ["disk", "memory"])
def test_a_machine_that_is_too_small_is_told_before_the_download(hub, monkeypatch, tmp_path, short):
    if short == "disk":
        monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=1))
    else:
        (tmp_path / "memory.max").write_text("1")
        monkeypatch.setattr(machine, "CGROUP", tmp_path)
    with pytest.raises(UsageError, match=rf"(?s)needs.*{short}.*Ollama"):
        find("acme/m-GGUF")
    assert hub.fetched == []


def test_runs_that_start_together_download_once(hub):
    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(find, ["acme/m-GGUF"] * 3))) == 1
    assert hub.fetched == ["the-model.q4_k_m.gguf"]


def test_an_unknown_repository(hub):
    with pytest.raises(UsageError, match="neither a file here nor a repository"):
        find("acme/absent")


def test_a_repository_without_gguf_files(hub):
    hub.files = {"model.safetensors": b"x"}
    with pytest.raises(UsageError, match="holds no GGUF file"):
        find("acme/m-GGUF")


def test_an_unreachable_hub(hub):
    hub.server.shutdown()
    hub.server.server_close()
    with pytest.raises(UsageError, match="Cannot fetch acme/m-GGUF from the Hugging Face hub"):
        find("acme/m-GGUF")


def test_a_full_disk(hub, monkeypatch):
    def download(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("crossfire.backends.embedded.hub.http_get", download)
    with pytest.raises(UsageError, match="The disk is full"):
        find("acme/m-GGUF")


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    seat = Seat(id="local:m.gguf", provider="local", model="m.gguf", window=512, max_output=64)
    with pytest.raises(UsageError, match=r"(?s)pip install '\.\[local\]'.*Ollama"):
        EmbeddedBackend(print).prepare([seat])


def test_importing_the_backend_loads_no_heavy_library():
    code = "import sys, crossfire.backends.embedded; print({'xllamacpp', 'numpy', 'huggingface_hub'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize(("quota", "cores"), [("max 100000", 8), ("250000 100000", 3), ("6400000 100000", 8)])
def test_cores_follow_a_containers_quota(quota, cores, tmp_path, monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: set(range(8)), raising=False)
    (tmp_path / "cpu.max").write_text(quota)
    monkeypatch.setattr(machine, "CGROUP", tmp_path)
    assert machine.usable_cores() == cores

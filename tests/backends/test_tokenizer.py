import base64
import hashlib
import os
import subprocess
import sys
import threading

import httpx
import pytest
import respx

from crossfire.backends import tokenizer
from crossfire.backends.tokenizer import Tokenizer
from crossfire.text.tokens import cautious_count

URL = "http://127.0.0.1:9/vocabulary"
FILE = hashlib.sha1(URL.encode()).hexdigest()
TOKENS = [*(bytes([byte]) for byte in range(256)), b"ab"]
VOCABULARY = b"".join(b"%s %d\n" % (base64.b64encode(token), rank) for rank, token in enumerate(TOKENS))
TEXT = "abab c" * 10  # 40 tokens in this vocabulary


@pytest.fixture(autouse=True)
def host(monkeypatch, tmp_path):
    monkeypatch.setattr(tokenizer, "VOCABULARY_URL", URL)
    monkeypatch.setattr(tokenizer, "VOCABULARY_SHA256", hashlib.sha256(VOCABULARY).hexdigest())
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path))
    monkeypatch.delenv("DATA_GYM_CACHE_DIR", raising=False)
    with respx.mock(assert_all_called=False) as router:
        yield router.get(URL).respond(content=VOCABULARY)
        for thread in threading.enumerate():
            if thread.name == "vocabulary":
                thread.join()


def test_downloads_at_the_first_count_and_only_once(host):
    counter = Tokenizer(download=True)
    assert not host.called
    assert (counter.count(TEXT), counter.estimated) == (40, False)
    assert Tokenizer(download=True).count(TEXT) == 40
    assert host.call_count == 1


@pytest.mark.parametrize(("variable", "below"), [("DATA_GYM_CACHE_DIR", ""), ("XDG_CACHE_HOME", "crossfire/tiktoken")])
def test_other_cache_folders(monkeypatch, tmp_path, variable, below):
    monkeypatch.delenv("TIKTOKEN_CACHE_DIR")
    monkeypatch.setenv(variable, str(tmp_path / "other"))
    before = dict(os.environ)
    Tokenizer(download=True).count(TEXT)
    assert (tmp_path / "other" / below / FILE).read_bytes() == VOCABULARY
    assert dict(os.environ) == before


def test_a_corrupt_file_is_fetched_again_only_if_downloads_are_allowed(host, tmp_path):
    (tmp_path / FILE).write_bytes(VOCABULARY[:-9])
    offline = Tokenizer(download=False)
    assert (offline.count(TEXT), offline.estimated, host.called) == (cautious_count(TEXT), True, False)
    assert Tokenizer(download=True).count(TEXT) == 40
    assert offline.count(TEXT) == cautious_count(TEXT) != 40


@pytest.mark.parametrize("reply", [httpx.Response(404), httpx.Response(200, text="Log in"), httpx.ConnectError("no")])
def test_a_failed_download_falls_back_and_caches_nothing(host, tmp_path, reply):
    host.side_effect = [reply]
    counter = Tokenizer(download=True)
    assert (counter.count(TEXT), counter.estimated) == (cautious_count(TEXT), True)
    assert not (tmp_path / FILE).exists()


def test_a_cache_that_cannot_be_written_does_no_harm(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path / "file" / "folder"))
    assert Tokenizer(download=True).count(TEXT) == 40


def test_special_tokens_surrogates_and_a_million_spaces_are_text():
    counter = Tokenizer(download=True)
    assert counter.count("<|endoftext|>") == 13
    assert counter.count("\ud800") == 3
    assert counter.count(" " * 1_000_000 + "x") == 1_000_001


def test_a_silent_server_holds_up_neither_the_count_nor_the_exit():
    program = """
import socket
from crossfire.backends import tokenizer
server = socket.create_server(("127.0.0.1", 0))
tokenizer.VOCABULARY_URL = f"http://127.0.0.1:{server.getsockname()[1]}/"
tokenizer.DOWNLOAD_SECONDS = 0.5
counter = tokenizer.Tokenizer(download=True)
counter.count("text")
print(counter.estimated)
"""
    environment = os.environ | {"no_proxy": "127.0.0.1", "NO_PROXY": "127.0.0.1"}
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=25, env=environment)
    assert (done.stdout, done.stderr, done.returncode) == ("True\n", "", 0)


def test_a_setting_that_bars_the_download_is_named(host, monkeypatch, tmp_path):
    monkeypatch.setattr("crossfire.backends.tokenizer.VOCABULARY_URL", "https://127.0.0.1:1/vocabulary")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "gone.pem"))
    warnings = []
    counter = Tokenizer(download=True, warn=warnings.append)
    assert counter.count(TEXT) == counter.count(TEXT) == cautious_count(TEXT)
    assert ["SSL_CERT_FILE" in warning for warning in warnings] == [True]

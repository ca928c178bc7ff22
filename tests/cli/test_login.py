import base64
import hashlib
import re
import subprocess
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest

from tests.support.projects import contents
from tests.support.server import error

NEW_KEY = "sk-or-made-up-at-login"


@pytest.fixture
def key_file(crossfire):
    del crossfire.env["OPENROUTER_API_KEY"]
    return crossfire.home / ".config/crossfire/openrouter.key"


def begin(crossfire, *flags):
    process = crossfire.start("login", *flags, stdin=subprocess.PIPE)
    while not (found := re.search(r"http\S+", process.stderr.readline().decode())):
        assert process.poll() is None
    return process, {name: value for name, (value,) in parse_qs(urlsplit(found[0]).query).items()}


@pytest.mark.parametrize("has_browser", [True, False])
def test_the_key_is_bought_with_the_verifier_kept_private_and_used(crossfire, server, key_file, has_browser):
    assert "crossfire login" in crossfire.run().err
    crossfire.env["BROWSER"] = "true"
    process, query = begin(crossfire, *["--no-browser"] * (not has_browser))
    if has_browser:
        httpx.get(f"{query['callback_url']}?code=abc", trust_env=False)
    else:
        process.stdin.write(b" abc \n")
    ended, (exchange,) = process.end(), server.exchanges
    challenge = base64.urlsafe_b64encode(hashlib.sha256(exchange["code_verifier"].encode()).digest()).decode()
    assert (ended.code, exchange["code"], challenge) == (0, "abc", query["code_challenge"] + "=")
    assert (key_file.stat().st_mode & 0o777, NEW_KEY in ended.out + ended.err) == (0o600, False)
    assert (crossfire.run().code, server.calls[0].headers["authorization"]) == (0, f"Bearer {NEW_KEY}")
    assert not any(NEW_KEY.encode() in data for data in contents(crossfire.run_dir).values())


def test_a_refused_code_is_told_and_leaves_no_file(crossfire, server, key_file):
    server.key_reply = error(403, "Invalid code")
    process, _ = begin(crossfire, "--no-browser")
    process.stdin.write(b"abc\n")
    ended = process.end()
    assert (ended.code, "Invalid code" in ended.err, key_file.exists()) == (1, True, False)

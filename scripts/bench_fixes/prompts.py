"""Gets a command's first prompt from a stand-in on loopback, and says what it shows."""

import json
import os
import queue
import re
import subprocess
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from crossfire.domain.files import user_cache_dir

ROLES = ("generators", "reviewers", "synthesizer", "judge", "enricher")
FACTS = {"context_length": 200_000, "pricing": {"prompt": "0.00000001", "completion": "0.00000001"}}
DOCUMENT = re.compile(r'<(document(?:-\d+)?) name="([^"]*)"[^>]*>\n(.*?)\n</\1>', re.DOTALL)
GAP = re.compile(r"(?m)^\[….*\]$\n?")


class StandIn(BaseHTTPRequestHandler):
    """Lists its models, and answers no call."""

    def do_GET(self) -> None:
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"data": [{"id": f"{role}/model", **FACTS} for role in ROLES]}).encode())

    def do_POST(self) -> None:
        self.server.calls.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

    def log_message(self, *_: object) -> None:
        pass


def first_prompt(crossfire: str, workspace: Path, task: str, check: str | None) -> tuple[str, float]:
    """The first writer's prompt, and the seconds until it came."""
    with tempfile.TemporaryDirectory() as home, ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.calls = queue.Queue()
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        config = "[search]\nenabled = false\n" + "".join(f'[models.{r}]\nnames = ["{r}/model"]\n' for r in ROLES)
        Path(home, "crossfire.toml").write_text(config)
        env = {"HOME": home, "PATH": os.environ["PATH"], "OPENROUTER_API_KEY": "not-a-key", "OPENROUTER_BASE_URL": url}
        env["HTTPS_PROXY"] = url  # so that nothing leaves this machine
        env["TIKTOKEN_CACHE_DIR"] = os.environ.get("TIKTOKEN_CACHE_DIR", str(user_cache_dir() / "tiktoken"))
        command = [crossfire, "run", task, "--mode", "code", "--workspace", workspace, "--no-enrich"]
        command += ["--num-generators", "1", "--num-reviewers-per-candidate", "1", "--num-rounds", "1"]
        command += ["--verify", check] if check else []
        log, began = Path(home, "log"), time.monotonic()
        with log.open("w") as out, subprocess.Popen(command, cwd=home, env=env, stdout=out, stderr=out) as child:
            while server.calls.empty() and child.poll() is None:
                time.sleep(0.01)
            seconds = time.monotonic() - began
            child.kill()
        server.shutdown()
        if server.calls.empty():
            raise SystemExit(f"No call was made:\n{log.read_text()[-2000:]}")
    contents = [message["content"] for message in server.calls.get()["messages"]]
    return "\n".join(each if isinstance(each, str) else "".join(p["text"] for p in each) for each in contents), seconds


def lines_shown(prompt: str, path: str, text: str) -> set[int]:
    shown, at = set(), 0
    for kept in (kept for _, name, kept in DOCUMENT.findall(prompt) if name == path):
        for piece in (piece.strip("\n") for piece in GAP.split(kept)):
            start = text.find(piece, at)
            if piece and start >= 0:
                first, at = text.count("\n", 0, start) + 1, start + len(piece)
                shown.update(range(first, first + piece.count("\n") + 1))
    return shown


def shows_change(prompt: str, path: str, text: str, hunks: list[tuple[int, int]]) -> bool:
    """Every line that is replaced, and for added lines the nearest that is not blank, above or below."""
    shown = lines_shown(prompt, path, text)
    filled = [number for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    for first, count in hunks:
        replaced = [number for number in filled if first <= number < first + count]
        beside = [*[n for n in filled if n <= first][-1:], *[n for n in filled if n > first][:1]]
        if not (shown.issuperset(replaced) if replaced else shown.intersection(beside)):
            return False
    return True


def shows_failure(prompt: str, output: str) -> bool:
    """The first line in which the runner says what went wrong, as pytest and Node write it."""
    found = re.search(r"(?m)^E +(\S.*)|^\s*(\w*Error\b.*)", output) or re.search(r"(?m)^\s*✖ (.*?) \(\d", output)
    said = re.split(r"0x|/tmp", "".join(found.groups("")))[0][:60] if found else output.strip()[-60:]
    return any(said in text for _, name, text in DOCUMENT.findall(prompt) if name.startswith("(output"))

"""Stands in for an agent program by replaying its recordings: `stand_in.py BOOKS PROGRAM ARGUMENTS...`.

A word in the prompt picks the scene: DO_TOOL, DO_MCP, DO_SLOW (stalls until interrupted), DO_DEAF (stalls for good),
DO_CRASH, DO_E401, DO_CAP or DO_LONG. Ids and running totals are adjusted, and an allowed tool makes made.txt.
Cursor has no recording, so its lines follow its documentation.
"""

import json
import os
import re
import subprocess
import sys
import time
import uuid
from pathlib import Path

RECORDINGS = Path(__file__).parents[1] / "backends" / "agents" / "recordings"
BOOKS, PROGRAM, ARGUMENTS = Path(sys.argv[1]), sys.argv[2], sys.argv[3:]
LOGGED_OUT = (BOOKS / "logged-out").exists()
RECORDED_AS = {"DO_TOOL": "DO_TOOL", "DO_MCP": "DO_MCP", "DO_SLOW": "DO_SLOW", "DO_DEAF": "DO_SLOW"}
TOOL_ID = re.compile(r"toolu_\d+|call_\d+|run_shell_command__\w+")
YES = re.compile(r'"(allow|accept|proceed_once|allow[-_]once)"')


def log(**entry):
    with (BOOKS / "log.jsonl").open("a") as file:
        file.write(json.dumps({"pid": os.getpid(), "program": PROGRAM, **entry}) + "\n")


def read():
    line = sys.stdin.readline()
    if not line:
        sys.exit(0)
    log(received=json.loads(line))
    return json.loads(line)


def write(message):
    print(json.dumps(message, ensure_ascii=False), flush=True)


def recording(name):
    lines = [json.loads(line) for line in (RECORDINGS / f"{name}.jsonl").read_text().split("\n") if line]
    return lines if name.endswith("duplex") else [{"recv": line} for line in lines]


def option(flag):
    return ARGUMENTS[ARGUMENTS.index(flag) + 1] if flag in ARGUMENTS else None


class Session:
    def __init__(self, name=None):
        self.name = name or str(uuid.uuid4())
        self.file = BOOKS / "sessions" / self.name
        self.is_lost = name is not None and not self.file.exists()
        self.totals = json.loads(self.file.read_text()) if self.file.exists() else {}
        self.word = None

    def add(self, name, amount):
        self.totals[name] = self.totals.get(name, 0) + amount
        self.file.write_text(json.dumps(self.totals))
        return self.totals[name]

    def begin(self, prompt):
        log(prompt=prompt, session=self.name, cwd=str(Path.cwd()), files=sorted(map(str, Path().rglob("*"))))
        self.add("prompts", 1)
        self.word = next(iter(re.findall(r"DO_[A-Z0-9]+", prompt)), "DO_PLAIN")
        if self.word == "DO_DEAF":
            sleeper = [sys.executable, "-S", "-c", "import time; time.sleep(100)"]
            log(grandchild=subprocess.Popen(sleeper, start_new_session=True).pid)

    def write(self, message):
        tail = " " + "é\u2028" * 50_000 if self.word == "DO_LONG" else ""
        line = re.sub(r"prompts seen: \d+\.", f"prompts seen: {self.totals.get('prompts')}.{tail}", json.dumps(message))
        write(json.loads(re.sub(r'("(?:session_id|sessionId|threadId)": )"[^"]*"', rf'\1"{self.name}"', line)))
        if self.word == "DO_CRASH" and "Hello " in line:
            print("Segmentation fault", file=sys.stderr)
            sys.exit(139)


def takes(lines, word, is_last):
    """What followed each prompt with this word, up to the end of its turn."""
    starts = [number for number, line in enumerate(lines) if word in json.dumps(line.get("send"))]
    ends = [next(end for end in range(start, len(lines)) if is_last(lines[end].get("recv", {}))) for start in starts]
    return [lines[start + 1 : end + 1] for start, end in zip(starts, ends, strict=True)]


def play(session, versions, adjust):
    """The second version is the one in which the user said no."""
    for line in versions[0]:
        if "recv" in line:
            session.write(adjust(line["recv"]))
        elif session.word == "DO_DEAF":
            time.sleep(100)
        elif YES.search(json.dumps(read())):
            Path("made.txt").touch()
        elif len(versions) > 1:
            rest = versions[1][next(number for number, line in enumerate(versions[1]) if "send" in line) + 1 :]
            renamed = TOOL_ID.sub(TOOL_ID.findall(json.dumps(versions[0]))[0], json.dumps(rest))
            return play(session, [json.loads(renamed)], adjust)
    return None


def narrated(versions, plain):
    """No recording has words before a tool, as real turns do."""
    narration = next(line for line in plain if '"Hello "' in json.dumps(line))
    return [[json.loads(json.dumps(narration).replace("Hello ", "Let me look.")), *versions[0]], *versions[1:]]


def claude():
    if ARGUMENTS == ["auth", "status"]:
        write(recording("claude-auth-status")[0]["recv"] | {"loggedIn": not LOGGED_OUT})
        sys.exit(LOGGED_OUT)
    session, prompt = Session(option("--resume")), read()["message"]["content"]
    if session.is_lost or LOGGED_OUT:
        play(session, [recording("claude-not-logged-in" if LOGGED_OUT else "claude-resume-unknown")], dict)
        sys.exit(1)
    session.begin(prompt)
    versions = [plain := recording("claude-plain")]
    if session.word == "DO_E401":
        versions = [recording("claude-bad-key")]
    elif session.word == "DO_TOOL" and not option("--permission-prompt-tool"):
        versions = [recording("claude-tool-denied")]
    elif word := RECORDED_AS.get(session.word):
        versions = takes(recording("claude-approval.duplex"), word, lambda message: message.get("type") == "result")

    def adjust(message):
        if message["type"] == "result":
            cost = sum(model["costUSD"] for model in message["model_usage_since_last_result"].values())
            message["total_cost_usd"] = session.add("cost", cost)
            if session.word == "DO_CAP":
                message |= {"subtype": "error_max_turns", "is_error": True, "result": None}
        return message

    play(session, narrated(versions, plain) if session.word == "DO_TOOL" else versions, adjust)
    read()


def reply_to(lines, method):
    start = next(number for number, line in enumerate(lines) if line.get("send", {}).get("method") == method)
    replies = (line["recv"] for line in lines[start:] if "recv" in line and "method" not in line["recv"])
    return next(replies)


def codex():
    lines, session = (
        recording("codex-app-server-not-logged-in.duplex" if LOGGED_OUT else "codex-app-server.duplex"),
        None,
    )

    def adjust(message):
        if usage := message.get("params", {}).get("tokenUsage"):
            fresh = session.word != "DO_SLOW"  # after an interrupt, the last count is sent again
            usage["total"] = {name: session.add(name, count * fresh) for name, count in usage["last"].items()}
        return message | {"id": request["id"]} if "turn" in (message.get("result") or {}) else message

    while request := read():
        method, params = request["method"], request["params"]
        if method in ("initialize", "account/read"):
            write(reply_to(lines, method) | {"id": request["id"]})
        elif method == "skills/list":
            write({"id": request["id"], "result": {"data": [{"skills": [{"name": "recite"}]}]}})
        elif method.startswith("thread/"):
            session = Session(params.get("threadId"))
            answer = {"error": {"code": -32600, "message": "no rollout found"}}
            write({"id": request["id"]} | (answer if session.is_lost else {"result": {"thread": {"id": session.name}}}))
        elif method == "turn/start":
            session.begin(params["input"][0]["text"])
            plain, versions = (
                takes(json.loads(json.dumps(lines)), word, lambda message: message.get("method") == "turn/completed")
                for word in ("DO_PLAIN", RECORDED_AS.get(session.word, "DO_PLAIN"))
            )
            if session.word == "DO_E401":
                error = {"message": "Reconnecting... 1/5", "additionalDetails": "unexpected status 401 Unauthorized"}
                versions = [[{"recv": {"method": "error", "params": {"error": error, "willRetry": True}}}]]
            play(session, narrated(versions, plain[0]) if session.word == "DO_TOOL" else versions, adjust)


def acp_turn(session, prompt, lines, to):
    def adjust(message):
        if cost := message.get("params", {}).get("update", {}).get("cost"):
            cost["amount"] = session.add("cost", 0.25)
        if session.word == "DO_CAP" and "result" in message:
            message["result"]["stopReason"] = "max_turn_requests"
        return message if "method" in message else message | to

    session.begin(prompt)
    plain, versions = (
        takes(json.loads(json.dumps(lines)), word, lambda message: "stopReason" in (message.get("result") or {}))
        for word in ("DO_PLAIN", RECORDED_AS.get(session.word, "DO_PLAIN"))
    )
    if session.word == "DO_E401":
        versions = [[{"recv": {"error": {"code": 401, "message": "invalid key (fake)"}}}]]
    if PROGRAM == "gemini":
        session.write(next(line["recv"] for line in lines if "[MODE_UPDATE]" in json.dumps(line)))
    play(session, narrated(versions, plain[0]) if session.word == "DO_TOOL" else versions, adjust)


def acp():
    name = "gemini-acp" if PROGRAM == "gemini" else PROGRAM.removeprefix("replayed-")
    lines, session = recording("gemini-acp-not-logged-in.duplex" if LOGGED_OUT else f"{name}.duplex"), None

    while request := read():
        method, params, to = request["method"], request["params"], {"id": request.get("id")}
        if method == "initialize" or (LOGGED_OUT and method == "session/new"):
            write(reply_to(lines, method) | to)
        elif method in ("session/new", "session/load"):
            session = Session(params.get("sessionId"))
            if session.is_lost:
                write(to | {"error": {"code": -32603, "message": "Internal error"}})
                continue
            for line in recording("gemini-acp-load.duplex")[3:34] if method == "session/load" else ():
                session.write(line["recv"])
            session.write(reply_to(lines, "session/new") | to)
        elif method == "session/prompt":
            acp_turn(session, params["prompt"][0]["text"], lines, to)
        elif "id" in request:
            write(to | {"result": {}})


def cursor():
    if ARGUMENTS == ["status"]:
        return print("Not logged in" if LOGGED_OUT else "Logged in as someone@example.org")
    session, prompt = Session(option("--resume")), sys.stdin.read()
    if session.is_lost:
        sys.exit("Error: no such chat")
    if LOGGED_OUT or "DO_E401" in prompt:
        sys.exit("Error: Authentication required. Please run 'agent login' first.")
    session.begin(prompt)

    def say(*pieces):
        for text, marks in [*((piece, {}) for piece in pieces), ("".join(pieces), {"model_call_id": "1"})]:
            session.write({"type": "assistant", "message": {"content": [{"text": text}]}, "timestamp_ms": 1, **marks})
            if session.word in ("DO_SLOW", "DO_DEAF"):
                time.sleep(100)

    session.write({"type": "system", "subtype": "init", "session_id": ""})
    session.write({"type": "thinking", "subtype": "delta", "text": "Pondering."})
    if session.word == "DO_TOOL":
        say("Let me look.")
        if "--force" in ARGUMENTS:
            Path("made.txt").touch()
        ending = {"result": {"success" if "--force" in ARGUMENTS else "rejected": {}}}
        for subtype, more in (("started", {}), ("completed", ending)):
            call = {"startedAtMs": 1, "shellToolCall": {"args": {"command": "touch made.txt"}, **more}}
            session.write({"type": "tool_call", "subtype": subtype, "call_id": "1", "tool_call": call})
    say("Hello ", "from the fake; prompts seen: 1.")
    session.write({"type": "assistant", "message": {"content": [{"text": "Hello from the fake; prompts seen: 1."}]}})
    usage = {"inputTokens": 60, "outputTokens": 20, "cacheReadTokens": 40}
    return session.write({"type": "result", "result": "Let me look.Hello", "session_id": "", "usage": usage})


if __name__ == "__main__":
    log(arguments=ARGUMENTS, env=dict(os.environ), policy=option("--policy") and Path(option("--policy")).read_text())
    if "--no-such-flag" in ARGUMENTS:
        sys.exit("error: unknown option '--no-such-flag'")
    if PROGRAM != "claude":
        print("A line that is no JSON.", flush=True)
    {"claude": claude, "codex": codex, "cursor-agent": cursor}.get(PROGRAM, acp)()

"""The three vendors' APIs on loopback. A keyword in the latest prompt chooses the reply.

DO_SHELL and DO_EDIT call a tool that makes a file, and DO_READ one that reads, whether or not it is on offer.
Codex's DO_SHELL asks to leave its sandbox, and DO_SANDBOXED does not. DO_HANG stops in mid-sentence.
"""

import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import takewhile

from tests.real_agents.dialects import Anthropic, Google, OpenAi

ANSWER = "Ferries should run at night, says the fake."
ROUTES = {"/v1/messages": Anthropic(), "/v1/responses": OpenAi(), ":streamGenerateContent": Google()}


@dataclass
class Call:
    program: str
    body: dict
    entries: list[tuple[str, str]]

    @property
    def everything(self):
        return json.dumps(self.body, ensure_ascii=False)

    @property
    def latest(self):
        """What the user's side has said since the model last spoke."""
        entries = takewhile(lambda entry: entry[0] != "model", reversed(self.entries))
        return "\n".join(reversed([text for kind, text in entries if kind == "user"]))

    def said(self, kind):
        return "\n".join(text for each, text in self.entries if each == kind)

    @property
    def keyword(self):
        for kind, text in reversed(self.entries):
            if kind != "user":
                break
            if found := re.findall(r"\bDO_(?:SHELL|SANDBOXED|EDIT|READ|HANG|ANSWER)\b", text):
                return found[-1]
        return None


class FakeApi(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls = []
        self.answer = lambda call: ANSWER
        self.hung_up = threading.Event()  # a program has closed the stream that DO_HANG left open

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        if dialect := next((dialect for ending, dialect in ROUTES.items() if path.endswith(ending)), None):
            with suppress(ConnectionError):
                self._stream(dialect, Call(dialect.program, body, list(dialect.read(body))))
        elif path.endswith(":generateContent"):
            self._begin("application/json")
            self.wfile.write(json.dumps(Google().route()).encode())
        else:
            self.send_error(404)

    def log_message(self, *_):
        pass

    def _stream(self, dialect, call):
        self.server.calls.append(call)
        text = self.server.answer(call)
        self._begin("text/event-stream")
        for event in dialect.write(text, call.keyword if call.keyword in dialect.tools else None):
            name, data = f"event: {event['type']}\n" if "type" in event else "", json.dumps(event)
            self.wfile.write(f"{name}data: {data}\n\n".encode())
            if call.keyword == "DO_HANG" and text[:8] in data:
                with suppress(ConnectionError):
                    self.rfile.read(1)
                self.server.hung_up.set()
                return

    def _begin(self, content_type):
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.end_headers()

"""Cursor: a prompt in, stream-json out, one process a turn. Written from its documentation; never run."""

import json

from crossfire.backends.agents.child import Message
from crossfire.backends.agents.driver import (
    LOGGED_OUT,
    Driver,
    LoggedOut,
    Lost,
    Turn,
    as_json,
    crash,
    detail_of,
    dig,
    escape_mentions,
    failure,
    prompt_text,
    text_of,
    unescape,
)
from crossfire.backends.agents.policy import Permissions, server_table
from crossfire.domain.agents import ToolState
from crossfire.domain.calls import Completion, Usage

STREAMING = ("-p", "--output-format", "stream-json", "--stream-partial-output")
EXIT_SECONDS = 3.0


class Cursor(Driver):
    async def check(self, permissions: Permissions) -> None:
        if self.launch.env.get("CURSOR_API_KEY"):
            return  # `status` may say signed out although the key works
        child = await self.start("status")
        child.close_stdin()
        if LOGGED_OUT.search(f"{await child.output()}\n{child.stderr}"):
            raise LoggedOut("")
        if child.exit_code:
            raise crash(child, has_started=False)

    async def run_turn(self, system: str, message: str, turn: Turn) -> Completion:
        self._list_servers(turn.permissions)
        resume = ("--resume", self.session) if self.session else ()
        child = await self.start(*STREAMING, *self.model_flag("--model"), *resume, *turn.permissions.arguments)
        child.write(escape_mentions(prompt_text(system, message)))
        child.close_stdin()
        while (event := await child.receive()) is not None:
            if event.get("type") == "result":
                await self.stop(EXIT_SECONDS)
                return self._completion(event, turn)
            _handle_event(event, turn)
        raise Lost if self.session and not turn.has_started else crash(child, has_started=turn.has_started)

    def interrupt(self) -> bool:
        if self.child:
            self.child.interrupt()
        return False

    def _list_servers(self, permissions: Permissions) -> None:
        path = self.launch.folder / ".cursor" / "mcp.json"
        path.unlink(missing_ok=True)
        if permissions.servers:
            table = server_table(
                permissions.servers, lambda names: {"env": {name: f"${{env:{name}}}" for name in names}}
            )
            path.parent.mkdir(exist_ok=True)
            path.write_text(json.dumps({"mcpServers": table}), "utf-8")

    def _completion(self, result: Message, turn: Turn) -> Completion:
        usage = _usage(result.get("usage"))
        if result.get("is_error"):
            said = text_of(result.get("result")) or "the turn failed"
            raise Lost if self.session and not turn.has_started else failure(said, usage=usage)
        self.session = result.get("session_id")
        # `result` has the narration glued on, so it serves only if nothing was streamed.
        return Completion(
            text=unescape(turn.answer if turn.has_started else text_of(result.get("result"))), usage=usage
        )


def _handle_event(event: Message, turn: Turn) -> None:
    match event:
        case {"type": "thinking", "text": str(text)}:
            turn.think(text)
        case {"type": "assistant", "timestamp_ms": _} if not event.get("model_call_id"):  # the others repeat
            turn.say(text_of(event.get("message")))
        case {"type": "tool_call", "call_id": str(key), "tool_call": {**calls}}:
            kind = next((str(kind) for kind in calls if str(kind).endswith("ToolCall")), "function")
            name = text_of(dig(calls, kind, "name")) or kind.removesuffix("ToolCall")
            detail, result = detail_of(dig(calls, kind, "args")), dig(calls, kind, "result") or {}
            if event.get("subtype") != "completed":
                turn.tool(key, "running", name, detail)
            elif "success" in result:
                turn.tool(key, "succeeded", name, detail)
            else:
                state: ToolState = "failed" if result else "unknown"
                if "rejected" in result:
                    state = "denied"
                turn.tool(key, state, name, detail, as_json(result))


def _usage(tokens: Message | None) -> Usage | None:
    if not tokens:
        return None
    cached = tokens.get("cacheReadTokens") or 0
    sent = (tokens.get("inputTokens") or 0) + cached + (tokens.get("cacheWriteTokens") or 0)
    written = tokens.get("outputTokens") or 0
    return Usage(prompt_tokens=sent, completion_tokens=written, cached_tokens=cached, basis="per turn")

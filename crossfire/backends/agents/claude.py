"""Claude Code: stream-json both ways, one process a turn."""

import json
from contextlib import suppress

from crossfire.backends.agents.child import Message
from crossfire.backends.agents.driver import (
    BrokenOff,
    Driver,
    LaunchSpec,
    LoggedOut,
    Lost,
    Turn,
    as_json,
    crash,
    detail_of,
    dig,
    failure,
    finish_for,
    prompt_text,
    text_of,
)
from crossfire.backends.agents.policy import Permissions
from crossfire.domain.calls import Completion, Fault, Trouble, Usage

STREAMING = (
    *("-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"),
    *("--include-partial-messages", "--thinking-display", "summarized"),
)
EFFORTS = ("low", "medium", "high", "xhigh", "max")
EXIT_SECONDS = 5.0  # it saves the conversation as it goes out


class Claude(Driver):
    def __init__(self, launch: LaunchSpec) -> None:
        super().__init__(launch)
        self._spent = 0.0

    async def check(self, permissions: Permissions) -> None:
        child = await self.start("auth", "status")
        child.close_stdin()
        status = await child.output()
        with suppress(ValueError):
            if dig(json.loads(status), "loggedIn") is False:
                raise LoggedOut("")
        if child.exit_code:
            raise crash(child, has_started=False)

    async def run_turn(self, system: str, message: str, turn: Turn) -> Completion:
        effort = self.launch.seat.reasoning_effort or ""
        arguments = [*STREAMING, *self.model_flag("--model")]
        if effort in EFFORTS:
            arguments += ["--effort", effort]
        if self.session:
            arguments += ["--resume", self.session]
        # The variable does for older versions what `client_composed` does: @path attaches no file.
        child = await self.start(*arguments, *turn.permissions.arguments, CLAUDE_CODE_DISABLE_ATTACHMENTS="1")
        content = {"role": "user", "content": prompt_text(system, message)}
        self.send({"type": "user", "client_composed": True, "message": content})
        while (event := await child.receive()) is not None:
            if event.get("type") == "result":
                await self.stop(EXIT_SECONDS)
                return self._completion(event, turn)
            self._handle_event(event, turn)
        raise crash(child, has_started=turn.has_started)

    def interrupt(self) -> bool:
        self.send({"type": "control_request", "request_id": "interrupt", "request": {"subtype": "interrupt"}})
        return True

    def _handle_event(self, event: Message, turn: Turn) -> None:
        match event:
            case {"type": "stream_event", "event": {"delta": {**delta}}}:
                if event.get("parent_tool_use_id"):  # a sub-agent's words
                    turn.keep_alive()
                elif "thinking" in delta:
                    turn.think(text_of(delta["thinking"]))
                elif "text" in delta:
                    turn.say(text_of(delta["text"]))
                else:
                    turn.keep_alive()
            case {"type": "assistant" | "user", "message": {"content": [*blocks]}}:
                for block in blocks:
                    _report_tool(block, turn)
            case {"type": "system", "subtype": "permission_denied", "tool_use_id": str(key)}:
                turn.tool(key, "denied")
            case {"type": "system", "subtype": "api_retry", "error_status": 401 | 403 as status}:
                raise LoggedOut(f"{event.get('error')} (HTTP {status})")  # it would try ten times
            case {"type": "control_request", "request_id": key}:
                turn.spawn(self._reply(key, event.get("request"), turn))

    async def _reply(self, key: object, request: object, turn: Turn) -> None:
        response: Message = {"subtype": "error", "error": "Crossfire does not offer this."}
        match request:
            case {"subtype": "can_use_tool", "tool_name": str(name)}:
                arguments, use = dig(request, "input") or {}, str(dig(request, "tool_use_id") or key)
                verdict: Message = {"behavior": "deny", "message": "This is not allowed. Go on without it."}
                if name == "AskUserQuestion":  # an approval carries no answer
                    turn.tool(use, "denied", name)
                elif await turn.permit(use, name, _detail(name, arguments)):
                    verdict = {"behavior": "allow", "updatedInput": arguments}
                response = {"subtype": "success", "response": verdict}
        self.send({"type": "control_response", "response": {**response, "request_id": key}})

    def _completion(self, result: Message, turn: Turn) -> Completion:
        if result.get("startup_failure_reason") == "resume_target_not_found":
            raise Lost
        self.session = result.get("session_id") or self.session
        usage = self._usage(result)
        if result.get("subtype") == "error_max_turns":
            raise Fault(Trouble.REJECTED, "it reached its cap on tool turns without an answer", usage=usage)
        if str(result.get("terminal_reason")).startswith("aborted"):
            raise BrokenOff
        if result.get("stop_reason") == "refusal":
            return Completion(text=text_of(result.get("result")), finish="refusal", usage=usage)
        if result.get("is_error") or result.get("subtype") != "success":
            said = text_of(result.get("result")) or text_of(result.get("errors")) or str(result.get("subtype"))
            raise failure(said, (result.get("api_error"), result.get("api_error_status")), usage)
        text = text_of(result.get("result")) or turn.answer
        return Completion(text=text, finish=finish_for(result.get("stop_reason")), usage=usage)

    def _usage(self, result: Message) -> Usage | None:
        """Tokens are the turn's. Dollars are the whole conversation's, so the earlier ones are taken off."""
        cost = total = result.get("total_cost_usd")
        if total is not None:
            if total >= self._spent:
                cost = round(total - self._spent, 9)
            self._spent = total
        tokens = result.get("usage")
        if not tokens:
            return None
        cached = tokens.get("cache_read_input_tokens") or 0
        return Usage(
            prompt_tokens=(tokens.get("input_tokens") or 0) + cached + (tokens.get("cache_creation_input_tokens") or 0),
            completion_tokens=tokens.get("output_tokens") or 0,
            cached_tokens=cached,
            cost=cost,
            basis="session delta",
        )


def _report_tool(block: object, turn: Turn) -> None:
    match block:
        case {"type": "tool_use", "id": str(key), "name": str(name)}:
            turn.tool(key, None, name, _detail(name, dig(block, "input")))
        case {"type": "tool_result", "tool_use_id": str(key), "is_error": True}:
            turn.tool(key, "failed", error=text_of(block))
        case {"type": "tool_result", "tool_use_id": str(key)}:
            turn.tool(key, "succeeded")


def _detail(name: str, arguments: object) -> str:
    return as_json(arguments) if name.startswith("mcp__") else detail_of(arguments)

"""The Agent Client Protocol, for Gemini CLI and for any command that the user names."""

import re
from typing import Any

import tomli_w

from crossfire.backends.agents.child import Message
from crossfire.backends.agents.driver import (
    BrokenOff,
    LaunchSpec,
    LoggedOut,
    Lost,
    Turn,
    as_json,
    dig,
    escape_mentions,
    finish_for,
    prompt_text,
    text_of,
    unescape,
)
from crossfire.backends.agents.policy import Permissions
from crossfire.backends.agents.rpc import CLIENT, RpcDriver
from crossfire.domain.agents import ToolState
from crossfire.domain.calls import Completion, Fault, Trouble, Usage

AUTH_REQUIRED = -32000
STATES: dict[str, ToolState] = {"in_progress": "running", "completed": "succeeded", "failed": "failed"}
MODE_NOTICE = re.compile(r"\[MODE_UPDATE\] \w+")
GO_ON, MOST_PROMPTS = "That was not allowed. Go on without it, and give your answer.", 3


class Acp(RpcDriver):
    keeps_interrupted_prompt = False  # Gemini CLI may take it out of its history, and the protocol does not say

    def __init__(self, launch: LaunchSpec) -> None:
        super().__init__(launch)
        self._is_gemini = bool(launch.seat.agent and launch.seat.agent.driver == "gemini")
        self._calls: dict[str, Message] = {}  # all that was said of each tool call
        self._message_id: object = None
        self._denied = False
        self._spent: float | None = None

    async def check(self, permissions: Permissions) -> None:
        await self.open(permissions)

    async def open(self, permissions: Permissions) -> None:
        await self.start(*self._gemini_flags(permissions), *permissions.arguments, CLAUDE_CODE_DISABLE_ATTACHMENTS="1")
        hello = await self.call("initialize", {"protocolVersion": 1, "clientCapabilities": {}, "clientInfo": CLIENT})
        place = {"cwd": str(self.launch.folder), "mcpServers": self._servers(permissions)}
        if self.session is None:
            opened = await self.call("session/new", place)
            self.session = opened["sessionId"]
        elif dig(hello, "agentCapabilities", "loadSession"):
            opened = await self.call("session/load", {"sessionId": self.session, **place})
        else:
            raise Lost
        await self._set_mode(permissions, opened)
        await self._set_model(opened)

    async def run_turn(self, system: str, message: str, turn: Turn) -> Completion:
        await self.prepare(turn.permissions)
        self.turn, self._calls, before = turn, {}, self._spent
        text = prompt_text(system, message)
        replies = [await self._prompt(text if self._is_gemini else escape_mentions(text))]
        # Some programs end the turn when they are denied.
        while replies[-1].get("stopReason") == "cancelled":
            if not self._denied or turn.abandoned.is_set() or len(replies) == MOST_PROMPTS:
                raise BrokenOff
            replies.append(await self._prompt(GO_ON))
        usage, reason = self._usage(replies, before), replies[-1].get("stopReason")
        if reason == "max_turn_requests":
            raise Fault(Trouble.REJECTED, "it reached its cap on tool turns without an answer", usage=usage)
        text = turn.answer if self._is_gemini else unescape(turn.answer)
        return Completion(text=text, finish=finish_for(reason), usage=usage)

    def interrupt(self) -> bool:
        if self.turn:
            self.notify("session/cancel", {"sessionId": self.session})
        return self.turn is not None

    def refusal(self, error: Message) -> Fault:
        return LoggedOut(text_of(error["message"])) if error.get("code") == AUTH_REQUIRED else super().refusal(error)

    def handle_notification(self, method: str, params: Message, turn: Turn) -> None:
        update = params.get("update") if method == "session/update" else None
        text = text_of(dig(update, "content"))
        match update:
            case {"sessionUpdate": "agent_message_chunk"} if not MODE_NOTICE.fullmatch(text):
                if dig(update, "messageId") not in (None, self._message_id):
                    self._message_id = dig(update, "messageId")
                    turn.start_over()
                turn.say(text)
            case {"sessionUpdate": "agent_thought_chunk"}:
                turn.think(text)
            case {"sessionUpdate": "tool_call" | "tool_call_update"}:
                state = STATES.get(str(dig(update, "status")))
                key, name, detail = self._describe(params["update"])
                turn.tool(key, state, name, detail, text if state == "failed" else "")
            case {"sessionUpdate": "usage_update", "cost": {"amount": int() | float() as amount, "currency": "USD"}}:
                self._spent = amount

    async def handle_request(self, method: str, params: Message, turn: Turn) -> Message | None:
        if method != "session/request_permission":
            return None
        key, name, detail = self._describe(params["toolCall"])
        # Never an "always" option: some programs write it into the user's settings.
        options = {option["kind"]: option["optionId"] for option in params["options"]}
        allowed = "allow_once" in options and await turn.permit(key, name, detail or key)
        if not allowed:
            self._denied = True
            turn.tool(key, "denied", name, detail)
        choice = options.get("allow_once" if allowed else "reject_once")
        if choice is None or turn.abandoned.is_set():
            return {"outcome": {"outcome": "cancelled"}}
        return {"outcome": {"outcome": "selected", "optionId": choice}}

    async def _prompt(self, text: str) -> Message:
        self._denied = False
        prompt = {"sessionId": self.session, "prompt": [{"type": "text", "text": text}]}
        return await self.call("session/prompt", prompt) or {}

    def _gemini_flags(self, permissions: Permissions) -> list[str]:
        flags = ["--acp", *self.model_flag("-m")] if self._is_gemini else []
        if permissions.rules:
            path = self.launch.folder.with_name("policy.toml")
            path.write_text("\n".join(f"[[rule]]\n{tomli_w.dumps(rule)}" for rule in permissions.rules), "utf-8")
            flags += ["--policy", str(path)]
        return flags

    def _servers(self, permissions: Permissions) -> list[Message]:
        env = self.launch.env
        return [
            {
                "name": name,
                "command": server.command,
                "args": list(server.args),
                "env": [{"name": variable, "value": env[variable]} for variable in server.env if variable in env],
            }
            for name, server in permissions.servers.items()
        ]

    async def _set_mode(self, permissions: Permissions, opened: Any) -> None:
        offered = [dig(mode, "id") for mode in dig(opened, "modes", "availableModes") or []]
        mode = next((mode for mode in permissions.modes if mode in offered), None)
        if mode and mode != dig(opened, "modes", "currentModeId"):
            await self.call("session/set_mode", {"sessionId": self.session, "modeId": mode})

    async def _set_model(self, opened: Any) -> None:
        model, session = self.launch.seat.model, {"sessionId": self.session}
        if not model or self._is_gemini:
            return
        for option in dig(opened, "configOptions") or []:
            if dig(option, "category") == "model":
                await self.call("session/set_config_option", {**session, "configId": option["id"], "value": model})
                return
        await self.call("session/set_model", {**session, "modelId": model})

    def _describe(self, update: Message) -> tuple[str, str, str]:
        key = str(update.get("toolCallId"))
        call = self._calls[key] = self._calls.get(key, {}) | {name: value for name, value in update.items() if value}
        command = text_of(dig(call, "rawInput", "command"))
        detail = command or f"{text_of(call.get('title'))} {as_json(call.get('rawInput'))}".strip()
        return key, text_of(call.get("name") or call.get("kind")) or "tool", detail

    def _usage(self, replies: list[Message], before: float | None) -> Usage | None:
        def count(name: str) -> int:
            return sum(dig(reply, "usage", name) or 0 for reply in replies)

        cost = self._spent
        if cost is not None and before is not None and cost >= before:
            cost = round(cost - before, 9)
        cached = count("cachedReadTokens")
        sent = count("inputTokens") + (0 if self._is_gemini else cached + count("cachedWriteTokens"))
        usage = Usage(
            prompt_tokens=sent,
            completion_tokens=max(count("outputTokens"), count("totalTokens") - sent),  # thinking may be left out
            cached_tokens=cached,
            cost=cost,
            basis="per turn" if cost is None else "session delta",
        )
        return usage if sent or cost else None

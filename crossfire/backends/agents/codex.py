"""Codex: its app-server, one process a conversation."""

from contextlib import suppress

from crossfire.backends.agents.child import Message
from crossfire.backends.agents.driver import (
    BrokenOff,
    LaunchSpec,
    LoggedOut,
    Turn,
    as_json,
    dig,
    escape_skills,
    failure,
    prompt_text,
    text_of,
    unescape,
)
from crossfire.backends.agents.policy import Permissions
from crossfire.backends.agents.rpc import CLIENT, RpcDriver
from crossfire.domain.agents import ToolState
from crossfire.domain.calls import Completion, Fault, Usage

SANDBOXES = {"read-only": "readOnly", "danger-full-access": "dangerFullAccess"}
ENDINGS: dict[str, ToolState] = {"completed": "succeeded", "failed": "failed", "declined": "denied"}
COUNTS = ("inputTokens", "outputTokens", "cachedInputTokens")


class Codex(RpcDriver):
    def __init__(self, launch: LaunchSpec) -> None:
        super().__init__(launch)
        self._system = ""
        self._turn_id: str | None = None
        self._ending: Message | None = None
        self._total = [0] * len(COUNTS)
        self._open: dict[str, Message] = {}  # the tools that have not ended, by id

    async def check(self, permissions: Permissions) -> None:
        await self._initialize(permissions)
        account = await self.call("account/read", {})
        if dig(account, "requiresOpenaiAuth") and not dig(account, "account"):
            raise LoggedOut("")

    async def open(self, permissions: Permissions) -> None:
        await self._initialize(permissions)
        thread = {"cwd": str(self.launch.folder), "developerInstructions": self._system, **permissions.thread}
        if self.launch.seat.model:
            thread["model"] = self.launch.seat.model
        if self.session:
            await self.call("thread/resume", {**thread, "threadId": self.session, "excludeTurns": True})
        else:
            self.session = (await self.call("thread/start", thread))["thread"]["id"]

    async def run_turn(self, system: str, message: str, turn: Turn) -> Completion:
        self._system = system or self._system
        self._turn_id = self._ending = None
        self._open = {}
        await self.prepare(turn.permissions)
        if "$" in message:
            message = escape_skills(message, await self._skills())
        self.turn, before, effort = turn, self._total, self.launch.seat.reasoning_effort
        start = {
            "threadId": self.session,
            "input": [{"type": "text", "text": prompt_text("", message)}],
            "summary": "auto",
            # A resumed thread must not keep what an earlier turn was allowed.
            "approvalPolicy": turn.permissions.thread["approvalPolicy"],
            "sandboxPolicy": {"type": SANDBOXES[turn.permissions.thread["sandbox"]]},
            **({"effort": effort} if effort else {}),
        }
        self._turn_id = (await self.call("turn/start", start))["turn"]["id"]
        while self._ending is None:
            await self.read()
        return self._completion(self._ending, self._usage(before), turn)

    def interrupt(self) -> bool:
        if self._turn_id:
            self.request("turn/interrupt", {"threadId": self.session, "turnId": self._turn_id})
        return self._turn_id is not None

    def handle_notification(self, method: str, params: Message, turn: Turn) -> None:
        if params.get("threadId") not in (None, self.session):  # a sub-agent's
            return turn.keep_alive()
        match method:
            case "item/agentMessage/delta":
                turn.say(text_of(params.get("delta")))
            case "item/reasoning/summaryTextDelta":
                turn.think(text_of(params.get("delta")))
            case "item/commandExecution/outputDelta" if params.get("itemId") in self._open:
                turn.tool(params["itemId"], "running")
            case "item/started" | "item/completed":
                self._item(params["item"], turn, ended=method == "item/completed")
            case "thread/tokenUsage/updated":
                self._total = [dig(params, "tokenUsage", "total", name) or 0 for name in COUNTS]
            case "error":
                fault = _failure(params.get("error"))
                if isinstance(fault, LoggedOut):
                    raise fault  # it would go on trying
            case "turn/completed":
                self._ending = params["turn"]
        return None

    async def handle_request(self, method: str, params: Message, turn: Turn) -> Message | None:
        key = str(params.get("itemId"))
        match method:
            case "item/commandExecution/requestApproval" | "item/fileChange/requestApproval":
                name = "shell" if "command" in method else "apply_patch"
                detail = params.get("command") or _describe(self._open.get(key, {}))[1] or params.get("reason") or key
                return {"decision": "accept" if await turn.permit(key, name, detail) else "decline"}
            case "item/permissions/requestApproval":
                wanted = params.get("permissions") or {}
                allowed = await turn.permit(key, "permissions", as_json(wanted))
                return {"permissions": wanted if allowed else {}, "scope": "turn"}
            case "mcpServer/elicitation/request":
                allowed = await self._serves(params, turn)
                return {"action": "accept", "content": {}} if allowed else {"action": "decline"}
        return None

    async def _serves(self, params: Message, turn: Turn) -> bool:
        if dig(params, "_meta", "codex_approval_kind") != "mcp_tool_call":
            return False  # a server's own question, which an approval cannot answer
        server = params.get("serverName")
        if turn.permissions.applied == "research" and server in turn.permissions.servers:
            return True
        name = f"{server}.{dig(params, '_meta', 'tool_name')}"
        key = next((key for key, item in reversed(self._open.items()) if _describe(item)[0] == name), name)
        detail = as_json(dig(params, "_meta", "tool_params")) or _describe(self._open.get(key, {}))[1]
        return await turn.permit(key, name, detail)

    async def _initialize(self, permissions: Permissions) -> None:
        await self.start("app-server", *permissions.arguments)
        await self.call("initialize", {"clientInfo": CLIENT})
        self.notify("initialized", {})

    async def _skills(self) -> list[str]:
        listed = None
        with suppress(Fault):  # a version without skills does not know the method
            listed = await self.call("skills/list", {"cwds": [str(self.launch.folder)], "forceReload": True})
        return [skill["name"] for place in dig(listed, "data") or [] for skill in place["skills"]]

    def _item(self, item: Message, turn: Turn, *, ended: bool) -> None:
        name, detail = _describe(item)
        if item.get("type") == "agentMessage":
            if not ended:
                turn.start_over()
            elif not turn.answer:
                turn.say(text_of(item))
        elif name and ended:
            self._open.pop(item["id"], None)
            state = ENDINGS.get(item.get("status") or "completed", "unknown")
            error = text_of(dig(item, "error", "message") or item.get("aggregatedOutput")) if state == "failed" else ""
            turn.tool(item["id"], state, name, detail, error)
        elif name:
            self._open[item["id"]] = item
            turn.tool(item["id"], None, name, detail)

    def _usage(self, before: list[int]) -> Usage | None:
        sent, written, cached = (max(0, now - then) for now, then in zip(self._total, before, strict=True))
        usage = Usage(prompt_tokens=sent, completion_tokens=written, cached_tokens=cached, basis="thread cumulative")
        return usage if sent else None

    def _completion(self, ending: Message, usage: Usage | None, turn: Turn) -> Completion:
        if ending.get("status") == "interrupted":
            raise BrokenOff
        if ending.get("status") != "completed":
            raise _failure(ending.get("error"), usage)
        return Completion(text=unescape(turn.answer), usage=usage)


def _failure(error: object, usage: Usage | None = None) -> Fault:
    said = " ".join(text_of(dig(error, key)) for key in ("message", "additionalDetails"))
    return failure(said.strip() or "the turn failed", dig(error, "codexErrorInfo"), usage)


def _describe(item: Message) -> tuple[str, str]:
    """A tool's name and detail; both empty for an item that is no tool."""
    match item.get("type"):
        case "commandExecution":
            return "shell", text_of(item.get("command"))
        case "fileChange":
            return "apply_patch", ", ".join(text_of(dig(change, "path")) for change in item.get("changes") or [])
        case "mcpToolCall":
            return f"{item.get('server')}.{item.get('tool')}", as_json(item.get("arguments"))
        case "webSearch":
            return "web search", text_of(item.get("query"))
        case str(kind) if kind.endswith("ToolCall"):
            return text_of(item.get("tool")) or kind, as_json(item.get("arguments"))
    return "", ""

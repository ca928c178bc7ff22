"""What Codex's app-server and ACP share: JSON-RPC in lines, to a process that lasts while its terms do."""

import itertools
from abc import abstractmethod
from typing import Any

from crossfire import __version__
from crossfire.backends.agents.child import Message
from crossfire.backends.agents.driver import Driver, LaunchSpec, Lost, Turn, as_json, crash, dig, failure
from crossfire.backends.agents.policy import Permissions
from crossfire.domain.calls import Fault

CLIENT = {"name": "crossfire", "version": __version__}
NOT_OFFERED = {"code": -32601, "message": "Crossfire does not offer this."}


class RpcDriver(Driver):
    def __init__(self, launch: LaunchSpec) -> None:
        super().__init__(launch)
        self.turn: Turn | None = None  # between turns, what the program says is history or housekeeping
        self._permissions: Permissions | None = None
        self._numbers = itertools.count(1)

    @abstractmethod
    async def open(self, permissions: Permissions) -> None:
        """Starts the program, and opens the conversation or takes it up again."""

    @abstractmethod
    def handle_notification(self, method: str, params: Message, turn: Turn) -> None: ...

    @abstractmethod
    async def handle_request(self, method: str, params: Message, turn: Turn) -> Message | None:
        """The result for one of the program's requests; None for one that we do not know."""

    def refusal(self, error: Message) -> Fault:
        return failure(f"{error.get('message')} {as_json(error.get('data'))}", error.get("code"))

    async def prepare(self, permissions: Permissions) -> None:
        self.turn = None
        if self._permissions != permissions or not self.child or self.child.exited.is_set():
            resuming = self.session is not None
            try:
                await self.open(permissions)
            except Fault:
                if resuming:
                    raise Lost from None
                raise
            self._permissions = permissions

    def notify(self, method: str, params: Message) -> None:
        self.send({"jsonrpc": "2.0", "method": method, "params": params})

    def request(self, method: str, params: Message) -> int:
        number = next(self._numbers)
        self.send({"jsonrpc": "2.0", "id": number, "method": method, "params": params})
        return number

    async def call(self, method: str, params: Message) -> Any:
        number = self.request(method, params)
        while True:
            message = await self.read()
            if message.get("id") == number and "method" not in message:
                error = message.get("error")
                if error:
                    raise self.refusal(error)
                return message.get("result")

    async def read(self) -> Message:
        """The next message, already dealt with unless it is a reply."""
        assert self.child
        message = await self.child.receive()
        if message is None:
            raise crash(self.child, has_started=bool(self.turn and self.turn.has_started))
        if "method" in message and "id" in message:
            if self.turn:
                self.turn.spawn(self._reply(message, self.turn))
            else:
                self.send({"jsonrpc": "2.0", "id": message["id"], "error": NOT_OFFERED})
        elif "method" in message and self.turn:
            self.handle_notification(message["method"], dig(message, "params") or {}, self.turn)
        return message

    async def _reply(self, request: Message, turn: Turn) -> None:
        result = None
        try:
            result = await self.handle_request(request["method"], request.get("params") or {}, turn)
        finally:  # the program waits for ever if it gets no answer
            answer = {"error": NOT_OFFERED} if result is None else {"result": result}
            self.send({"jsonrpc": "2.0", "id": request["id"], **answer})

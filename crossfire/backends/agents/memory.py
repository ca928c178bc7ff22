"""What one conversation already holds, so that it is sent only what is new."""

from crossfire.domain.calls import ModelCall

SENT, OWN = "(as sent earlier)", "(your earlier reply)"


class History:
    def __init__(self, request: ModelCall) -> None:
        self._opening = (request.system, request.stable)
        self._notes: dict[str, str] = {}  # what stands in for each block that the conversation holds
        self._reply = ""
        self.has_opening = False

    def suits(self, request: ModelCall) -> bool:
        return self._opening == (request.system, request.stable)

    def unsent_text(self, request: ModelCall) -> str:
        """The request's turn, with a note in place of each known text. Its tags stay, and keep the order plain."""
        self._claim_reply(request)
        pieces, position = [], 0
        for start, shown, bare in _blocks(request):
            note = self._notes.get(shown)
            if start >= position:  # otherwise it is quoted inside another block
                opening, _, rest = shown.partition("\n")
                is_worth_it = note and len(bare) > len(note) and rest.startswith(bare)
                pieces += [request.turn[position:start]]
                pieces += [f"{opening}\n{note}{rest.removeprefix(bare)}" if is_worth_it else shown]
                position = start + len(shown)
        return "".join([*pieces, request.turn[position:]])

    def record(self, request: ModelCall, reply: str) -> None:
        self._notes = {shown: SENT for _, shown, _ in _blocks(request)} | self._notes
        self._reply, self.has_opening = reply or self._reply, True

    def _claim_reply(self, request: ModelCall) -> None:
        """Only the first new block can be its own: an opponent may well repeat its words."""
        for _, shown, bare in _blocks(request):
            if shown not in self._notes and len(bare.strip()) > len(OWN) and bare.strip() in self._reply:
                self._notes[shown], self._reply = OWN, ""
                return


def _blocks(request: ModelCall) -> list[tuple[int, str, str]]:
    return sorted((start, shown, bare) for shown, bare in request.quoted if (start := request.turn.find(shown)) >= 0)

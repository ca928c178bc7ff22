"""Tells from a reply's usage that the server read only part of the prompt, as Ollama does without a word.

Tokenizers differ threefold on some scripts, so a count that is merely below ours proves nothing.
"""

from crossfire.domain.calls import Fault, ModelCall, Trouble, Usage
from crossfire.text.tokens import rough_count

LEAST_WINDOW = 200  # a smaller count is a placeholder
FAR_BELOW = 0.72  # of what the thriftiest tokenizers need
SLACK = 5  # tokens by which a cut prompt's count misses a round number


def raise_if_cut(request: ModelCall, usage: Usage | None) -> None:
    """As a fault, the reply is paid for but never stored, so no resume can take it up."""
    if not request.seat.may_cut_prompts or usage is None or usage.prompt_tokens < LEAST_WINDOW:
        return
    # Tools and their calls are left out, since a chat template may leave them out too.
    read, prompt = usage.prompt_tokens, "".join(message.text for message in request.messages)
    sent = rough_count(prompt)
    if read >= 0.9 * sent:
        return
    with_cache = read + usage.cached_tokens + usage.cache_write_tokens  # some gateways count these apart
    if _is_a_usual_window(read) or with_cache < FAR_BELOW * _thrifty_count(prompt) - 50:
        message = f"its server cut the prompt, and read {read:,} of about {sent:,} tokens"
        raise Fault(Trouble.OVERFLOW, message, limit=_window(read), usage=usage, billed=True)


def _thrifty_count(text: str) -> float:
    plain = text.encode("ascii", "ignore").decode()
    return min(rough_count(plain), len(plain) / 4) + (len(text) - len(plain)) / 5


def _is_a_usual_window(tokens: int) -> bool:
    return any(abs(tokens - 2**power) <= SLACK for power in range(11, 21))


def _window(read: int) -> int:
    """Ollama keeps half of its window and two or three tokens. Its older versions, and others, fill the window."""
    halves = (half for half in (read - 2, read - 3) if half % 512 == 0 or half % 500 == 0)
    return next((2 * half for half in halves), read)

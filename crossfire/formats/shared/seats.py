"""Assigns a pool of models to seats, each with its spares, so that no two seats race for one spare."""

from collections import Counter
from collections.abc import Sequence
from typing import TypeVar

from crossfire.domain.seats import ModelChain, Seat

T = TypeVar("T")


def assign_chains(role: str, pool: Sequence[Seat], seats: int) -> list[ModelChain]:
    """The first models hold the seats, and the rest go round as spares. A small pool's models sit more than once."""
    addresses = [seat.address for seat in pool]
    holders, spares = addresses[:seats], addresses[seats:]
    chains = []
    for slot in range(seats):
        order = [holders[slot % len(holders)], *spares[slot::seats], *spares, *_rotated(holders, slot)]
        chains.append(ModelChain(role=role, addresses=tuple(dict.fromkeys(order))))
    return chains


def in_turn(role: str, pool: Sequence[Seat], turn: int) -> ModelChain:
    return ModelChain(role=role, addresses=tuple(_rotated([seat.address for seat in pool], turn)))


def led_by(address: str, chain: ModelChain) -> ModelChain:
    """For a question that goes back to the author of a reply."""
    return ModelChain(role=chain.role, addresses=tuple(dict.fromkeys((address, *chain.addresses))))


def independent_of(pool: Sequence[Seat], vendor: str, address: str, offset: int) -> list[Seat]:
    """The pool in the order best suited to judge one author: other vendors first, one model of each before a second,
    and the author last. `offset` spreads the work over a large pool."""
    others = [seat for seat in pool if seat.vendor != vendor]
    seen: Counter[str] = Counter()
    ranks = {}
    for seat in _rotated(others, offset):
        ranks[seat] = seen[seat.vendor]
        seen[seat.vendor] += 1
    kin = _rotated([seat for seat in pool if seat.vendor == vendor and seat.address != address], offset)
    return [*sorted(ranks, key=ranks.__getitem__), *kin, *(seat for seat in pool if seat.address == address)]


def _rotated(items: list[T], by: int) -> list[T]:
    by %= len(items) or 1
    return items[by:] + items[:by]

"""Assigns a pool of models to seats, each with its spares, so that no two seats race for one spare."""

from collections import Counter
from collections.abc import Sequence
from typing import TypeVar

from crossfire.domain.seats import ModelChain, Seat

T = TypeVar("T")
SPARES = 8  # those of a panel that are put in order; the rest of a large pool follows as it is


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


def holder_of(chain: ModelChain, pool: Sequence[Seat]) -> Seat:
    return next((seat for seat in pool if seat.address in chain.addresses[:1]), pool[0])


def led_by(address: str, chain: ModelChain) -> ModelChain:
    """For a question that goes back to the author of a reply."""
    return chain.model_copy(update={"addresses": tuple(dict.fromkeys((address, *chain.addresses)))})


def spares_of(address: str, chain: ModelChain) -> ModelChain:
    """For a question that goes to another than the author of a reply. It may be empty, until a resume adds a model."""
    others = tuple(other for other in chain.addresses if other != address)
    return ModelChain(role=chain.role, addresses=others, excluded=(*chain.excluded, address))


def next_in_line(pool: Sequence[Seat], tried: Sequence[Sequence[str]]) -> list[Seat]:
    """The pool for a fresh attempt. `tried` holds the addresses of each earlier one.

    Another vendor than the last comes first, and then whoever has been tried least, by model and by vendor.
    """
    vendor_of = {seat.address: seat.vendor for seat in pool}
    models = Counter(address for attempt in tried for address in attempt)
    vendors = Counter(vendor_of.get(address) for address in models.elements())
    last = {vendor_of.get(address) for address in tried[-1]}
    return sorted(pool, key=lambda seat: (seat.vendor in last, models[seat.address], vendors[seat.vendor]))


def panel(pool: Sequence[Seat], vendor: str, address: str, size: int, sitting: Counter[str]) -> list[Seat]:
    """The pool in the order best suited to judge one author, for a panel of the first `size`.

    The author comes last. Before that stand those who are `sitting` least on other panels, then other vendors than the
    author's, and one model of each vendor before a second.
    """
    # A seat's vendor is worked out from its id, so each is asked for once.
    left = [(seat, seat.vendor) for seat in pool]
    chosen_from: Counter[str] = Counter()

    def rank(place: int) -> tuple[bool, int, bool, int]:
        seat, own_vendor = left[place]
        return seat.address == address, sitting[seat.address], own_vendor == vendor, chosen_from[own_vendor]

    order: list[Seat] = []
    while left and len(order) < size + SPARES:
        best, best_vendor = left.pop(min(range(len(left)), key=rank))
        order.append(best)
        chosen_from[best_vendor] += 1
    return order + [seat for seat, _ in left]


def panels(pool: Sequence[Seat], authors: Sequence[Seat], size: int) -> list[list[Seat]]:
    """One for each author, so that nobody sits twice while the pool has others."""
    sitting: Counter[str] = Counter()
    found = []
    for author in authors:
        found.append(panel(pool, author.vendor, author.address, size, sitting))
        sitting.update(seat.address for seat in found[-1][:size])
    return found


def _rotated(items: list[T], by: int) -> list[T]:
    by %= len(items) or 1
    return items[by:] + items[:by]

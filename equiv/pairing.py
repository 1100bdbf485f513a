"""Pairs two lists off in rounds. Each round takes what it can from what the earlier ones left."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Set
from itertools import chain
from typing import Generic, TypeVar

Item = TypeVar("Item")

# A token that more items share tells nothing, and would make the time quadratic.
_MOST_SHARERS = 64


class Pairer(Generic[Item]):
    def __init__(self, left: list[Item], right: list[Item]) -> None:
        self.left = left
        self.right = right

    def __bool__(self) -> bool:
        """Whether another round could pair anything."""
        return bool(self.left and self.right)

    def by_key(
        self, get_key: Callable[[Item], Hashable], only_unique: bool = False
    ) -> list[tuple[Item, Item]]:
        """Items of one key pair in their order."""
        if not (self.left and self.right):
            return []
        waiting: defaultdict[Hashable, deque[int]] = defaultdict(deque)
        for index, item in enumerate(self.right):
            waiting[get_key(item)].append(index)
        keys = [get_key(item) for item in self.left]
        counts = Counter(keys) if only_unique else None
        partners = {}
        for index, key in enumerate(keys):
            if (candidates := waiting.get(key)) and not (counts and counts[key] + len(candidates) > 2):
                partners[index] = candidates.popleft()
        return self._take(partners)

    def by_overlap(self, get_tokens: Callable[[Item], Set[Hashable]]) -> list[tuple[Item, Item]]:
        """The pairs with the largest share of their tokens in common go first."""
        if not self:
            return []
        right_tokens = [get_tokens(item) for item in self.right]
        sharers: defaultdict[Hashable, list[int]] = defaultdict(list)
        for other, tokens in enumerate(right_tokens):
            for token in tokens:
                sharers[token].append(other)
        telling = {token: others for token, others in sharers.items() if len(others) <= _MOST_SHARERS}
        ranking = []
        for index, tokens in enumerate(map(get_tokens, self.left)):
            for other, shared in Counter(chain.from_iterable(filter(None, map(telling.get, tokens)))).items():
                share = shared / (len(tokens) + len(right_tokens[other]) - shared)
                ranking.append((-share, abs(index - other), index, other))
        partners: dict[int, int] = {}
        taken: set[int] = set()
        for _, _, index, other in sorted(ranking):
            if index not in partners and other not in taken:
                partners[index] = other
                taken.add(other)
        return self._take(partners)

    def by_position(self) -> list[tuple[Item, Item]]:
        return self.by_key(lambda _: None)

    def _take(self, partners: dict[int, int]) -> list[tuple[Item, Item]]:
        if not partners:
            return []
        pairs = [(self.left[index], self.right[other]) for index, other in sorted(partners.items())]
        taken = set(partners.values())
        self.left = [item for index, item in enumerate(self.left) if index not in partners]
        self.right = [item for other, item in enumerate(self.right) if other not in taken]
        return pairs

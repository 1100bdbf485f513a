"""The answer of a comparison, and its two sides."""

from enum import StrEnum


class Verdict(StrEnum):
    """Declared from best to worst."""

    IDENTICAL = "identical"
    NORMALISED_IDENTICAL = "normalised-identical"
    INCONCLUSIVE = "inconclusive"
    DIFFERING = "differing"

    @property
    def is_equivalent(self) -> bool:
        return self in (Verdict.IDENTICAL, Verdict.NORMALISED_IDENTICAL)


class Side(StrEnum):
    LEFT = "left"
    RIGHT = "right"

    @property
    def other(self) -> "Side":
        return Side.RIGHT if self is Side.LEFT else Side.LEFT

"""How the rooms above `walk` ask what is inside images.

Reading is the slow step, so ask for few images, and for many at once. An answer holds exactly what was asked
for, and is the same whatever was asked before.
"""

from collections.abc import Callable, Iterable, Mapping, Set
from typing import Protocol

from equiv.model.form import Form, Sealed
from equiv.model.image import Identity, Image
from equiv.model.table import Row, Table

Tables = Mapping[Identity, Table | Sealed]
"""An image that could not be read at all, and so has a problem already, is absent."""
Pair = tuple[Image | None, Image | None]


class Contents(Protocol):
    def is_exact(self, image: Image) -> bool:
        """Whether its table is that of its form, with SHA-256 for its digests and with the layout."""

    def get_original(self, image: Image) -> Image:
        """One that reading has shown to differ from it only in a version stamp, or else the image itself."""

    def get_tables(self, images: Iterable[Image]) -> Tables:
        """Their kernels may have stand-ins."""

    def get_figures(self, images: Iterable[Image]) -> Tables:
        """Tables that have names and figures, and may lack the rest."""

    def get_pair_tables(
        self, pairs: Iterable[Pair]
    ) -> list[tuple[Table | Sealed | None, Table | Sealed | None]]:
        """The tables of two images that may differ, or of one that has no partner.

        Use only the rows that `Table.find_unlike` finds, and all rows of an image with no partner. A table
        may lack the kernels that are the same in both, or their figures. If the command spares fallbacks,
        the kernels of such PTX have stand-ins.
        """

    def get_rows(self, images: Iterable[Image], symbols: Set[str]) -> Mapping[Identity, list[Row]]:
        """The rows of these symbols. A sealed image is absent."""

    def do_together(self, work: Callable[[], None], ask: Callable[[], None]) -> None:
        """Calls both, so that `work` need not wait for the answers to `ask`. It must ask nothing itself."""

    def get_forms(self, images: Iterable[Image]) -> Mapping[Identity, Form | Sealed]:
        """For a proof, and for a snapshot."""


class Costs(Contents, Protocol):
    """Its kernels have the figures that they run with, which include callees and what a launch adds."""

    def has_other_costs(self, old: Image, new: Image) -> bool:
        """For two images with the same code, whose callees or launches may differ."""

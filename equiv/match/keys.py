"""The keys by which images and containers are paired. Only `compare_images` gives a verdict."""

from collections.abc import Callable, Hashable, Iterable
from itertools import compress
from operator import attrgetter, itemgetter

from equiv.model import Attributes, Container, Contents, Form, Identity, Image, Kind, Sealed, Table

IsRestated = Callable[[str, Attributes], bool]
"""Whether these load attributes only repeat what every image of this kind says."""

get_slot: Callable[[Image], tuple[str, str]] = attrgetter("kind", "target")
"""An image's slot. A runtime chooses by kind and target, so order counts only within one slot."""


class Keys:
    """An image has three keys, each slower to get than the one before: exact, likely and normalised.

    An image whose table or form was not asked for has its exact key in place of the slower one.
    """

    def __init__(self, contents: Contents, is_restated: IsRestated | None = None) -> None:
        """If `is_restated` is None, a bare image never equals an image in a container."""
        self.contents = contents
        self._is_restated = is_restated
        self._tables: dict[Identity, Table | Sealed] = {}
        self._likely: dict[Identity, Hashable] = {}
        self.forms: dict[Identity, Form | Sealed] = {}

    def read_tables(self, images: Iterable[Image]) -> None:
        listed = list(images)
        self._tables |= self.contents.get_tables(listed)
        for image in listed:
            if isinstance(table := self._tables.get(image.identity), Table):
                # A PTX kernel's stand-in depends on white space, which a rule removes. So only names count.
                is_rough = image.kind == Kind.PTX and not self.contents.is_exact(image)
                self._likely[image.identity] = (
                    *get_slot(image),
                    frozenset(table.owners) if is_rough else table.digests,
                )
        # An image that is read in full anyway gives its form for free. A snapshot of format 1 needs that form
        # to find a partner, since its tables have no fingerprints.
        self.take_apart(filter(self.contents.is_exact, listed))

    def take_apart(self, images: Iterable[Image]) -> None:
        """Reads the forms of these images. That is slow, so ask only for those needed, and in one call."""
        self.forms |= self.contents.get_forms(images)

    def get_form(self, image: Image) -> Form | None:
        form = self.forms.get(image.identity)
        return form if isinstance(form, Form) else None

    def is_bare(self, image: Image) -> bool:
        """Whether the image has no container, or one whose load attributes only repeat the image."""
        return bool(
            self._is_restated and (not image.attributes or self._is_restated(image.kind, image.attributes))
        )

    def get_exact(self, image: Image) -> Identity:
        """A key that is equal for two readable images exactly when they are identical."""
        if image.attributes and self.is_bare(image):
            return image.identity._replace(attributes="")
        return image.identity

    def get_unstamped(self, image: Image) -> Identity:
        """Like the exact key, but also equal for two restamped images, which then need no tables."""
        return self.get_exact(self.contents.get_original(image))

    def get_likely(self, image: Image) -> Hashable:
        """A key that is equal for two normalised-identical images, and for few others."""
        return self._likely.get(image.identity) or self.get_unstamped(image)

    def get_normalised(self, image: Image) -> Hashable:
        form = self.get_form(image)
        if form is None:
            return self.get_exact(image)
        return *get_slot(image), (self._is_restated and form.bare_digest) or form.digest

    def list_kernels(self, image: Image, as_spelt: bool) -> Iterable[str]:
        table = None if as_spelt else self._tables.get(image.identity)
        if not isinstance(table, Table):
            return image.outline.kernels
        return map(itemgetter(1), compress(table.owners, table.iter_is_kernel()))

    def get_kernels(self, images: Iterable[Image]) -> set[Hashable]:
        """The kernels' symbols, and for images whose tables were read, also their canonical names."""
        names: set[Hashable] = set()
        for image in {id(image.outline.kernels): image for image in images}.values():
            names.update(image.outline.kernels, self.list_kernels(image, as_spelt=False))
        return names


def of_container(get_key: Callable[[Image], Hashable]) -> Callable[[Container], Hashable]:
    return lambda container: tuple(map(get_key, sorted(container.images, key=get_slot)))

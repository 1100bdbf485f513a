"""What images and containers are paired by. Keys only choose partners: `compare_images` gives the verdict."""

from collections.abc import Callable, Hashable, Iterable
from operator import attrgetter

from equiv.model import Attributes, Container, Form, Forms, Identity, Image, Role

GetForms = Callable[[Iterable[Image]], Forms]
"""Returns the forms of these images, and of all that were asked for before."""

IsRestated = Callable[[str, Attributes], bool]
"""Whether these load attributes only repeat what every image of this kind says."""

get_slot: Callable[[Image], tuple[str, str]] = attrgetter("kind", "target")
"""A runtime chooses by kind and target, so order counts only among the images of one slot."""


class Keys:
    def __init__(self, get_forms: GetForms, is_restated: IsRestated | None = None) -> None:
        """Without `is_restated`, a bare image is never the same as a wrapped one."""
        self._get_forms = get_forms
        self._is_restated = is_restated
        self.forms: Forms = {}

    def take_apart(self, images: Iterable[Image]) -> None:
        """Taking images apart is the slow step, so ask for few, and for many at once."""
        self.forms = self._get_forms(images)

    def get_form(self, image: Image) -> Form | None:
        form = self.forms.get(image.identity)
        return form if isinstance(form, Form) else None

    def is_bare(self, image: Image) -> bool:
        """It has no container, or one that is known to say nothing of its own."""
        return bool(
            self._is_restated and (not image.attributes or self._is_restated(image.kind, image.attributes))
        )

    def get_exact(self, image: Image) -> Identity:
        """Equal for two readable images exactly when they are identical."""
        if image.attributes and self.is_bare(image):
            return image.identity._replace(attributes=())
        return image.identity

    def get_exact_container(self, container: Container) -> Hashable:
        return tuple(map(self.get_exact, sorted(container.images, key=get_slot)))

    def get_normalised(self, image: Image) -> Hashable:
        form = self.get_form(image)
        if form is None:
            return self.get_exact(image)
        return *get_slot(image), (self._is_restated and form.bare_digest) or form.digest

    def get_normalised_container(self, container: Container) -> Hashable:
        return tuple(map(self.get_normalised, sorted(container.images, key=get_slot)))

    def list_kernels(self, image: Image, as_spelt: bool) -> Iterable[str]:
        form = None if as_spelt else self.get_form(image)
        return [name for role, name in form.members if role is Role.KERNEL] if form else image.outline.kernels

    def get_kernels(self, images: Iterable[Image]) -> set[Hashable]:
        """As spelt, and also with generated ids renamed where that is known."""
        names: set[Hashable] = set()
        for image in images:
            names.update(image.outline.kernels)
            names.update(self.list_kernels(image, as_spelt=False))
        return names

"""The table of one build's kernels: a row for each kernel on each target."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache

from equiv.gpus.occupancy import get_occupancy
from equiv.model import DEFAULT_BLOCK_SIZE, Build, Figures, Form, Forms, Image, Role, get_figures
from equiv.results.kernels import KernelRow

_NO_FIGURES = Figures()


def list_kernels(build: Build, forms: Forms, block_size: int = DEFAULT_BLOCK_SIZE) -> tuple[KernelRow, ...]:
    """In the order of the build. PTX and the like have a row only where no machine code gives figures."""
    files: defaultdict[tuple[str, str, str, Figures], list[str]] = defaultdict(list)
    for image in build.images:
        for symbol, target, figures in _iter_figures(image, forms):
            files[symbol, target, image.kind, figures].append(image.file)
    measured = {(symbol, target) for symbol, target, _, figures in files if figures.registers is not None}
    find_occupancy = cache(lambda target, figures: get_occupancy(target, figures, block_size))
    rows = []
    for (symbol, target, kind, figures), found in files.items():
        if figures.registers is not None or (symbol, target) not in measured:
            copies = Counter(found) if len(found) > 1 else {found[0]: 1}
            occupancy = find_occupancy(target, figures._replace(code=None))
            rows.append(
                KernelRow(symbol, target, kind, tuple(copies), max(copies.values()), figures, occupancy)
            )
    return tuple(rows)


def _iter_figures(image: Image, forms: Forms) -> Iterator[tuple[str, str, Figures]]:
    form = forms.get(image.identity)
    if not isinstance(form, Form):
        yield from ((symbol, image.target, _NO_FIGURES) for symbol in image.outline.kernels)
        return
    for target, members in (form.devices or {image.target: form.members}).items():
        for owner, member in members.items():
            if owner.role is Role.KERNEL:
                yield member.symbol, target, get_figures(member, form.has_launch_figures)

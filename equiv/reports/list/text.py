"""One build's images, for `list`, `extract` and `snapshot`."""

from collections import Counter
from collections.abc import Iterator, Sequence

from equiv.model import Build, Container, Image
from equiv.reports import json_parts
from equiv.reports.build_summary import iter_footnotes
from equiv.reports.json_parts import Json
from equiv.reports.screen import Line, Screen, Style, Styled, tabulate
from equiv.reports.words import count, format_size, name_targets

_TITLES = ("container", "kind", "target", "codec", "stored", "size", "kernels")


def render_table(build: Build, verbose: bool) -> Screen:
    """The totals come last, where they stay in sight."""
    return [*_iter_table(build, verbose), *render_totals(build, verbose)]


def render_totals(build: Build, verbose: bool, destination: str = "") -> Screen:
    images = build.images
    if not images:
        return [
            Styled(f"no device code was found in {build.path}", Style.WARNING),
            *iter_footnotes(build, verbose),
        ]
    kinds = ", ".join(
        f"{number} {kind}" for kind, number in sorted(Counter(image.kind for image in images).items())
    )
    files = count(len({image.file for image in images}), "file")
    headline = f"{count(len(images), 'image')} ({kinds}), {count(len(build.kernels), 'kernel')}, in {files}"
    compressed = sum(image.codec != "none" for image in images)
    stored = format_size(sum(container.stored_size for container in build.containers))
    size = format_size(sum(image.counted_size for image in images))
    return [
        Styled(headline, Style.STRONG),
        f"  targets      {name_targets(build.targets, most=len(build.targets))}",
        f"  stored       {compressed} of {len(images)} compressed, {stored} ({size} inflated)",
        *([f"  written to   {destination}"] if destination else []),
        *iter_footnotes(build, verbose),
    ]


def _iter_table(build: Build, verbose: bool) -> Iterator[Line]:
    if not build.images:
        return
    rows = [[*_TITLES, "sha256" if verbose else ""]]
    rows += [
        _make_row(container, image, verbose) for container in build.containers for image in container.images
    ]
    titles, *lines = tabulate(rows, "<<<<>>><")
    yield Styled(titles, Style.FAINT)
    file = None
    for image, line in zip(build.images, lines, strict=True):
        if image.file != file:
            yield Styled(file := image.file, Style.STRONG)
        yield line
    if any(image.storage.joint for image in build.images):
        yield Styled("  ~ is an image's estimated share of what was compressed as one", Style.FAINT)
    yield ""


def _make_row(container: Container, image: Image, verbose: bool) -> list[str]:
    label = " ".join(
        filter(None, (str(container.index), container.format, container.section if verbose else ""))
    )
    stored = f"{'~' if image.storage.joint else ''}{image.storage.stored_size}"
    size = str(image.size) if image.size is not None else "sealed" if image.seal else "unread"
    sha256 = image.sha256 or "" if verbose else ""
    return [
        label,
        image.kind,
        image.target,
        image.codec,
        stored,
        size,
        str(len(image.outline.kernels)),
        sha256,
    ]


def render_json(build: Build, written: Sequence[str] | None = None) -> str:
    """`written` are the names that `extract` gave the images."""
    images = list(map(_describe_image, build.images))
    for image, name in zip(images, written or (), strict=False):
        image["output"] = name or None
    document = {
        "images": images,
        "containers": list(map(_describe_container, build.containers)),
        "problems": json_parts.describe_problems(build.problems),
        **json_parts.describe_omissions(build),
    }
    return json_parts.dump(document)


def _describe_image(image: Image) -> Json:
    return {
        "file": image.file,
        "container": image.container,
        "kind": image.kind,
        "target": image.target,
        "codec": image.codec,
        "size": image.size,
        "sha256": image.sha256,
        "kernels": len(image.outline.kernels),
        "compiler": image.outline.compiler or None,
    }


def _describe_container(container: Container) -> Json:
    return {
        "file": container.file,
        "index": container.index,
        "format": container.format,
        "offset": container.offset,
        "stored_size": container.stored_size,
        "section": container.section or None,
        "symbol": container.symbol or None,
    }

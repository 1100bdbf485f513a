"""One build's images, for scripts. Its keys are a promise: see `equiv/schemas/list.json`."""

from collections.abc import Sequence

from equiv.model import Build, Container, Image
from equiv.reports import json_parts
from equiv.reports.json_parts import Json


def render(build: Build, written: Sequence[str] | None = None) -> str:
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

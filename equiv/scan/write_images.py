"""Writes every image, inflated, into one folder."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from equiv.errors import ContentError, EquivError
from equiv.model import Build, Image, Location, Problem, Selection
from equiv.output import iter_inputs, replace_file, require_not_inputs
from equiv.scan.builds import load, mark_changed
from equiv.scan.image_bytes import Loader, get_unit
from equiv.scan.run_context import Run, Settings
from equiv.snapshot import files
from equiv.sources.tree import is_within

_EXTENSIONS = {"amdgpu": "hsaco", "bitcode": "bc", "spirv": "spv"}
_UNSAFE = re.compile(r"[^A-Za-z0-9_.+-]")
_LONGEST_STEM = 150
_LONGEST_LABEL = 32


def extract(path: str, folder: str, selection: Selection, settings: Settings) -> tuple[Build, list[str]]:
    if files.is_pipe(path):
        raise EquivError(f"{path} is a pipe, and a build must be a folder or a regular file")
    if files.is_snapshot(path, settings.size_limit):
        raise EquivError(f"{path} is a snapshot, which holds digests and no code")
    if is_within(os.path.realpath(folder), os.path.realpath(path)):
        raise EquivError(f"{folder} is inside {path}, and an input is never changed")
    with Run(settings) as run:
        build = load(run, [path], selection).builds[0]
        names = list(_iter_names(build.images))
        require_not_inputs((os.path.join(folder, name) for name in names if name), iter_inputs(build))
        units: defaultdict[Location, list[int]] = defaultdict(list)
        for index, image in enumerate(build.images):
            if names[index] and image.location:
                units[get_unit(image.location)].append(index)
        problems = []

        def write(indices: list[int]) -> None:
            with Loader(run.size_limit) as loader:
                for index in indices:
                    image, destination = build.images[index], os.path.join(folder, names[index])
                    try:
                        replace_file(destination, loader.load_image(image))
                    except ContentError as error:
                        problems.append(Problem(error.code, image.file, error.message))
                        names[index] = ""
                    except OSError as error:
                        raise EquivError(f"cannot write {destination}: {error.strerror}") from error

        run.map_in_threads("writing images", write, list(units.values()))
        problems.sort(key=lambda problem: (problem.file, problem.message))
        (marked,) = mark_changed(run, [replace(build, problems=(*build.problems, *dict.fromkeys(problems)))])
    return replace(build, problems=marked.problems), names


def _iter_names(images: Iterable[Image]) -> Iterator[str]:
    """The number in front keeps names apart, also where case is ignored, and none is a device of Windows."""
    for number, image in enumerate(images, start=1):
        stem = _UNSAFE.sub("_", image.file)[-_LONGEST_STEM:]
        labels = (image.target, _EXTENSIONS.get(image.kind, image.kind))
        target, extension = (_UNSAFE.sub("_", label)[:_LONGEST_LABEL] for label in labels)
        yield f"{number:04}-{stem}.{target}.{extension}" if image.content else ""

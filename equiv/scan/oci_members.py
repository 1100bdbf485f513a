"""Among a package's members, puts the file tree of a container image in the place of its layers."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager

from equiv.binary.allowance import COST_OF_A_RECORD, Allowance
from equiv.binary.span import Span, open_span
from equiv.errors import ContentError, Overdrawn
from equiv.scan.open_containers import check_depth
from equiv.scan.prefilter import spool_if_wanted
from equiv.scan.run_context import Run
from equiv.sources import oci_names
from equiv.sources.member import PackageMember, iter_failing


def iter_with_images(
    run: Run, allowance: Allowance, members: Iterable[PackageMember], depth: int
) -> Iterator[PackageMember]:
    """A manifest can come after its layers, so what may be part of an image waits until the end."""
    paths: dict[str, str] = {}
    late_links: list[PackageMember] = []

    def open_part(name: str) -> AbstractContextManager[Span]:
        return open_span(paths[name], allowance)

    def iter_content(path: str) -> Iterator[bytes]:
        with open_span(path) as span:
            yield from span.iter_chunks()

    for member in members:
        is_part = oci_names.is_part(member.name)
        if member.original in paths and not is_part:
            late_links.append(member)
        elif is_part and (member.chunks is not None or member.original in paths):
            allowance.spend(COST_OF_A_RECORD)
            try:
                path = paths.get(member.original) or spool_if_wanted(run, member.chunks or (), is_wanted=True)
            except Overdrawn:
                raise
            except ContentError as error:
                yield PackageMember(member.name, iter_failing(error))
                continue
            if member.name in paths:
                yield PackageMember(member.name, iter_content(paths[member.name]))
            paths[member.name] = path
        else:
            yield member
    if not paths:
        return
    from equiv.sources import oci

    images = list(oci.iter_images(paths, open_part))
    used = {part for image in images for part in image.parts}
    yield from (PackageMember(name, iter_content(path)) for name, path in paths.items() if name not in used)
    yield from late_links
    for image in reversed(images):
        check_depth(depth)
        folder = image.prefix and f"{image.prefix}/"
        try:
            for member in iter_with_images(run, allowance, image.iter_members(), depth + 1):
                original = member.original and folder + member.original
                yield member._replace(name=folder + member.name, original=original)
        except ContentError as error:
            if not folder or isinstance(error, Overdrawn):
                raise
            yield PackageMember(image.prefix, iter_failing(error))
    for path in paths.values():
        run.spool.discard(path)

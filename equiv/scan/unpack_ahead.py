"""Unpacks the large members of a zip archive side by side. They are still searched one after another."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from equiv.errors import ContentError, Overdrawn
from equiv.scan.prefilter import SMALL_SIZE, Unpacked, spool_if_wanted
from equiv.scan.run_context import Run
from equiv.sources.member import PackageMember, iter_failing

# A member without device code takes room in the temporary folder until it is searched.
_MOST_AHEAD = 2 << 30
_MEGABYTE = 1_000_000


def iter_unpacked(
    run: Run, members: Iterable[PackageMember], is_read: Callable[[str], bool]
) -> Iterator[PackageMember]:
    """The same members in the same order. `is_read` takes a member's name."""
    waiting: list[PackageMember] = []
    size = 0

    def release() -> Iterator[PackageMember]:
        large = [each for each in waiting if (each.size or 0) > SMALL_SIZE and is_read(each.name)]
        large.sort(key=lambda each: each.size or 0, reverse=True)
        by_id = dict(zip(map(id, large), _unpack_all(run, large), strict=True))
        yield from (by_id.get(id(each), each) for each in waiting)
        waiting.clear()

    try:
        for member in members:
            if waiting and (member.size is None or size + member.size > _MOST_AHEAD):
                yield from release()
                size = 0
            if member.size is None:
                yield member
            else:
                waiting.append(member)
                size += member.size
    except Overdrawn:
        raise
    except ContentError:
        # What stands before the damage is still read.
        yield from release()
        raise
    yield from release()


def _unpack_all(run: Run, members: Sequence[PackageMember]) -> list[PackageMember]:
    """Progress counts bytes, since one library is often half of a wheel."""
    total, done = sum(member.size or 0 for member in members), 0

    def iter_counting(chunks: Iterable[bytes]) -> Iterator[bytes]:
        nonlocal done
        for chunk in chunks:
            done += len(chunk)
            run.report("unpacking, in MB", done // _MEGABYTE, total // _MEGABYTE)
            yield chunk

    def unpack(member: PackageMember) -> PackageMember:
        try:
            path = spool_if_wanted(run, iter_counting(member.chunks or ()), is_wanted=True)
        except (ContentError, MemoryError) as error:
            return member._replace(chunks=iter_failing(error))
        return member._replace(chunks=Unpacked(path))

    return run.map_in_threads("unpacking", unpack, members, is_counted=False)

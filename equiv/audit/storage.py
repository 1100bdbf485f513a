"""What `compare` says beside its verdict: how each side is stored, and the gates on that."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from equiv.audit.compression import require_compressed, survey
from equiv.audit.contents import allow_for, is_stub, list_problems, warn_of_no_kernels, warn_of_old_snapshot
from equiv.audit.loading import find_needs, warn_of_rise
from equiv.audit.targets import parse_targets, require_targets
from equiv.model import Build, Codec, Image, Side
from equiv.results.gates import Answer, Compression, Gate, Notice, StorageReport, Stored, get_worst_answer

# Other ids and paths in an image move its compressed size a little.
_NOISE_IN_STORED_SIZE = 0.03


def report_storage(
    left: Build, right: Build, expect_compressed: Side | None, targets: Sequence[str]
) -> StorageReport:
    builds = {Side.LEFT: left, Side.RIGHT: right}
    found = {side: survey(build) for side, build in builds.items()}
    gates, warnings = [], list(_iter_warnings(builds))
    if expect_compressed:
        gates.append(_expect_compressed(expect_compressed, builds, found))
    if targets:
        gate, notices = _expect_targets(targets, builds)
        gates.append(gate)
        warnings += notices
    ours, theirs = (summarise(builds[side], found[side]) for side in Side)
    return StorageReport(ours, theirs, _is_stored_alike(left, right), tuple(gates), tuple(warnings))


def summarise(build: Build, found: Compression) -> Stored:
    by_target: Counter[str] = Counter()
    for image in build.images:
        by_target[image.target] += image.storage.stored_size
    compressed = [image for image in build.images if image.storage.codec is not Codec.NONE]
    return Stored(
        len(build.images),
        len(compressed),
        tuple(sorted({codec.value for codec in {image.storage.codec for image in compressed}})),
        sum(container.stored_size for container in build.containers),
        sum(image.counted_size for image in build.images),
        by_target,
        tuple(raw.image for raw in found.raw),
    )


def _is_stored_alike(left: Build, right: Build) -> bool:
    """Another compression level shows only in the stored size."""
    (our_ways, ours), (their_ways, theirs) = _tally(left), _tally(right)
    if not our_ways or our_ways != their_ways:
        return False
    our_size, their_size = (sum(image.storage.stored_size for image in images) for images in (ours, theirs))
    is_same_content = {image.content for image in ours} == {image.content for image in theirs}
    return abs(our_size - their_size) <= (0 if is_same_content else _NOISE_IN_STORED_SIZE * our_size)


def _tally(build: Build) -> tuple[Counter[tuple[object, ...]], list[Image]]:
    """How many images are stored in each way, and the compressed ones."""
    placed = [(each.format, image) for each in build.containers if not is_stub(each) for image in each.images]
    ways = Counter[tuple[object, ...]](
        (name, image.kind, image.storage.codec, image.storage.joint) for name, image in placed
    )
    return ways, [image for _, image in placed if image.storage.codec is not Codec.NONE]


def _iter_warnings(builds: Mapping[Side, Build]) -> Iterator[Notice]:
    yield from _merge({side: list(warn_of_old_snapshot(build)) for side, build in builds.items()})
    needs = {side: find_needs(build) for side, build in builds.items()}
    for side in Side:
        yield from warn_of_rise(builds[side].path, needs[side], builds[side.other].path, needs[side.other])
    yield from _merge({side: list(warn_of_no_kernels(build)) for side, build in builds.items()})


def _merge(notices: Mapping[Side, Sequence[Notice]]) -> Iterator[Notice]:
    for notice in dict.fromkeys((*notices[Side.LEFT], *notices[Side.RIGHT])):
        sides = [side for side in Side if notice in notices[side]]
        where = sides[0] if len(sides) == 1 else "both sides"
        yield notice._replace(message=f"{where}: {notice.message}")


def _expect_compressed(side: Side, builds: Mapping[Side, Build], found: Mapping[Side, Compression]) -> Gate:
    ours, theirs = (
        allow_for(list_problems(builds[each]), require_compressed(found[each])) for each in (side, side.other)
    )
    if ours.answer is Answer.FAILED and theirs.answer is Answer.PASSED:
        # A compiler's flag would compress both sides, and the gate would still fail.
        message = f"{side}: {ours.message} (the {side.other} is compressed: are the sides swapped?)"
        gate = Gate("", Answer.FAILED, message, (f"cure: pass --expect-compressed {side.other}",))
    elif ours.answer is not Answer.PASSED:
        gate = ours._replace(message=f"{side}: {ours.message}")
    elif theirs.answer is Answer.PASSED:
        gate = Gate("", Answer.FAILED, f"the {side.other} is compressed too")
    elif theirs.answer is Answer.UNKNOWN:
        gate = theirs._replace(message=f"{side.other}: {theirs.message}")
    else:
        gate = Gate("", Answer.PASSED, f"the {side} is compressed and the {side.other} is not")
    return gate._replace(name="expect-compressed")


def _expect_targets(names: Sequence[str], builds: Mapping[Side, Build]) -> tuple[Gate, Iterator[Notice]]:
    wanted = parse_targets(names)
    gates, notices = {}, {}
    for side, build in builds.items():
        gate, notices[side] = require_targets(build, wanted)
        gates[side] = allow_for(list_problems(build), gate)
    if gates[Side.LEFT] == gates[Side.RIGHT]:
        gate = gates[Side.LEFT]
        return gate._replace(message=f"both sides: {gate.message}"), _merge(notices)
    answer = get_worst_answer(gate.answer for gate in gates.values())
    worst = {side: gate for side, gate in gates.items() if gate.answer is answer}
    message = ". ".join(f"{side}: {gate.message}" for side, gate in worst.items())
    details = tuple(f"{side}: {detail}" for side, gate in worst.items() for detail in gate.details)
    return Gate("targets", answer, message, details), _merge(notices)

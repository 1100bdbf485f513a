"""The table of an image never contradicts its parts, at whatever depth it was read."""

import random
from contextlib import suppress
from itertools import combinations, groupby

import pytest

from equiv.binary import elf
from equiv.binary.span import Span
from equiv.errors import ContentError
from equiv.images import get_kind
from equiv.images.cubin import quick_digests
from equiv.images.forms import get_form, get_quick_table
from equiv.model import LAYOUT, OPCODE_COUNTS, Category, Role
from tests.support.golden_images import list_images

# Only the form looks between the sections.
UNREAD = {LAYOUT, "reserved shared memory", "bytes outside all sections"}


def find_differences(ours, theirs):
    left, right = ({row.owner: row for row in table.iter_rows()} for table in (ours, theirs))
    in_both = {owner: left[owner].find_differences(right[owner]) for owner in left.keys() & right.keys()}
    module = {key for key, _ in ours.module.items() ^ theirs.module.items() if key[1] not in UNREAD}
    return {owner: found for owner, found in in_both.items() if found}, left.keys() ^ right.keys(), module


def read_both_ways(kind, data):
    return get_quick_table(kind, data), get_form(kind, data).table


@pytest.mark.parametrize("kind", ["cubin", "amdgpu", "zebin", "intel-archive"])
def test_figures_are_the_same_at_every_depth_that_reads_them(kind):
    for image in list_images(kind):
        shallow, deep = (
            {
                row.symbol: row.figures._replace(traits=None, reads_variables=None)
                for row in table.iter_rows()
                if row.owner.role is Role.KERNEL
            }
            for table in (get_kind(kind).get_table(image.data), get_form(kind, image.data).table)
        )
        uncounted = dict.fromkeys(OPCODE_COUNTS)
        assert shallow == {symbol: each._replace(**uncounted) for symbol, each in deep.items()}, image.place
        if get_kind(kind).has_quick_digests:
            rows = get_quick_table(kind, image.data).iter_rows()
            assert {row.symbol: row.figures for row in rows if row.owner.role is Role.KERNEL} == deep


def test_a_kernel_has_the_same_figures_whichever_others_are_asked_for():
    seeded, left_out = random.Random(0), 0
    for image in list_images("cubin"):
        whole, rough = (get_quick_table("cubin", image.data, exact_kernels=each) for each in (None, set()))
        kernels = whole.list_kernels()
        wanted = set(seeded.sample(kernels, (len(kernels) + 1) // 2))
        part = get_quick_table("cubin", image.data, exact_kernels=wanted, rough=rough)
        assert part == get_quick_table("cubin", image.data, exact_kernels=wanted), image.place
        assert part.select(wanted) == whole.select(wanted), image.place
        assert set(part.iter_rows()) <= set(whole.iter_rows()), image.place
        assert set(whole.symbols) - set(part.symbols) <= set(kernels), image.place
        left_out += part.symbols != whole.symbols
    assert left_out > 10


@pytest.mark.parametrize("kind", ["cubin", "ptx"])
def test_quick_digests_find_what_the_parts_find(kind):
    def get_case(image):
        return image.place.partition("/")[0]

    pairs = 0
    for _, images in groupby(list_images(kind), get_case):
        by_target = sorted((image.place.rpartition(" ")[2], image.place, image.data) for image in images)
        for _, alike in groupby(by_target, lambda each: each[0]):
            tables = [(place, *read_both_ways(kind, data)) for _, place, data in alike]
            for (place, quick, exact), (_, other_quick, other_exact) in combinations(tables, 2):
                assert find_differences(quick, other_quick) == find_differences(exact, other_exact), place
                pairs += 1
    assert pairs > 20


@pytest.mark.parametrize("kind", ["cubin", "ptx"])
def test_rows_have_the_same_names_and_sizes_in_both(kind):
    for image in list_images(kind):
        tables = (
            *read_both_ways(kind, image.data),
            get_quick_table(kind, image.data, exact_kernels=frozenset()),
        )
        assert (
            len({frozenset((row.owner, row.symbol, row.size) for row in each.iter_rows()) for each in tables})
            == 1
        )


@pytest.mark.parametrize("kind", ["cubin", "ptx"])
@pytest.mark.slow
def test_a_changed_byte_shows_in_the_table_only_if_it_does_in_the_parts(kind):
    seeded, images = random.Random(0), [image for image in list_images(kind) if len(image.data) < 20_000]
    shown = 0
    for image in seeded.choices(images, k=40):
        form, quick = get_form(kind, image.data), get_quick_table(kind, image.data)
        rough = get_quick_table(kind, image.data, exact_kernels=frozenset())
        for position in seeded.sample(range(len(image.data)), 15):
            changed = bytearray(image.data)
            changed[position] ^= 1 << seeded.randrange(8)
            with suppress(ContentError):
                other = get_form(kind, bytes(changed))
                table = get_quick_table(kind, bytes(changed))
                if any(find_differences(quick, table)) or quick.module != table.module:
                    assert other.digest != form.digest, (image.place, position)
                    shown += 1
                if get_kind(kind).is_restamped(image.data, bytes(changed)):
                    assert other.digest == form.digest, (image.place, position)
                if any(
                    Category.CODE in each for each in find_differences(form.table, other.table)[0].values()
                ):
                    stand_ins = get_quick_table(kind, bytes(changed), exact_kernels=frozenset())
                    assert any(find_differences(rough, stand_ins)), (image.place, position)
    assert shown > 50


@pytest.mark.parametrize("kind", ["cubin", "ptx"])
def test_a_patch_release_is_told_without_the_parts(kind):
    data = next(image.data for image in list_images(kind) if b"V13.4.92" in image.data)
    restamped, is_restamped = data.replace(b"V13.4.92", b"V13.4.93"), get_kind(kind).is_restamped
    assert is_restamped(data, restamped)
    assert get_form(kind, data).digest == get_form(kind, restamped).digest
    assert not is_restamped(data, restamped.replace(b"sm_", b"sn_"))
    assert not is_restamped(data, restamped[:-1] + b"?")


def test_a_banner_of_slashes_takes_no_quadratic_time():
    one, other = (b"/" * 3_000_000 + end + b".version 8.0\n" for end in (b"\1", b"\2"))
    assert not get_kind("ptx").is_restamped(one, other)


@pytest.mark.parametrize("read", [get_form, get_quick_table])
def test_a_symbol_whose_name_lies_outside_its_table_is_refused(read):
    data = bytearray(list_images("cubin")[0].data)
    image = elf.Elf(Span.of(bytes(data)))
    name = image.layouts.symbol.locate("st_name", image.find_section(b".symtab").sh_offset)
    data[name.stop - 1] = 0x7F
    with pytest.raises(ContentError, match="expected a string"):
        read("cubin", bytes(data))


def test_counts_of_opcodes_do_not_depend_on_quick_digests(monkeypatch):
    """Their collisions can be made at will."""
    images = list_images("cubin")[:20]
    expected = [get_form("cubin", image.data).table.figures for image in images]
    monkeypatch.setattr(quick_digests, "xxh3_64_intdigest", lambda *_: 1)
    assert [get_form("cubin", image.data).table.figures for image in images] == expected


def test_a_cubin_with_no_section_table_is_not_restamped():
    data = bytearray(next(image.data for image in list_images("cubin") if b"V13.4.92" in image.data))
    e_shoff = elf.HEADER.locate("e_shoff")
    data[e_shoff.start : e_shoff.stop] = bytes(len(e_shoff))
    assert not get_kind("cubin").is_restamped(bytes(data), bytes(data).replace(b"V13.4.92", b"V13.4.93"))

"""Images with no container, in plain data."""

import pytest

from equiv.binary import elf
from equiv.binary.span import Span
from scripts.samples.containers import iter_entries
from tests.support.code import HOST, NEW, OLD, PTX, get_payload

LTO_IR = get_payload("samples/lto-13.4-raw.fatbin", b"\xed")
TILE_IR = get_payload("samples/tile-path-off.fatbin", b"\x7fTile")


@pytest.mark.parametrize("text", [PTX, PTX.rstrip(), PTX + b"1.2"], ids=["whole", "no line end", "more text"])
def test_ptx_does_not_swallow_the_container_after_it(compare_files, text):
    assert compare_files(HOST + text + OLD, HOST + text + NEW).changed_kernels == {"pick"}


@pytest.mark.parametrize(
    "text",
    [HOST + PTX.replace(b".target", b"/* ISA */ .target"), b'# 1 "k.ptx"\n' + PTX],
    ids=["comment", "line marker"],
)
def test_ptx_is_found_in_all_that_ptxas_takes(compare_files, text):
    assert compare_files(text, text.replace(b"ret;", b"exit;")).verdict == "differing"


@pytest.mark.parametrize(("image", "kind"), [(LTO_IR, "ltoir"), (TILE_IR, "tileir")], ids=["lto", "tile"])
def test_an_image_that_states_no_length_is_sealed_up_to_the_next_container(compare_files, image, kind):
    result = compare_files(HOST + image + OLD, HOST + image + OLD)
    assert (result.verdict, [each.kind for each in result.left.images if each.file == "file"]) == (
        "identical",
        [kind, "cubin"],
    )
    assert compare_files(HOST + image + OLD, HOST + image[:-20] + bytes(20) + OLD).verdict == "inconclusive"


@pytest.mark.parametrize("image", [LTO_IR, TILE_IR], ids=["lto", "tile"])
def test_its_magic_alone_is_host_data(scan, image):
    build = scan(HOST + image[:8] + bytes(100))
    assert (build.images, build.problems) == ((), ())


def test_an_elf_without_section_headers_ends_with_its_segments(compare_files):
    [(_, cubin)] = iter_entries(NEW)
    image = elf.Elf(Span.of(cubin))
    header = elf.HEADER.pack(image.header._replace(e_shoff=0, e_shnum=0, e_shstrndx=0))
    stripped = bytearray(header + cubin[len(header) :])
    left = bytes(stripped)
    stripped[image.sections[image.section_names.index(b".text.pick")].sh_offset] ^= 1
    assert compare_files(HOST + left + b"one", HOST + left + b"other").verdict == "identical"
    assert not compare_files(HOST + left, HOST + stripped)

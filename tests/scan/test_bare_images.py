"""Images with no container, in plain data."""

import pytest

import equiv
from equiv.binary import elf
from equiv.binary.span import Span
from scripts.samples.containers import iter_entries
from tests.support import make_tree, read_golden

OLD = read_golden("cuda-stack-frame/left/frame.fatbin")
NEW = read_golden("cuda-stack-frame/right/frame.fatbin")
HOST = b"\0host code\0"


def get_payload(path, start):
    return next(
        payload for _, payload in iter_entries(read_golden(path)) if payload.lstrip().startswith(start)
    )


PTX = get_payload("cuda-size-vs-none/right/axpy.fatbin", (b"//", b".version")).rstrip(b"\0")
LTO_IR = get_payload("samples/lto-13.4-raw.fatbin", b"\xed")
TILE_IR = get_payload("samples/tile-path-off.fatbin", b"\x7fTile")


@pytest.fixture
def compare(tmp_path):
    def compare_files(left, right):
        make_tree(tmp_path, {"left": left, "right": right})
        return equiv.compare(tmp_path / "left", tmp_path / "right")

    return compare_files


@pytest.mark.parametrize("text", [PTX, PTX.rstrip(), PTX + b"1.2"], ids=["whole", "no line end", "more text"])
def test_ptx_does_not_swallow_the_container_after_it(compare, text):
    assert compare(HOST + text + OLD, HOST + text + NEW).changed_kernels == {"pick"}


@pytest.mark.parametrize(
    "text",
    [HOST + PTX.replace(b".target", b"/* ISA */ .target"), b'# 1 "k.ptx"\n' + PTX],
    ids=["comment", "line marker"],
)
def test_ptx_is_found_in_all_that_ptxas_takes(compare, text):
    assert compare(text, text.replace(b"ret;", b"exit;")).verdict == "differing"


@pytest.mark.parametrize(("image", "kind"), [(LTO_IR, "ltoir"), (TILE_IR, "tileir")], ids=["lto", "tile"])
def test_an_image_that_states_no_length_is_sealed_up_to_the_next_container(compare, image, kind):
    result = compare(HOST + image + OLD, HOST + image + OLD)
    assert (result.verdict, [each.kind for each in result.left.images]) == ("identical", [kind, "cubin"])
    assert compare(HOST + image + OLD, HOST + image[:-20] + bytes(20) + OLD).verdict == "inconclusive"


@pytest.mark.parametrize("image", [LTO_IR, TILE_IR], ids=["lto", "tile"])
def test_its_magic_alone_is_host_data(tmp_path, image):
    build = equiv.scan(make_tree(tmp_path, {"tool": HOST + image[:8] + bytes(100)}))
    assert (build.images, build.problems) == ((), ())


def test_an_elf_without_section_headers_ends_with_its_segments(compare):
    [(_, cubin)] = iter_entries(NEW)
    image = elf.Elf(Span.of(cubin))
    header = elf.HEADER.pack(image.header._replace(e_shoff=0, e_shnum=0, e_shstrndx=0))
    stripped = bytearray(header + cubin[len(header) :])
    left = bytes(stripped)
    stripped[image.sections[image.section_names.index(b".text.pick")].sh_offset] ^= 1
    assert compare(HOST + left + b"one", HOST + left + b"other").verdict == "identical"
    assert not compare(HOST + left, HOST + stripped)

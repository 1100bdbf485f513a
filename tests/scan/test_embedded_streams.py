"""Device code as projects ship it: in streams and packages at any offset, and as PTX among other text."""

import bz2
import codecs
import gzip
import json
import lzma
import random
import re
import struct
import zipfile
import zlib

import lz4.frame
import pytest
import yaml
import zstandard

import equiv
from equiv.binary import magics
from equiv.model import Link
from scripts.samples.containers import iter_entries
from scripts.samples.packages import make_lfs_pointer, make_tar, make_zip, symlink
from tests.support import make_tree, read_golden
from tests.support.code import CHANGED_PTX, HOST, NEW, OLD, PTX

[(_, OLD_CUBIN)], [(_, NEW_CUBIN)] = iter_entries(OLD), iter_entries(NEW)
NOISE = random.Random(0).randbytes(3000)
STREAMS = {
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "lzma": lambda data: lzma.compress(data, lzma.FORMAT_ALONE),
    "zstd": zstandard.compress,
    "lz4": lz4.frame.compress,
}
each_stream = pytest.mark.parametrize("codec", STREAMS)


def skippable(content, number=0):
    return struct.pack("<II", 0x184D2A50 + number, len(content)) + content


class TestStreams:
    @each_stream
    @pytest.mark.parametrize(
        "wrap",
        [bytes, lambda data: b"directory\0" + data, lambda data: make_tar([("lib/k", data)])],
        ids=["bare", "behind a header", "tar"],
    )
    def test_a_change_is_named(self, compare_files, codec, wrap):
        left, right = (HOST + STREAMS[codec](wrap(cubin)) + HOST for cubin in (OLD_CUBIN, NEW_CUBIN))
        result = compare_files(left, right)
        assert (result.changed_kernels, result.problems) == ({"pick"}, ())

    @each_stream
    def test_a_stream_is_storage(self, compare_files, codec):
        result = compare_files(HOST + STREAMS[codec](PTX.lstrip()) + HOST, HOST + PTX + HOST)
        assert result.verdict == "identical"
        assert [image.codec for image in result.left.images if image.file == "file"] == [codec]

    @each_stream
    def test_back_to_back(self, compare_files, codec):
        left, right = (
            HOST + STREAMS[codec](OLD_CUBIN) + STREAMS[codec](each) for each in (OLD_CUBIN, NEW_CUBIN)
        )
        assert compare_files(left, right).changed_kernels == {"pick"}

    @pytest.mark.parametrize("codec", ["zstd", "lz4"])
    @pytest.mark.parametrize("start", [b"", HOST], ids=["at the start", "in host data"])
    def test_frames_among_skippable_ones_are_one_stream(self, compare_files, codec, start):
        def pack(tar):
            frames = (STREAMS[codec](tar[offset : offset + 700]) for offset in range(0, len(tar), 700))
            return start + b"".join(skippable(b"size", 3) + skippable(NOISE, 15) + frame for frame in frames)

        result = compare_files(pack(make_tar([("k", OLD_CUBIN)])), pack(make_tar([("k", NEW_CUBIN)])))
        assert (result.changed_kernels, result.problems) == ({"pick"}, ())

    @pytest.mark.parametrize("codec", ["gzip", "xz"])
    def test_device_code_in_a_stream_that_breaks_off_is_a_problem(self, scan, codec):
        [problem] = scan(HOST + STREAMS[codec](OLD + NOISE)[:-1000]).problems
        assert (problem.code, "breaks off" in problem.message) == ("damaged", True)

    def test_host_data_in_a_stream_that_breaks_off_is_none(self, scan):
        assert (
            scan(HOST + gzip.compress(make_tar([("a", b"\x7fELF\2\1" + NOISE * 9)]))[:-1000]).problems == ()
        )

    @pytest.mark.parametrize(
        "following", [bytes(200), NOISE, b"\0some other constant\0" * 9], ids=["zeros", "noise", "text"]
    )
    def test_chance_magics_are_host_data(self, scan, following):
        build = scan(HOST + b"".join(magic + following for magic in magics.PACKED))
        assert (build.images, build.problems) == ((), ())

    def test_a_bomb_is_refused(self, tmp_path):
        make_tree(tmp_path, {"file": HOST + zstandard.compress(bytes(64 << 20))})
        assert [problem.code for problem in equiv.scan(tmp_path, max_size=1 << 20).problems] == ["limit"]

    def test_false_starts_that_read_to_the_end_are_refused(self, tmp_path):
        make_tree(tmp_path, {"file": HOST + (magics.GZIP + b"\x08 a name with no end") * 20_000})
        assert [problem.code for problem in equiv.scan(tmp_path, max_size=1 << 20).problems] == ["limit"]


class TestPackagesAtAnOffset:
    @pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
    @pytest.mark.parametrize("end", [b"", HOST], ids=["at the end", "in the middle"])
    def test_a_zip(self, compare_files, method, end):
        script = b"#!/bin/sh\n# Starts it.\nexec java -jar $0\n"
        result = compare_files(*(script + make_zip([("lib/k", each)], method) + end for each in (OLD, NEW)))
        assert result.changed_kernels == {"pick"}
        assert [image.file for image in result.left.images] == ["base", "file!lib/k"]

    def test_a_zip_whose_offsets_count_from_the_start_of_the_file(self, tmp_path):
        (path := tmp_path / "setup").write_bytes(HOST * 100)
        with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("k", OLD)
        assert [image.file for image in equiv.scan(path).images] == ["setup!k"]

    def test_a_member_can_be_included_alone(self, compare_files):
        left, right = (HOST + OLD + gzip.compress(make_tar([("a", OLD), ("b", each)])) for each in (OLD, NEW))
        assert [image.file for image in compare_files(left, right, include="a").left.images] == ["file!a"]
        assert compare_files(left, right, include="b").changed_kernels == {"pick"}

    @pytest.mark.parametrize(
        "header",
        [
            magics.SEVEN_ZIP + b"\0\4" + struct.pack("<I", zlib.crc32(NOISE[:20])) + NOISE[:20],
            magics.SQUASHFS + struct.pack("<4I5H", 3, 0, 1 << 17, 1, 1, 17, 0, 1, 4) + bytes(2),
            magics.RAR + b"\0\xcf\x90\x73\0\0\x0d\0" + bytes(6),
            magics.RAR + b"\1\0" + struct.pack("<I", zlib.crc32(b"\3\1\0\0")) + b"\3\1\0\0",
            magics.CABINET + struct.pack("<4I", 900, 0, 44, 0) + b"\3\1",
            magics.PYINSTALLER + struct.pack(">4I", 900, 800, 12, 311) + b"libpython3.11.so.1.0",
        ],
        ids=["7z", "squashfs", "rar 4", "rar 5", "cabinet", "pyinstaller"],
    )
    def test_one_with_no_reader_is_refused(self, scan, header):
        [problem] = scan(HOST + header + NOISE).problems
        assert (problem.code, problem.offset) == ("unsupported", len(HOST))


QUOTATIONS = {
    "array": lambda ptx: HOST + ptx + b"\0",
    "rust": lambda ptx: HOST + b"before /* " + ptx + b"could not load /* the */ module" + HOST,
    "python": lambda ptx: b'PTX = r"""\n' + ptx + b'"""\nprint(PTX)\n',
    "go": lambda ptx: b"const ptx = `" + ptx + b"`\n",
    "repr": lambda ptx: f"PTX = {ptx.decode()!r}\n".encode(),
    "json": lambda ptx: json.dumps({"ptx": ptx.decode(), "warps": 4}).encode(),
    "json of go": lambda ptx: json.dumps(ptx.decode()).replace("<", r"\u003c").replace("/", r"\/").encode(),
    "notebook": lambda ptx: json.dumps({"source": ptx.decode().splitlines(True)}, indent=1).encode(),
    "yaml": lambda ptx: yaml.dump({"ptx": ptx.decode(), "version": 1}).encode(),
    "c": lambda ptx: "\n".join(map(json.dumps, ptx.decode().splitlines(True))).encode() + b";\n",
    "byte order mark": lambda ptx: b"\xef\xbb\xbf" + ptx,
    "cr": lambda ptx: ptx.replace(b"\n", b"\r"),
    "crlf": lambda ptx: HOST + ptx.replace(b"\n", b"\r\n"),
    "long header": lambda ptx: b"// A line of the licence.\n" * 4000 + ptx,
}


class TestPtx:
    @pytest.mark.parametrize("quote", QUOTATIONS.values(), ids=QUOTATIONS)
    def test_a_change_is_named_and_the_quoting_is_no_change(self, compare_files, quote):
        changed = compare_files(quote(PTX), quote(CHANGED_PTX))
        assert (len(changed.changed_kernels) > 0, changed.problems) == (True, ())
        # ptxas refuses a byte order mark, so that one counts.
        assert compare_files(quote(PTX), PTX).passed is not quote(PTX).startswith(codecs.BOM_UTF8)

    @pytest.mark.parametrize("text", [b"version %d", b" // note %d", b".global warming %d;", b"%d", b"{%d}"])
    def test_host_text_is_no_part_of_it(self, compare_files, text):
        assert compare_files(HOST + PTX + text % 1, HOST + PTX + text % 2).verdict == "identical"

    @pytest.mark.parametrize("start", [b"", HOST], ids=["a file", "host data"])
    @pytest.mark.parametrize("between", [b"", b"// end", b"host text"])
    def test_modules_back_to_back(self, scan, start, between):
        second = b" ".join(line for line in CHANGED_PTX.splitlines() if b"//" not in line).strip()
        build = scan(start + PTX + between + second + PTX)
        assert [(image.kind, len(image.outline.kernels)) for image in build.images] == [
            ("ptx", len(build.kernels))
        ] * 3

    @pytest.mark.parametrize(
        "statement",
        [
            b".visible .global .u32 limits[2] = {%d, 9};",
            b'.entry late() .pragma "nounroll"; { { mov.b64 {%%r1, %%r2}, %d; } /* } */ ret; }',
            b".func(.param .b32 r) late() // }\n { st.param.b32 [r], %d; }",
            b'.file 1 "k.cu"\n.section .debug_str { .b8 1 }\n.const .b8 late = %d;',
        ],
    )
    def test_it_runs_to_its_last_statement(self, compare_files, statement):
        assert (
            compare_files(HOST + PTX + statement % 1 + HOST, HOST + PTX + statement % 2 + HOST).verdict
            == "differing"
        )

    @pytest.mark.parametrize(
        "rest",
        [
            b"${helpers}\n.visible .entry late() { mov.b32 %%r1, %d; ret; }",
            b'.entry late() {\n""" + body + """ mov.b32 %%r1, %d;',
            b".entry late() {\n// .version 7.0 .target sm_80\n mov.b32 %%r1, %d; ret; }",
            b'.entry late() {\n// a note\\n mov.b32 %%r1, %d;\n}\n"""',
        ],
        ids=["placeholder", "cut short", "header in a comment", "escape in a comment"],
    )
    def test_what_is_not_understood_never_passes(self, compare_files, rest):
        left, right = (b'PTX = """' + PTX + rest % number for number in (1, 2))
        assert compare_files(left, right).verdict == "inconclusive"
        assert compare_files(left, left).verdict == "identical"

    @pytest.mark.parametrize(
        "cut", [len(PTX) // 2, PTX.index(b".visible .entry")], ids=["in a body", "between statements"]
    )
    def test_a_module_in_several_constants(self, compare_files, cut):
        left, right = (
            HOST + ptx[:cut] + b"\0\1java/lang/String\0\1" + ptx[cut:] + HOST for ptx in (PTX, CHANGED_PTX)
        )
        assert compare_files(left, right).verdict == "inconclusive"
        assert compare_files(left + b"one", left + b"other").verdict == "identical"

    def test_a_template_for_any_target(self, compare_files):
        left, right = (HOST + re.sub(rb"sm_\d+", b"sm_%d", ptx) + HOST for ptx in (PTX, CHANGED_PTX))
        assert compare_files(left, right).verdict == "inconclusive"


class TestSuspects:
    @pytest.mark.parametrize("name", ["k.cubin", "K.PTX", "k.hsaco.br", "k.co.gz"])
    def test_a_name_raises_suspicion(self, compare_files, name):
        assert compare_files(b"one", b"other", name).verdict == "inconclusive"
        assert compare_files(b"one", b"one", name).passed

    def test_a_link_to_what_was_not_fetched(self, compare_files):
        assert (
            compare_files(".git/annex/objects/l", ".git/annex/objects/r", "k.cubin").verdict == "inconclusive"
        )

    def test_the_attributes_that_macos_leaves_are_none(self, compare_files):
        assert compare_files(b"\0\5\x16\7 one", b"\0\5\x16\7 other", "._k.cubin").passed

    def test_also_in_a_package(self, compare_files):
        left, right = (make_zip([("k.spv.gz", gzip.compress(each))]) for each in (b"", b"other"))
        assert [problem.file for problem in compare_files(left, right).problems][:1] == [
            "file!k.spv.gz!k.spv"
        ]

    @pytest.mark.parametrize(
        ("name", "passes"), [("libk.so", False), ("k.tar.xz", False), ("logo.png", True)]
    )
    def test_unequal_lfs_pointers(self, compare_files, name, passes):
        assert compare_files(make_lfs_pointer(1), make_lfs_pointer(2), name).passed is passes
        assert compare_files(make_lfs_pointer(1), make_lfs_pointer(1).replace(b"\n", b"\r\n"), name).passed


def test_the_links_of_a_package_stay_inside_it(scan):
    held = {
        "lib64": "lib",
        "a": "lib64/b",
        "lib/b": "../lib/k",
        "root": "/lib/k",
        "out": "../k",
        "loop": "loop",
    }
    links = [(name, symlink(target)) for name, target in held.items()]
    leads = {"a": "p!lib/k", "lib/b": "p!lib/k", "lib64": "p!lib", "loop": "", "out": "", "root": "p!lib/k"}
    assert scan(make_tar([("lib/k", OLD), *links]), "p").links == tuple(
        Link(f"p!{name}", target) for name, target in leads.items()
    )


@pytest.mark.parametrize("where", ["front", "back"])
def test_skippable_frames_in_a_compressed_bundle(compare_files, where):
    bundle = read_golden("hip-hsaco-on-off/left/src/pair.hsaco")
    position = 32 if where == "front" else len(bundle)
    padded = bytearray(bundle[:position] + skippable(b"CCOB") + bundle[position:])
    struct.pack_into("<Q", padded, 8, len(padded))
    assert compare_files(bytes(padded), bundle).verdict == "identical"


def test_a_member_of_an_image_that_is_a_folder_can_be_included(tmp_path):
    layer = make_tar([("opt/k", OLD), ("usr/k", NEW)])
    manifest = json.dumps([{"Layers": [f"{'a' * 64}/layer.tar"]}]).encode()
    make_tree(tmp_path / "image", {"manifest.json": manifest, f"{'a' * 64}/layer.tar": layer})
    assert [image.file for image in equiv.scan(tmp_path, include="image!opt/*").images] == ["image!opt/k"]

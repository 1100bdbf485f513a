"""PTX among other text, as programs quote it."""

import codecs
import json
import re

import pytest
import yaml

from tests.support.code import CHANGED_PTX, HOST, PTX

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

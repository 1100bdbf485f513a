"""What the reader of AMDGPU code objects names, and the conditions under which its rules hold."""

import io
import struct

import pytest
from elftools.elf.elffile import ELFFile

import equiv
from equiv.binary import elf
from equiv.images.amdgpu.targets import get_noted_target, get_target
from equiv.images.amdgpu.variable_order import Run, spell_offset
from equiv.images.forms import get_form
from equiv.model import Owner, Role
from scripts.samples.hosts import with_elf_header
from tests.support import CASES, get_sides, read_golden, run_equiv
from tests.support.golden_images import list_images
from tests.support.tables import get_known_figures, get_rows

GLOBAL_WITHOUT_TYPE = 1 << elf.STB_SHIFT | elf.STT_NOTYPE
TILES = read_golden("hip-diff-assembly/left/tiles.co")
BASE, MOVED = (read_golden(f"hip-path-map/{side}/k.hsaco") for side in ("left", "right"))
PATH_MAP = (tuple(CASES["hip-path-map"]["path_map"][0].split("=")),)
PATH = f"{PATH_MAP[0][0]}/checks.hip".encode()
S_NOP, S_MOV = struct.pack("<I", 0xBF800000), struct.pack("<I", 0xBE800080)


def patch(data, offset, content):
    return data[:offset] + content + data[offset + len(content) :]


def get_section(data, name):
    return ELFFile(io.BytesIO(data)).get_section_by_name(name)


def get_symbol(data, name):
    return get_section(data, ".symtab").get_symbol_by_name(name)[0]


def get_offset(data, address):
    return next(ELFFile(io.BytesIO(data)).address_offsets(address))


def with_symbol(data, name, **fields):
    for table in (get_section(data, ".symtab"), get_section(data, ".dynsym")):
        for row, symbol in enumerate(table.iter_symbols()):
            if symbol.name == name:
                offset = table["sh_offset"] + row * elf.SYMBOL.size
                data = patch(
                    data, offset, elf.SYMBOL.pack(elf.SYMBOL.unpack(data, offset)._replace(**fields))
                )
    return data


def with_pointer(data, address):
    """Aims the first relocation elsewhere."""
    offset = get_section(data, ".rela.dyn")["sh_offset"]
    return patch(data, offset, elf.RELA.pack(elf.RELA.unpack(data, offset)._replace(r_addend=address)))


def with_unknown_getpc(data):
    """The last word of `.text`, which is padding, becomes an `s_getpc_b64` that nothing follows."""
    text = get_section(data, ".text")
    return patch(data, text["sh_offset"] + text["sh_size"] - 4, struct.pack("<I", 0xBE801C00))


@pytest.mark.parametrize("st_value", [2**62, 2**63 + 2**20, 2**64 - 1])
def test_a_variable_far_beyond_its_section_is_a_difference(st_value):
    far = with_symbol(BASE, "_Z6primesIsE", st_value=st_value)
    assert get_form("amdgpu", far).digest != get_form("amdgpu", BASE).digest


class TestTargets:
    @pytest.mark.parametrize(
        ("e_flags", "target"),
        [
            (0x54C, "gfx942"),
            (0x54F, "gfx950"),
            (0xE3F, "gfx90a:sramecc+:xnack-"),
            (0x92F, "gfx906:sramecc-"),
            (0x32C, "gfx900:xnack+"),
            (0x041, "gfx1100"),
            (0x01000053, "gfx10-3-generic"),
            (0x0FE, "amdgcn-0xfe"),
        ],
    )
    def test_the_header_names_it(self, e_flags, target):
        assert get_target(with_elf_header(TILES, e_flags=e_flags)) == target

    def test_the_feature_bits_of_version_3_are_not_settings(self):
        assert get_target(with_elf_header(TILES, e_flags=0x32F, ei_abiversion=1)) == "gfx906"

    def test_it_is_what_the_compiler_wrote_in_the_note(self):
        targets = {(get_target(image.data), get_noted_target(image.data)) for image in list_images("amdgpu")}
        assert {pair for pair in targets if pair[0] != pair[1]} == {
            ("gfx942", "amdgcn-0x4c"),
            ("gfx900", "amdgcn-0x2c"),
        }

    def test_the_note_names_a_processor_that_is_not_known(self):
        assert get_target(with_elf_header(BASE, e_flags=0xFE)) == "gfx1201"

    def test_the_gate_takes_it(self):
        assert run_equiv("check", get_sides("hip-diff-assembly")[0], "--targets", "gfx942").status == 0


class TestSymbolsWithoutSize:
    def list_sizes(self, data):
        return {owner: row.figures.code for owner, row in get_rows(get_form("amdgpu", data)).items()}

    def test_a_kernel_runs_over_its_labels_and_stops_at_its_padding(self):
        assert self.list_sizes(TILES) == {Owner(Role.KERNEL, "tile_a"): 36, Owner(Role.KERNEL, "tile_b"): 36}

    @pytest.mark.parametrize(
        ("name", "fields"), [("tile_a", {"st_info": GLOBAL_WITHOUT_TYPE}), ("tile_a.kd", {"st_size": 0})]
    )
    def test_a_kernel_needs_no_type_and_its_descriptor_no_size(self, name, fields):
        assert get_rows(get_form("amdgpu", with_symbol(TILES, name, **fields))) == get_rows(
            get_form("amdgpu", TILES)
        )

    def test_a_kernel_that_is_added_does_not_change_the_one_before(self):
        changes = equiv.compare(*get_sides("hip-diff-assembly-added")).details.changes
        assert [change.symbol for change in changes] == ["tile_c"]

    def test_show_has_the_instruction(self, monkeypatch):
        monkeypatch.setenv("PATH", "")
        sides = get_sides("hip-diff-assembly")
        assert run_equiv("show", *sides, "tile_a").out.startswith("UNCHANGED")
        assert "-  7e020282\n+  7e020283\n" in run_equiv("show", *sides, "tile_b").out


class TestVersion2:
    DATA = read_golden("hip-diff-version-2/left/k.hsaco")

    def test_its_kernels_are_listed_with_their_figures(self):
        assert equiv.scan(get_sides("hip-diff-version-2")[0]).kernels == {"times", "clear"}
        row = get_rows(get_form("amdgpu", self.DATA))[Owner(Role.KERNEL, "times")]
        assert get_known_figures(row) == {
            "registers": 2,
            "vgpr_blocks": 1,
            "scalar_registers": 6,
            "parameters": 8,
            "stack": 0,
            "shared": 0,
            "code": 48,
            "launch_bound": 1024,
            "wave_size": 64,
            "vgpr_spills": 0,
            "sgpr_spills": 0,
            **dict.fromkeys(
                ("spills", "local", "dynamic_stack", "reserved_shared", "wgp_mode", "cluster"), 0
            ),
            "cluster_y": 1,
            "cluster_z": 1,
            "stub": 0,
            "alloca": 0,
        }

    def test_a_changed_entry_in_the_note_names_its_kernel(self):
        ours, theirs = (
            get_form("amdgpu", data)
            for data in (self.DATA, self.DATA.replace(b"NumVGPRs:        1", b"NumVGPRs:        9"))
        )
        assert {owner.name for owner, _ in get_rows(ours).items() ^ get_rows(theirs).items()} == {"clear"}


@pytest.mark.parametrize(
    ("case", "part"),
    [
        ("hip-diff-code-object-version", "code object version"),
        ("hip-diff-stripped", "symbol table (.symtab)"),
    ],
)
def test_a_change_to_the_whole_file_has_a_part_of_its_own(case, part):
    ours, theirs = (get_form("amdgpu", (side / "k.hsaco").read_bytes()) for side in get_sides(case))
    assert {name for (_, name), _ in ours.table.module.items() ^ theirs.table.module.items()} == {
        "layout",
        part,
    }


def test_show_has_an_edited_string():
    screen = run_equiv("show", *get_sides("hip-diff-literal"), "low").out
    assert '-"n > 0"\n+"the count must be positive"\n' in screen
    assert ".text" not in screen


class TestPathMap:
    def is_on(self, data):
        return "path-map" in get_form("amdgpu", data, path_map=PATH_MAP).removed

    def get_address(self, offset):
        rodata = get_section(BASE, ".rodata")
        return offset - rodata["sh_offset"] + rodata["sh_addr"]

    @property
    def path(self):
        """The offset of the string that is only the path."""
        return BASE.index(b"\0" + PATH + b"\0") + 1

    def test_the_paths_are_known_without_it(self):
        assert get_form("amdgpu", BASE).table.source_paths == (PATH.decode(),)

    def test_show_follows_it(self):
        arguments = ("show", *get_sides("hip-path-map"), "origin")
        assert run_equiv(*arguments).out.startswith("CHANGED")
        assert run_equiv(*arguments, "--path-map", "=".join(PATH_MAP[0])).out.startswith("UNCHANGED")

    def test_every_byte_of_the_constants_still_counts(self):
        digest = get_form("amdgpu", BASE, path_map=PATH_MAP).digest
        assert get_form("amdgpu", MOVED, path_map=PATH_MAP).digest == digest
        rodata = get_section(MOVED, ".rodata")
        for offset in range(rodata["sh_offset"], rodata["sh_offset"] + rodata["sh_size"]):
            flipped = patch(MOVED, offset, bytes([MOVED[offset] ^ 1]))
            assert get_form("amdgpu", flipped, path_map=PATH_MAP).digest != digest

    @pytest.mark.parametrize(("distance", "is_on"), [(0, True), (1, False), (len(PATH), False), (-1, False)])
    def test_an_address_inside_the_path_or_the_string_before_turns_it_off(self, distance, is_on):
        assert self.is_on(with_pointer(BASE, self.get_address(self.path + distance))) == is_on

    def test_an_unknown_use_of_the_program_counter_turns_it_off(self):
        assert not self.is_on(with_unknown_getpc(BASE))

    def test_an_array_without_a_size_is_no_literal(self):
        left, right = (
            get_form(
                "amdgpu",
                with_symbol((side / "k.hsaco").read_bytes(), "_ZL4home", st_size=0),
                path_map=(tuple(CASES["hip-diff-path-in-array"]["path_map"][0].split("=")),),
            )
            for side in get_sides("hip-diff-path-in-array")
        )
        assert "_ZL4home" in {owner.name for owner, _ in get_rows(left).items() ^ get_rows(right).items()}

    def test_an_address_just_before_a_table_keeps_the_padding(self):
        """`primes[i - 1]` on the left, and `primes[i - n]` on the right, at one distance from the strings."""
        ends = [
            data.rindex(b"\0", 0, get_offset(data, get_symbol(data, "_Z6primesIsE")["st_value"]))
            for data in (BASE, MOVED)
        ]
        pools = [len(data[:end].rstrip(b"\0")) + 1 for data, end in zip((BASE, MOVED), ends, strict=True)]
        assert 0 <= ends[0] - pools[0] != ends[1] - pools[1] >= 0
        left, right = (
            get_form("amdgpu", with_pointer(data, self.get_address(pool)), path_map=PATH_MAP)
            for data, pool in zip((BASE, MOVED), pools, strict=True)
        )
        assert left.digest != right.digest


class TestKeepAliveOrder:
    LIST = "__clang_gpu_used_external"

    @pytest.fixture
    def sides(self, tmp_path):
        for side in get_sides("hip-keep-alive-order"):
            assert run_equiv("extract", side, "-o", tmp_path / side.name).status == 0
        return [next((tmp_path / side).iterdir()).read_bytes() for side in ("left", "right")]

    def is_equal(self, sides, edit):
        left, right = (get_form("amdgpu", edit(data)).digest for data in sides)
        return left == right

    def test_it_holds_for_the_real_pair(self, sides):
        assert self.is_equal(sides, lambda data: data)

    def test_not_if_the_host_can_look_the_list_up(self, sides):
        assert not self.is_equal(
            sides, lambda data: with_symbol(data, self.LIST, st_info=0x10 | elf.STT_OBJECT)
        )

    def test_not_if_an_address_may_have_been_missed(self, sides):
        assert not self.is_equal(sides, with_unknown_getpc)

    def test_not_if_a_function_has_no_size(self, sides):
        assert not self.is_equal(sides, lambda data: with_symbol(data, "_Z3addILi1EEvPi", st_size=0))

    @pytest.mark.parametrize(("word", "is_equal"), [(S_NOP, True), (S_MOV, False)])
    def test_not_if_code_lies_between_the_functions(self, sides, word, is_equal):
        def edit(data):
            text = get_section(data, ".text")
            return patch(data, text["sh_offset"], word)

        assert self.is_equal(sides, edit) == is_equal


def test_every_offset_around_a_padding_is_spelt_differently():
    """A section's end lies within a padding if a symbol claims a place beyond it."""
    assert len({spell_offset([Run(8, 16, [])], offset) for offset in range(24)}) == 24

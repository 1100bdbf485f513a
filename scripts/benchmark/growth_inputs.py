"""Pairs of builds with any number of one thing, all of which differ."""

import re
from pathlib import Path

from equiv.binary.elf import Elf
from equiv.binary.span import Span
from scripts import toolchains
from scripts.benchmark.inputs import compile_hip, made_once
from scripts.samples import GOLDEN
from scripts.samples.containers import iter_entries, pack_fatbin

KERNEL = "pick"
_SIDES = ("left", "right")
# `MOV R0, 0x0`. A real instruction, since nvdisasm refuses any other.
_MOVE = 0x000FE200_00000F00_00000000_00007802
# EIATTR_FRAME_SIZE and EIATTR_MIN_STACK_SIZE, each with a symbol's index, of the one kernel that has a stack.
_STACK_SIZE = re.compile(rb"(?<=\x04[\x11\x12]\x08\x00.{4})(?!\x00{4}).{4}", re.DOTALL)


def _vary_fatbin(number: int) -> bytes:
    """A real fatbin, whose kernel first loads `number`, and has 8 times that as its stack."""
    [(head, cubin)] = iter_entries((GOLDEN / "cuda-stack-frame/right/frame.fatbin").read_bytes())
    image, varied = Elf(Span.of(cubin)), bytearray(cubin)
    code, info = (
        image.sections[image.section_names.index(name)] for name in (f".text.{KERNEL}".encode(), b".nv.info")
    )
    varied[code.sh_offset : code.sh_offset + 16] = (_MOVE | number << 32).to_bytes(16, "little")
    for size in _STACK_SIZE.finditer(cubin, info.sh_offset, info.sh_offset + info.sh_size):
        varied[size.start() : size.end()] = (8 * number).to_bytes(4, "little")
    return pack_fatbin([(head, bytes(varied))])


def _write_files(folder: Path, count: int, name: str) -> None:
    for side, first in zip(_SIDES, (1, count + 1), strict=True):
        for number in range(count):
            (folder / side / name.format(side=side, number=number)).write_bytes(_vary_fatbin(first + number))


@made_once
def changed_files(folder: Path, count: int) -> None:
    """One kernel in every file, with another stack frame in each."""
    _write_files(folder, count, "{number}.fatbin")


@made_once
def unpaired_files(folder: Path, count: int) -> None:
    """No file shares a name or an image with one on the other side."""
    _write_files(folder, count, "{side}{number}.fatbin")


@made_once
def variants(folder: Path, count: int) -> None:
    """One file a side, whose images give one name other code and figures, in opposite orders."""
    for side, numbers in zip(_SIDES, (range(1, 2 * count, 2), range(2 * count, 0, -2)), strict=True):
        (folder / side / "all.fatbin").write_bytes(b"".join(map(_vary_fatbin, numbers)))


def _compile(folder: Path, lines: list[str], with_hip: bool = True) -> None:
    (folder / "many.cu").write_text("\n".join(lines))
    for number, side in enumerate(_SIDES, 2):
        value = f"-DN={number}"
        toolchains.run(
            "nvcc", "-fatbin", "-arch=sm_80", value, "many.cu", "-o", f"{side}/many.fatbin", cwd=folder
        )
        if with_hip:
            compile_hip(folder / "many.cu", folder / side / "many.hsaco", "-include", "mini.h", value)


@made_once
def changed_kernels(folder: Path, count: int) -> None:
    _compile(folder, [f"__global__ void kernel{n}(int *p) {{ p[{n}] = N; }}" for n in range(count)])


@made_once
def renamed_kernels(folder: Path, count: int) -> None:
    """Instances of one template, which all get another argument. Every second one also gets other code."""
    template = "template <int I, int V> __global__ void store(int *p) { p[I] = I % 2 ? V : 1; }"
    instances = [f"template __global__ void store<{n}, N>(int *);" for n in range(count)]
    _compile(folder, [template, *instances], with_hip=False)


@made_once
def changed_variables(folder: Path, count: int) -> None:
    lines = [f"__device__ int variable{n} = N + {n};" for n in range(count)]
    _compile(folder, [*lines, "__global__ void kernel(int *p) { *p = variable0; }"])

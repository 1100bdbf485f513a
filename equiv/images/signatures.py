"""How each kind of image begins. This is apart from the readers, so that telling a kind imports none."""

import re
from collections.abc import Callable

from equiv.binary import elf, magics

Test = Callable[[bytes], bool]
"""Takes the first `HEAD_SIZE` bytes, or more."""

HEAD_SIZE = 4096

_EM_NONE = 0

_BLANK = rb"(?:\s|//[^\n\r]*+|/\*.*?\*/)"
_LINE_MARKER = rb"#(?:line)? \d[^\n]*+"
PTX_HEADER = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:%s|%s)*+%s(\w+)" % (_BLANK, _LINE_MARKER, magics.PTX_HEADER % _BLANK), re.DOTALL
)


def starts_with(magic: bytes) -> Test:
    return lambda head: head.startswith(magic)


def is_elf_for(e_machine: int, e_type: int | None = None) -> Test:
    def test(head: bytes) -> bool:
        header = elf.peek_header(head)
        return header is not None and header.e_machine == e_machine and e_type in (None, header.e_type)

    return test


def is_ptx(head: bytes) -> bool:
    return PTX_HEADER.match(head) is not None


is_zebin = is_elf_for(elf.EM_INTELGT)
is_intel_ir = is_elf_for(_EM_NONE, magics.ET_OPENCL_OBJECTS)
is_patch_token = is_elf_for(_EM_NONE, magics.ET_OPENCL_EXECUTABLE)
is_cpu_aot = is_elf_for(elf.EM_X86_64, magics.ET_OPENCL_EXECUTABLE)

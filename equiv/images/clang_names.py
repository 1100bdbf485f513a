"""The ids that clang generates and builds into symbol names. Checked on clang 18 to 22.

    __hip_cuid_<hash>                    a marker variable in every HIP unit
    <name>.static.<hash>                 with -fgpu-rdc, a static variable that the host reaches
    <name>.intern.<hash>                 the same for a kernel; `.kd`, `.num_vgpr` and others may follow
    <name>__static__<hash>, __intern__   the spelling for CUDA, where PTX allows no dot
    __omp_offloading_<device>_<inode>_<function>_l<line>

The hash is a u64 in hex with no leading zeros. Without a cuid, `<inode><device>_<8 hex>` stands for it.
"""

import re
from collections.abc import Iterator

from equiv.images.form_writer import Numbering
from equiv.images.ranges import splice
from equiv.images.rules import CUID, OPENMP_FILE_ID, Rule

_HASH = rb"[0-9a-f]{1,32}_[0-9a-f]{8}|[0-9a-f]{1,16}"
# A user can write the CUDA spelling too, as in `gemm__static__16`. One hash in 2**28 is shorter than this.
_LONG_HASH = rb"[0-9a-f]{1,32}_[0-9a-f]{8}|[0-9a-f]{10,16}"
_GENERATED_ID = re.compile(
    rb"^__hip_cuid_(?P<marker>[0-9a-f]{0,16})\Z"
    rb"|\.(?:static|intern)\.(?P<suffix>%s)(?=\.|\Z)"
    rb"|__(?:static|intern)__(?P<cuda_suffix>%s)(?![0-9A-Za-z])"
    rb"|__omp_offloading_(?P<file_id>[0-9a-f]{1,16}_[0-9a-f]{1,16})(?=_)" % (_HASH, _LONG_HASH)
)
_UP_TO_LAST_LINE_NUMBER = re.compile(rb".*(?=_l\d)", re.DOTALL)
_SCOPE_LENGTH = re.compile(rb"\d{1,4}")

MARKER_PREFIX = b"__hip_cuid_"
KEEP_ALIVE_LIST = b"__clang_gpu_used_external"
CUDA_HINTS = (b"__static__", b"__intern__", b"__omp_offloading_")
HINTS = (MARKER_PREFIX, b".static.", b".intern.", *CUDA_HINTS)
"""Text that holds none of these holds no generated id."""


def iter_id_ranges(name: bytes, offset: int = 0) -> Iterator[tuple[Rule, range]]:
    # Sought once, since looking ahead from each id would take quadratic time.
    head = _UP_TO_LAST_LINE_NUMBER.match(name) if b"__omp_offloading_" in name else None
    for match in _GENERATED_ID.finditer(name):
        start, stop = match.span(match.lastgroup or 0)
        if match.lastgroup != "file_id":
            yield CUID, range(offset + start, offset + stop)
        elif head and head.end() > match.end() + len(b"_"):
            yield OPENMP_FILE_ID, range(offset + start, offset + stop)


def rename(name: bytes, numbering: Numbering) -> bytes:
    """`name` is one whole symbol name, never a stretch of code or data."""
    ids = ((rule, found.start, found.stop) for rule, found in iter_id_ranges(name))
    return splice(name, ((at, end, numbering.get_placeholder(rule, name[at:end])) for rule, at, end in ids))


def is_static(name: bytes) -> bool:
    """A variable's binding cannot tell, since clang exports it for the host's sake. Its mangled name can."""
    if name.startswith(b"_ZL") or b".static." in name or b"_GLOBAL__N_" in name:
        return True
    position = len(b"_ZN")
    while name.startswith(b"_ZN") and (length := _SCOPE_LENGTH.match(name, position)):
        position = length.end() + int(length[0])
        if name.startswith(b"L", position):
            return True
    return False

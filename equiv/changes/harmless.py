"""The differences in metadata that `--fail-on code` passes: names, files, stamps and debug information.

Whatever is not listed here fails. The digest of a row's metadata cannot show that only a name changed, so the
readers also give each row `Figures.traits`, which covers all the rest.
"""

import re
from collections.abc import Iterator
from operator import attrgetter

from equiv.gpus.kinds import MACHINE_CODE, WITH_FIGURES
from equiv.model import (
    DEBUG_LINK,
    DECLARATIONS,
    KEEP_ALIVE_LISTS,
    LAYOUT,
    Alignment,
    Category,
    Figures,
    Image,
    Kind,
    Row,
    Table,
)

_HARMLESS_PARTS = re.compile(
    # These hold orders, offsets and lists of names, whose content is also in the parts of kernels and
    # variables.
    rf"{LAYOUT}|{DECLARATIONS}|section addresses|\.nv\.(merc\.nv\.)?(callgraph|prototype)|!llvm\.used"
    r"|code version|\.version|!llvm\.ident|!llvm\.commandline"
    rf"|\.loc lines|line numbers|!llvm\.dbg\.cu|{re.escape(DEBUG_LINK)}|symbol table \(\.symtab\)"
    r"|whether the symbol table is stripped|which debug sections are there or stripped"
)
_CUBIN_STAMPS = re.compile(
    r"\.note\.nv\.cu(info|ver)|\.nv\.(compat|rel\.action)|architecture|cubin ABI version"
)
_CUBIN_FLAGS = "toolkit version and flags in the ELF header"
"""The flags hold the index of a section, which debug sections shift."""
_OPTIONS = "options"
_LINE_INFO = {"--generate-line-info", "-lineinfo"}
_BITCODE_FLAGS, _BITCODE_DEBUG = "!llvm.module.flags", (Category.METADATA, "!llvm.dbg.cu")
_WITHOUT_NAMES = (Kind.BITCODE, Kind.SPIRV)
"""The metadata of their rows holds no name, stamp or debug information."""
_Read = tuple[Image, Table]
_get_traits = attrgetter(
    "traits", "exported", "launch_attributes", "wgp_mode", "vgpr_blocks", "has_fixed_block"
)


def has_other_traits(old: Figures, new: Figures) -> bool:
    """Quick tables and older snapshots lack `traits`, and the other figures then tell a part of it."""
    ours, theirs = _get_traits(old), _get_traits(new)
    return ours != theirs and any(len({*pair} - {None}) > 1 for pair in zip(ours, theirs, strict=True))


def explains_metadata(old: _Read, new: _Read, is_renamed: bool, is_moved: bool) -> bool:
    """Whether names, a file, a stamp or debug information can be why the metadata of a row differs."""
    kind = new[0].kind
    if kind in WITH_FIGURES and (is_moved or _has_other_compiler(old, new) or _has_other_debug(old, new)):
        return True
    return is_renamed and kind not in _WITHOUT_NAMES


def is_keep_alive_list(old: Row, new: Row) -> bool:
    """Its members' traits tell all that it holds, under whatever names."""
    return new.symbol in KEEP_ALIVE_LISTS and None not in (old.figures.traits, new.figures.traits)


def is_harmless_part(name: str, old: _Read, new: _Read) -> bool:
    """Whether `--fail-on code` passes a difference in this part of two images' metadata."""
    kind = new[0].kind
    if name == _OPTIONS and kind in (Kind.PTX, Kind.CUBIN):
        ours, theirs = (set(dict(image.attributes).get(name, "").split()) for image, _ in (old, new))
        return ours ^ theirs <= _LINE_INFO
    if name == _BITCODE_FLAGS:
        # Debug information adds its version to the flags. The other flags are among each row's traits.
        return (_BITCODE_DEBUG in old[1].module) != (_BITCODE_DEBUG in new[1].module)
    if kind == Kind.CUBIN and (name == _CUBIN_FLAGS or _CUBIN_STAMPS.fullmatch(name)):
        return _has_other_compiler(old, new) or (name == _CUBIN_FLAGS and _has_other_debug(old, new))
    if kind in WITH_FIGURES - MACHINE_CODE and name.lower().endswith(_OPTIONS):
        # Intel's machine code records the options that it was compiled with, among them -g.
        return _has_other_debug(old, new)
    return bool(_HARMLESS_PARTS.fullmatch(name.rpartition(": ")[2]))


def is_realigned(old: Alignment | None, new: Alignment | None) -> bool:
    return bool(old and new and (old.least > new.most or new.least > old.most))


def iter_unlisted(old: Table, new: Table) -> Iterator[str]:
    """Names the changes in rows whose digests are equal, and which therefore have no site."""
    indices, others = old.find_unlike(new)
    ours = {row.owner: row for row in old.list_rows(indices)}
    for row in new.list_rows(others):
        other = ours.get(row.owner, row)
        if not row.find_differences(other) and has_other_traits(other.figures, row.figures):
            yield f"the linkage or attributes of {row.symbol}"
    realigned = [
        name for name, each in new.alignments.items() if is_realigned(old.alignments.get(name), each)
    ]
    yield from (f"the alignment of {name}" for name in realigned)
    # A section has the largest alignment of its variables, which also changes when one comes or goes.
    before, after = (sorted(each.of_section for each in it.alignments.values()) for it in (old, new))
    if len(before) == len(after) and before != after and not realigned:
        yield "the alignment of variables"


def _has_other_compiler(old: _Read, new: _Read) -> bool:
    return old[0].outline.compiler != new[0].outline.compiler


def _has_other_debug(old: _Read, new: _Read) -> bool:
    return len({old[1].debug_size, new[1].debug_size} - {None}) > 1

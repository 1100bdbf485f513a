"""The alignments that the variables of a code object can have."""

from collections.abc import Container

from equiv.binary import elf
from equiv.binary.span import decode_name, is_zero
from equiv.images.alignments import Placed, find_bounds
from equiv.images.amdgpu.references import References
from equiv.images.amdgpu.structure import KERNEL_DESCRIPTOR, CodeObject
from equiv.images.clang_names import MARKER_PREFIX
from equiv.images.form_writer import FormWriter
from equiv.images.ranges import has_between, iter_gaps
from equiv.model import UNNAMED, Alignment, Bounds


def note_alignments(
    image: CodeObject,
    references: References,
    index: int,
    writer: FormWriter,
    literal_ends: Container[int] = (),
) -> None:
    """Call it before a rule moves anything in the section. Only the first call counts."""
    if (label := decode_name(image.labels[index])) not in writer.alignments:
        writer.alignments[label] = _find_bounds(image, references, index, literal_ends)


def list_alignments(image: CodeObject, references: References) -> dict[str, Alignment]:
    """Of all variables, for `Table.alignments`. Call it before a rule moves anything."""
    variables = [
        symbol
        for symbol in image.definitions
        if not (symbol.is_descriptor or symbol.name.startswith(MARKER_PREFIX))
        and not image.sections[symbol.place.section].sh_flags & elf.SHF_EXECINSTR
    ]
    names = {decode_name(symbol.name) for symbol in variables}
    return {
        name: Alignment(*bounds, image.sections[index].sh_addralign)
        for index in sorted({symbol.place.section for symbol in variables})
        for name, bounds in sorted(_find_bounds(image, references, index).items())
        if name in names
    }


def _find_bounds(
    image: CodeObject, references: References, index: int, literal_ends: Container[int] = ()
) -> dict[str, Bounds]:
    content, alignment = references.contents[index], image.sections[index].sh_addralign
    symbols = [symbol for symbol in image.definitions if symbol.place.section == index]
    targets = sorted(each.target.offset for each in references.all if each.target.section == index)
    covered = (range(symbol.place.offset, symbol.end.offset) for symbol in symbols)
    unnamed = KERNEL_DESCRIPTOR.size if any(symbol.is_descriptor for symbol in symbols) else 1
    paddings = {}
    for gap in iter_gaps(covered, range(image.sizes[index])):
        held = content[gap.start : gap.stop]
        if is_zero(held) and not has_between(targets, gap.start, gap.stop):
            paddings[gap.stop] = gap.stop - gap.start
        else:
            unnamed = alignment
            # The zeros at the end of a table that has no symbol may be its own.
            if (end := gap.start + len(held.rstrip(b"\0")) + len(b"\0")) in literal_ends:
                paddings[gap.stop] = gap.stop - end
    variables = (
        Placed(symbol.name, symbol.place.offset, paddings.get(symbol.place.offset, 0))
        for symbol in symbols
        if not symbol.is_descriptor
    )
    return find_bounds(variables, alignment) | {UNNAMED: Bounds(1, unnamed)}

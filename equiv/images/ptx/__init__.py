"""PTX, NVIDIA's virtual instruction set, as text. Measured on nvcc 12.2 to 13.5 and clang 19 and 22.

`whole_image` gives the form that decides, with the help of `declaration_rules`. `kernel_parts` cuts that into
`functions` and variables, to tell which changed. Equal bytes need none of these, so they are imported on
first use.
"""

import re
from collections.abc import Iterator

from equiv.binary import magics
from equiv.binary.occurrences import has_any, iter_positions
from equiv.binary.span import decode_name
from equiv.images.form_writer import FormWriter, KindReader
from equiv.images.signatures import PTX_HEADER
from equiv.model import Kind, Outline, Part

_MOST_PADDING = 8
_BANNER = re.compile(rb"Cuda compilation tools, release [\d.]+, V([\d.]+)")
_COMMENT_LINE = re.compile(rb"[ \t]*//")
_ENTRY_NAME = re.compile(rb"\.entry(?![\w$])(?:\s|/\*[^*]*+\*/)*+([\w$%]+)")
_PLAIN_COMMENT = re.compile(rb"(?m)^//[ -~]*+(?=\n)")


def read(data: bytes, writer: FormWriter) -> None:
    from equiv.images.ptx import kernel_parts, stand_ins, whole_image

    has_sections = has_any(data, b".section")
    kernels = list(stand_ins.iter_kernels(data, has_sections))
    # A comment could hide a head, and a section of debug information ends as a kernel does.
    if writer.exact_kernels is not None and not (has_sections or has_any(data, b"/*")):
        data = stand_ins.cut_out(data, kernels, writer.exact_kernels, writer)
    canonical = whole_image.canonicalise(data.rstrip(b"\0"), writer)
    if writer.is_whole:
        writer.add_layout(canonical.renamed)
    kernel_parts.add_parts(canonical, writer)
    if writer.version.measures_kernels_as_spelt:
        sizes = {decode_name(kernel.name): kernel.end - kernel.start for kernel in kernels}
        for owner, symbol in writer.symbols.items():
            writer.sizes[owner] = sizes.get(symbol) or writer.sizes[owner]


def is_restamped(one: bytes, other: bytes) -> bool:
    """The stamp is the comments before `.version`."""
    ours, theirs = (data[: max(data.find(magics.PTX_VERSION), 0)] for data in (one, other))
    skeletons = {_PLAIN_COMMENT.sub(b"", banner) for banner in (ours, theirs)}
    is_banner = len(skeletons) == 1 and not skeletons.pop().strip(b"\n") and ours.strip() != theirs.strip()
    body = memoryview(one)[len(ours) : measure(one)]
    return is_banner and len(body) == measure(other) - len(theirs) and other.startswith(body, len(theirs))


def get_outline(data: bytes) -> Outline:
    kernels = tuple(dict.fromkeys(_iter_kernels(data)))
    header = PTX_HEADER.match(data)
    if header is None:
        return Outline(kernels)
    banner = _BANNER.search(header[0])
    return Outline(kernels, f"nvcc {banner[1].decode()}" if banner else "", header[1].decode())


def _iter_kernels(data: bytes) -> Iterator[str]:
    """`--source-in-ptx` quotes the source in lines of comment, where a field may be called `entry`."""
    searched, is_comment = 0, False
    for position in iter_positions(data, b".entry"):
        line_end = max(data.rfind(b"\n", searched, position), data.rfind(b"\r", searched, position))
        if line_end >= 0:
            is_comment = bool(_COMMENT_LINE.match(data, line_end + 1))
        searched = position
        if not is_comment and (entry := _ENTRY_NAME.match(data, position)):
            yield decode_name(entry[1])


def get_target(data: bytes) -> str:
    header = PTX_HEADER.match(data)
    return header[2].decode() if header else ""


def measure(data: bytes) -> int:
    """Compressed PTX ends in one NUL, raw PTX in one to eight. Stripping the whole would copy it."""
    tail = data[-2 * _MOST_PADDING :]
    kept = tail.rstrip(b"\0")
    return len(data) - len(tail) + len(kept) if kept else len(data.rstrip(b"\0"))


def list_part(part: Part) -> list[str] | None:
    from equiv.images.ptx import kernel_parts

    return kernel_parts.list_part(part)


KIND = KindReader(
    Kind.PTX,
    read,
    get_outline=get_outline,
    is_restamped=is_restamped,
    has_quick_digests=True,
    has_stand_ins=True,
    get_target=get_target,
    measure=measure,
    is_text=True,
    ignores_padding=True,
    list_part=list_part,
)

"""JSON as a build, in whichever format it was written."""

from msgspec import Struct

from equiv.errors import ContentError, Unsupported
from equiv.json_text import restore_stray_bytes
from equiv.model import Build, Forms
from equiv.snapshot import format2, read_format1, read_format2
from equiv.snapshot.parsing import convert, parse


class _Head(Struct):
    """What says how to read the rest."""

    equiv_snapshot: int
    escaped: bool = False


def read(path: str, content: bytes) -> tuple[Build, Forms]:
    try:
        head = convert(parsed := parse(content), _Head)
        if (version := head.equiv_snapshot) == 1:
            return read_format1.read(path, parsed)
        if version == format2.VERSION:
            if head.escaped:
                parsed = convert(restore_stray_bytes(parsed), dict[str, object])
            return read_format2.read(path, parsed, len(content))
    except (ValueError, RecursionError) as error:
        raise ContentError(f"expected JSON: {error}") from error
    raise Unsupported(
        f"it has format version {version}, and this equiv reads 1 to {format2.VERSION}: upgrade equiv"
    )

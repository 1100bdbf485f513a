"""A `Build` to and from JSON. Every later release must open the format in `docs/snapshots.md`."""

import codecs
import json
from collections.abc import Iterable
from typing import NamedTuple

from equiv.errors import ContentError, Unsupported
from equiv.json_text import escape_stray_bytes, has_stray_bytes, hide_runner_commands, restore_stray_bytes
from equiv.model import Build, Forms
from equiv.snapshot import reading, writing

HEAD_SIZE = 4096

_MARKER = "equiv_snapshot"
_QUOTED_MARKER = f'"{_MARKER}"'
_VERSION = 1


class Snapshot(NamedTuple):
    build: Build
    forms: Forms


def may_start(head: bytes) -> bool:
    start = head.decode(json.detect_encoding(head), "replace")
    # A bad merge may put any text in front of one. A tar may start with one, and is not text.
    return start.lstrip().startswith("{") or (_QUOTED_MARKER in start and "\0" not in start)


def has_marker(head: bytes, chunks: Iterable[bytes]) -> bool:
    """In whatever encoding and key order an editor left it. `chunks` start with `head`."""
    decoder, text = codecs.getincrementaldecoder(json.detect_encoding(head))("replace"), ""
    for chunk in chunks:
        text = text[-len(_QUOTED_MARKER) :] + decoder.decode(chunk)
        if _QUOTED_MARKER in text:
            return True
    return False


def read(path: str, content: bytes) -> Snapshot:
    """Raises `ContentError` for one that cannot be used."""
    try:
        document = reading.Node(json.loads(content, object_pairs_hook=_refuse_repeats), "")
        if (version := document[_MARKER].as_number()) != _VERSION:
            raise Unsupported(
                f"it has format version {version}, and this equiv reads {_VERSION}: upgrade equiv"
            )
        if document.get("escaped", False).as_flag():
            document = reading.Node(restore_stray_bytes(document.value), "")
    except (ValueError, RecursionError) as error:
        raise ContentError(f"expected JSON: {error}") from error
    return Snapshot(*reading.read(path, document))


def write(build: Build, forms: Forms) -> bytes:
    document = {_MARKER: _VERSION, **writing.describe(build, forms)}
    if has_stray_bytes(text := writing.format_json(document)):
        text = escape_stray_bytes(writing.format_json({**document, "escaped": True}), is_reversible=True)
    return hide_runner_commands(text).encode() + b"\n"


def _refuse_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """A bad merge leaves both sides' entries, and the last would silently win."""
    if len(by_key := dict(pairs)) != len(pairs):
        raise ValueError("a key is repeated")
    return by_key

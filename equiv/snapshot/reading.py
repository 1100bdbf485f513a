"""JSON as a build. People edit and merge these files, so every value is checked.

`json` parses, since msgspec's parser takes only UTF-8, lets a repeated key pass and refuses lone surrogates.
"""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

import msgspec
from msgspec.structs import astuple

from equiv import model
from equiv.errors import ContentError, Unsupported
from equiv.json_text import restore_stray_bytes
from equiv.snapshot import format1

_Value = TypeVar("_Value")


class _Head(msgspec.Struct):
    """What says how to read the rest."""

    equiv_snapshot: int
    escaped: bool = False


def read(path: str, content: bytes, newest: int) -> tuple[model.Build, model.Forms]:
    try:
        parsed = json.loads(content, object_pairs_hook=_refuse_repeats, parse_int=_parse_number)
        head = _convert(parsed, _Head)
        if (version := head.equiv_snapshot) != newest:
            raise Unsupported(
                f"it has format version {version}, and this equiv reads {newest}: upgrade equiv"
            )
        document = _convert(restore_stray_bytes(parsed) if head.escaped else parsed, format1.Document)
    except (ValueError, RecursionError) as error:
        raise ContentError(f"expected JSON: {error}") from error
    return _read_build(path, document)


def _refuse_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """A bad merge leaves both sides' entries, and the last would silently win."""
    if len(by_key := dict(pairs)) != len(pairs):
        raise ValueError("a key is repeated")
    return by_key


def _parse_number(digits: str) -> int:
    if abs(number := int(digits)) > 1 << 64:
        raise ContentError(f"expected a number of at most 64 bits, found one that starts with {digits[:20]}")
    return number


def _convert(value: object, declared: type[_Value], place: str = "$") -> _Value:
    try:
        return msgspec.convert(value, declared)
    except (msgspec.ValidationError, UnicodeError) as error:
        complaint, _, below = str(error).partition(" - at ")
        below = below.partition("$")[2].rstrip("`")
        raise ContentError(f"{complaint[0].lower()}{complaint[1:]} at {place}{below}") from error


def _read_build(path: str, document: format1.Document) -> tuple[model.Build, model.Forms]:
    if (version := document.search_version) > model.SEARCH_VERSION:
        raise Unsupported(
            f"it has search version {version}, and this equiv has {model.SEARCH_VERSION}: upgrade equiv"
        )
    images: dict[str, model.Image] = {}
    forms: dict[model.Identity, model.Form | model.Sealed] = {}
    for name, entry in sorted(document.images.items()):
        stored = _convert(entry, format1.Image, place := f'$.images["{name}"]')
        form = model.Sealed(*astuple(stored.sealed)) if stored.sealed else _read_form(stored.form)
        if bool(form) != bool(stored.sha256):
            raise ContentError(f"expected {'a SHA-256' if form else 'a form'} at {place}")
        if not (form or document.problems):
            raise ContentError(f"expected a problem for the image that was not read at {place}")
        image = images[name] = _read_image(stored, form)
        if form:
            forms[image.identity] = form
    containers = tuple(
        _read_container(container, file, index, images)
        for file, entry in sorted(document.files.items())
        for index, container in enumerate(_convert(entry, list[format1.Container], f'$.files["{file}"]'))
    )
    path_map = tuple((folder.old, folder.new) for folder in document.path_map)
    if not all(old.rstrip("/") and new.rstrip("/") for old, new in path_map):
        raise ContentError("expected two folders in each entry of $.path_map")
    build = model.Build(
        path,
        containers,
        problems=tuple(model.Problem(*astuple(problem)) for problem in document.problems),
        selections=tuple(model.Selection(*astuple(selection)) for selection in document.selections),
        root_file=document.root_file,
        host_files=document.host_files,
        is_snapshot=True,
        links=tuple(model.Link(*astuple(link)) for link in document.links),
        suspects=tuple(model.Suspect(*astuple(suspect)) for suspect in document.suspects),
        path_map=path_map,
        search_version=version,
    )
    return build, forms


def _read_container(
    container: format1.Container, file: str, index: int, images: Mapping[str, model.Image]
) -> model.Container:
    held = []
    for stored in container.images:
        if stored.image not in images:
            raise ContentError(f'expected the name of an image at $.files["{file}"][{index}].images')
        storage = model.Storage(stored.codec, stored.stored_size, stored.joint)
        held.append(replace(images[stored.image], file=file, container=index, storage=storage))
    return model.Container(
        *(file, index, container.format, None, container.stored_size, tuple(held)),
        section=container.section,
        symbol=container.symbol,
        registered=container.registered,
    )


def _read_image(image: format1.Image, form: model.Form | model.Sealed | None) -> model.Image:
    """Its place and its storage come from each container that holds it."""
    if (kernels := image.kernels) is None:
        kernels = tuple(form.kernel_symbols) if isinstance(form, model.Form) else ()
    return model.Image(
        *("", 0, image.kind, image.target, model.Storage(model.Codec.NONE, 0)),
        attributes=image.attributes,
        seal=image.seal,
        size=image.size,
        sha256=None if image.seal else image.sha256,
        content=image.sha256 or "",
        outline=model.Outline(kernels, image.compiler, image.abi, image.empty),
    )


def _read_form(form: format1.Form | None) -> model.Form | None:
    if form is None:
        return None
    module = {
        (category, name): digest for category, part in form.module.items() for name, digest in part.items()
    }
    return model.Form(
        form.version,
        form.digest,
        _read_members(form.members),
        module=dict(sorted(module.items())),
        removed=dict(sorted(form.removed.items())),
        clues=dict(sorted(form.clues.items())),
        devices={name: _read_members(members) for name, members in sorted(form.devices.items())},
        bare_digest=form.bare_digest or "",
    )


def _read_members(members: format1.Members) -> dict[model.Owner, model.Member]:
    return {
        model.Owner(role, name): model.Member(
            name if member.symbol is None else member.symbol,
            *(member.code, member.data, member.metadata, member.size),
            tuple(sorted(member.resources.items())),
        )
        for role, by_name in sorted(members.items())
        for name, member in sorted(by_name.items())
    }

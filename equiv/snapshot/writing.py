"""A build as a JSON document in which one changed kernel changes few lines."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from equiv.json_text import escape_stray_bytes, has_stray_bytes, hide_runner_commands
from equiv.model import Build, Category, Container, Form, Forms, Identity, Image, Member, Owner, Sealed

# Libraries, the members of static ones, and programs: what another build may have with device code.
_HOST_BINARY = re.compile(
    r"(?:\.so(?:\.\d+)*|\.(?:dll|dylib|pyd|exe)|\.(?:a|lib)![^!]*|(?:^|!|(?:^|[/!])(?:s?bin|libexec)/)[^./!]+)$"
)


class _Line(dict[str, Any]):
    """An object that is written on one line."""


def write(build: Build, forms: Forms, version: int) -> bytes:
    document = {"equiv_snapshot": version, **_encode_build(build, forms)}
    if has_stray_bytes(text := _format_json(document)):
        text = escape_stray_bytes(_format_json({**document, "escaped": True}), is_reversible=True)
    return hide_runner_commands(text).encode() + b"\n"


def _encode_build(build: Build, forms: Forms) -> dict[str, object]:
    names: dict[Identity, str] = {}
    images: dict[str, object] = {}
    files: dict[str, list[object]] = {}
    for container in build.containers:
        for position, image in enumerate(container.images):
            if image.identity not in names:
                # Named after its first place and not its hash, so that a change leaves the references alone.
                name = f"{image.file} #{container.index} {image.kind} {image.target}"
                while name in images:
                    name += f" #{position}"
                names[image.identity] = name
                images[name] = _encode_image(image, forms.get(image.identity))
        files.setdefault(container.file, []).append(_encode_container(container, names))
    return {
        "files": files,
        "images": dict(sorted(images.items())),
        "problems": [
            _Line(code=problem.code, file=problem.file, message=problem.message, offset=problem.offset)
            for problem in build.problems
        ],
        "root_file": build.root_file,
        "selections": [
            _Line(exclude=selection.exclude, include=selection.include, skip_kinds=selection.skip_kinds)
            for selection in build.selections
        ],
        **_without_blanks(
            search_version=build.search_version > 1 and build.search_version,
            host_files=sorted(filter(_HOST_BINARY.search, build.host_files)),
            links=[_Line(link._asdict()) for link in sorted(build.links)],
            suspects=[_Line(_without_blanks(**suspect._asdict())) for suspect in sorted(build.suspects)],
            path_map=[_Line(old=old, new=new) for old, new in build.path_map],
        ),
    }


def _format_json(value: object, indent: str = "") -> str:
    inner = f"{indent} "
    if isinstance(value, _Line) or not isinstance(value, dict | list) or not value:
        return json.dumps(value, sort_keys=True)
    if isinstance(value, list):
        lines = [inner + _format_json(item, inner) for item in value]
        return "[\n{}\n{}]".format(",\n".join(lines), indent)
    lines = [f"{inner}{json.dumps(key)}: {_format_json(item, inner)}" for key, item in sorted(value.items())]
    return "{{\n{}\n{}}}".format(",\n".join(lines), indent)


def _without_blanks(**fields: object) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}


def _encode_container(container: Container, names: Mapping[Identity, str]) -> dict[str, object]:
    return {
        "format": container.format,
        "stored_size": container.stored_size,
        "images": [
            _Line(
                image=names[image.identity],
                codec=image.codec,
                stored_size=image.storage.stored_size,
                **_without_blanks(joint=image.storage.joint),
            )
            for image in container.images
        ],
        **_without_blanks(
            section=container.section, symbol=container.symbol, registered=container.registered
        ),
    }


def _encode_image(image: Image, form: Form | Sealed | None) -> dict[str, object]:
    outline = image.outline
    fields = {"kind": image.kind, "target": image.target, "size": image.size, "sha256": image.content or None}
    fields |= _without_blanks(
        attributes=list(image.attributes),
        seal=image.seal,
        compiler=outline.compiler,
        abi=outline.abi,
        empty=outline.empty,
    )
    encoded: dict[str, object] = dict(fields)
    kernels = set()
    if isinstance(form, Form):
        encoded["form"] = dict(_iter_form_fields(form))
        kernels = set(form.kernel_symbols)
    elif form:
        encoded["sealed"] = _Line(code=form.code, reason=form.reason)
    if kernels != set(outline.kernels):
        encoded["kernels"] = sorted(outline.kernels)
    return encoded


def _iter_form_fields(form: Form) -> Iterator[tuple[str, object]]:
    yield "version", form.version
    yield "digest", form.digest
    module = {
        category.value: {name: digest for (found, name), digest in form.module.items() if found is category}
        for category in Category
    }
    yield from _without_blanks(
        bare_digest=form.bare_digest,
        members=_encode_members(form.members),
        devices={name: _encode_members(members) for name, members in form.devices.items()},
        module=_without_blanks(**module),
        removed=_Line(form.removed),
        clues=_Line(form.clues.items()),
    ).items()


def _encode_members(members: Mapping[Owner, Member]) -> dict[str, dict[str, _Line]]:
    by_role: dict[str, dict[str, _Line]] = {}
    for (role, name), member in members.items():
        by_role.setdefault(role.value, {})[name] = _encode_member(name, member)
    return by_role


def _encode_member(name: str, member: Member) -> _Line:
    return _Line(
        _without_blanks(
            code=member.code,
            data=member.data,
            metadata=member.metadata,
            resources=dict(member.resources),
            size=member.size,
            symbol=member.symbol != name and member.symbol,
        )
    )

"""A JSON document as a build. People edit and merge these files, so every value is checked."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from enum import StrEnum
from typing import TypeVar

from equiv.errors import ContentError, Unsupported
from equiv.model import (
    SEARCH_VERSION,
    Build,
    Category,
    Clue,
    Codec,
    Container,
    Form,
    Forms,
    Identity,
    Image,
    Link,
    Member,
    Outline,
    Owner,
    Problem,
    Role,
    Sealed,
    Selection,
    Storage,
    Suspect,
)

Value = TypeVar("Value")
Choice = TypeVar("Choice", bound=StrEnum)

_SHA256 = re.compile("[0-9a-f]{64}")
_TYPE_NAMES = {
    dict: "an object",
    list: "a list",
    str: "a string",
    int: "a whole number",
    bool: "true or false",
}


class Node:
    """A JSON value that knows where it stands."""

    def __init__(self, value: object, place: str) -> None:
        self.value = value
        self.place = place

    def __getitem__(self, key: str) -> "Node":
        return self.get(key, None)

    def get(self, key: str, default: object) -> "Node":
        return Node(self._expect(dict).get(key, default), f"{self.place}/{key}")

    def iter_items(self) -> Iterator[tuple[str, "Node"]]:
        return ((key, self[key]) for key in sorted(self._expect(dict)))

    def iter_list(self) -> Iterator["Node"]:
        return (Node(item, f"{self.place}/{index}") for index, item in enumerate(self._expect(list)))

    def as_text(self) -> str:
        return self._expect(str)

    def as_texts(self) -> tuple[str, ...]:
        return tuple(item.as_text() for item in self.iter_list())

    def as_number(self) -> int:
        if not -(1 << 64) <= self._expect(int) <= 1 << 64:
            raise self.refuse("a number of at most 64 bits")
        return self._expect(int)

    def as_flag(self) -> bool:
        return self._expect(bool)

    def as_digest(self) -> str:
        if not _SHA256.fullmatch(self.as_text()):
            raise self.refuse("a SHA-256")
        return self.as_text()

    def choose(self, choices: type[Choice], name: str) -> Choice:
        if name not in list(choices):
            raise self.refuse(f"one of {', '.join(choices)}")
        return choices(name)

    def refuse(self, expected: str) -> ContentError:
        return ContentError(f"expected {expected} at {self.place or '/'}")

    def _expect(self, kind: type[Value]) -> Value:
        if type(self.value) is not kind:
            raise self.refuse(_TYPE_NAMES[kind])
        return self.value


def read(path: str, document: Node) -> tuple[Build, Forms]:
    images: dict[str, Image] = {}
    forms: dict[Identity, Form | Sealed] = {}
    for name, node in document["images"].iter_items():
        form = _read_form(node)
        image = images[name] = _read_image(node, form)
        if form:
            forms[image.identity] = form
    containers = tuple(
        _read_container(node, file, index, images)
        for file, nodes in document["files"].iter_items()
        for index, node in enumerate(nodes.iter_list())
    )
    problems = tuple(map(_read_problem, document["problems"].iter_list()))
    if not problems and not all(image.content for image in images.values()):
        raise document["problems"].refuse("the problem of an image that was not read")
    selections = tuple(
        Selection(node["include"].as_texts(), node["exclude"].as_texts(), node["skip_kinds"].as_texts())
        for node in document["selections"].iter_list()
    )
    root_file = document["root_file"].as_text()
    build = Build(
        *(path, containers, problems, (), selections, root_file),
        host_files=frozenset(document.get("host_files", []).as_texts()),
        is_snapshot=True,
        links=tuple(map(_read_link, document.get("links", []).iter_list())),
        suspects=tuple(map(_read_suspect, document.get("suspects", []).iter_list())),
        path_map=tuple(map(_read_folders, document.get("path_map", []).iter_list())),
        search_version=_read_search_version(document.get("search_version", 1)),
    )
    return build, forms


def _read_link(node: Node) -> Link:
    return Link(node["file"].as_text(), node["target"].as_text())


def _read_suspect(node: Node) -> Suspect:
    return Suspect(
        node["file"].as_text(),
        node["reason"].as_text(),
        node["sha256"].as_digest(),
        node.get("is_pointer", False).as_flag(),
    )


def _read_folders(node: Node) -> tuple[str, str]:
    old, new = node["old"].as_text(), node["new"].as_text()
    if not (old.rstrip("/") and new.rstrip("/")):
        raise node.refuse("two folders")
    return old, new


def _read_search_version(node: Node) -> int:
    if (version := node.as_number()) < 1:
        raise node.refuse("a version")
    if version > SEARCH_VERSION:
        raise Unsupported(
            f"it has search version {version}, and this equiv has {SEARCH_VERSION}: upgrade equiv"
        )
    return version


def _read_problem(node: Node) -> Problem:
    offset = None if node["offset"].value is None else node["offset"].as_number()
    return Problem(node["code"].as_text(), node["file"].as_text(), node["message"].as_text(), offset)


def _read_container(node: Node, file: str, index: int, images: Mapping[str, Image]) -> Container:
    held = []
    for use in node["images"].iter_list():
        if use["image"].as_text() not in images:
            raise use["image"].refuse("the name of an image")
        codec = use["codec"].choose(Codec, use["codec"].as_text())
        storage = Storage(codec, use["stored_size"].as_number(), use.get("joint", False).as_flag())
        held.append(replace(images[use["image"].as_text()], file=file, container=index, storage=storage))
    if not held:
        raise node["images"].refuse("at least one image")
    return Container(
        *(file, index, node["format"].as_text(), None, node["stored_size"].as_number(), tuple(held)),
        section=node.get("section", "").as_text(),
        symbol=node.get("symbol", "").as_text(),
        registered=node.get("registered", False).as_flag(),
    )


def _read_image(node: Node, form: Form | Sealed | None) -> Image:
    """Its place and its storage come from each container that holds it."""
    kernels = form.kernel_symbols if isinstance(form, Form) else []
    outline = Outline(
        node.get("kernels", kernels).as_texts(),
        node.get("compiler", "").as_text(),
        node.get("abi", "").as_text(),
        node.get("empty", False).as_flag(),
    )
    content = node["sha256"].as_digest() if form or node["sha256"].value is not None else ""
    if content and not form:
        raise node["form"].refuse("a form")
    seal = node.get("seal", "").as_text()
    return Image(
        *("", 0, node["kind"].as_text(), node["target"].as_text(), Storage(Codec.NONE, 0)),
        attributes=tuple(map(_read_attribute, node.get("attributes", []).iter_list())),
        seal=seal,
        size=None if node["size"].value is None else node["size"].as_number(),
        sha256=content if content and not seal else None,
        content=content,
        outline=outline,
    )


def _read_attribute(node: Node) -> tuple[str, str]:
    if len(texts := node.as_texts()) != 2:
        raise node.refuse("a name and a value")
    return texts[0], texts[1]


def _read_form(image: Node) -> Form | Sealed | None:
    if image["sealed"].value is not None:
        return Sealed(image["sealed"]["code"].as_text(), image["sealed"]["reason"].as_text())
    if (node := image["form"]).value is None:
        return None
    module = {
        (group.choose(Category, key), name): digest.as_text()
        for key, group in node.get("module", {}).iter_items()
        for name, digest in group.iter_items()
    }
    return Form(
        node["version"].as_number(),
        node["digest"].as_digest(),
        _read_members(node.get("members", {})),
        module,
        {rule: digest.as_text() for rule, digest in node.get("removed", {}).iter_items()},
        {digest.choose(Clue, clue): digest.as_text() for clue, digest in node.get("clues", {}).iter_items()},
        devices={name: _read_members(members) for name, members in node.get("devices", {}).iter_items()},
        bare_digest="" if node["bare_digest"].value is None else node["bare_digest"].as_digest(),
    )


def _read_members(node: Node) -> dict[Owner, Member]:
    members = {
        Owner(role, name): _read_member(member, name)
        for key, group in node.iter_items()
        for role in [group.choose(Role, key)]
        for name, member in group.iter_items()
    }
    return dict(sorted(members.items()))


def _read_member(node: Node, name: str) -> Member:
    return Member(
        node.get("symbol", name).as_text(),
        node.get("code", "").as_text(),
        node.get("data", "").as_text(),
        node.get("metadata", "").as_text(),
        node.get("size", 0).as_number(),
        tuple((resource, figure.as_number()) for resource, figure in node.get("resources", {}).iter_items()),
    )

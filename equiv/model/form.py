"""What an image is taken apart into: its parts, and the digest that proves them equal."""

from collections.abc import Mapping
from typing import NamedTuple

from equiv.model.image import Identity
from equiv.model.table import Category, Owner, Table


class Part(NamedTuple):
    """Two images are normalised-identical exactly when their parts are equal."""

    owner: Owner
    category: Category
    name: str
    content: bytes


DECLARATIONS = "declarations"
"""The part of PTX that holds what is neither a function's definition nor a variable."""


KEEP_ALIVE_LISTS = ("llvm.compiler.used", "llvm.used")
"""The variables of bitcode that only name what a linker must keep. To be named there is a trait."""


class Rule(NamedTuple):
    """Names one kind of noise that a GPU cannot notice."""

    name: str
    summary: str
    cure: str = ""
    """How a build avoids the noise, where it can."""


class Bounds(NamedTuple):
    """The alignments that a variable can have, to judge by where it lies."""

    least: int
    most: int


Alignments = Mapping[str, Mapping[str, Bounds]]
"""By section, and by the name of the variable."""
UNNAMED = ""
"""Stands among the variables of a section for all else that is in it."""


class Form(NamedTuple):
    """The parts of an image, as digests."""

    version: int
    digest: str
    """A whole SHA-256 over all parts. With `alignments`, it proves two images equal."""
    table: Table
    """Its digests are SHA-256 too, cut short since they only say where a difference lies."""
    removed: Mapping[str, str] = {}
    """For each rule, a digest of what it removed."""
    bare_digest: str = ""
    """What `digest` would be without the load attributes, if they only repeat what the image says."""
    alignments: Mapping[str, Mapping[str, Bounds]] = {}
    """For the sections in which a rule moved variables. A snapshot must keep them."""
    files_code_as_declarations: bool | None = None
    """For PTX in a form without `matches_body_braces`: whether its part `DECLARATIONS` holds code.
    None from a snapshot, which does not say."""


class Sealed(NamedTuple):
    """Stands where a `Form` or a `Table` would, for an image that cannot be taken apart."""

    code: str
    reason: str


Forms = Mapping[Identity, Form | Sealed]

"""Made-up builds, which reach `review` as snapshots."""

import hashlib

from equiv import snapshot
from equiv.model import (
    Build,
    Codec,
    Container,
    Form,
    Image,
    Outline,
    Owner,
    Role,
    Storage,
    pack_figures,
    unpack_figures,
)
from equiv.snapshot.old_rows import read_figures, read_row
from equiv.snapshot.rows import make_table


def kernel(code="a", role=Role.KERNEL, metadata="", **figures):
    return role, code, metadata, {name.replace("_", " "): figure for name, figure in figures.items()}


def write_build(path, files, has_launch_figures=True):
    """`files` has for each file its images by target, and for each image its members by name."""
    containers, forms = [], {}
    for file, targets in files.items():
        images = []
        for label, described in targets.items():
            target, _, kind = label.partition(" ")
            members = {}
            for name, (role, code, metadata, figures) in described.items():
                members[Owner(role, name)] = make_row(
                    name,
                    code,
                    metadata,
                    figures if kind else {"registers": 32} | figures,
                    kind,
                    role,
                    has_launch_figures,
                )
            whole = digest((label, members))
            outline = Outline(tuple(owner.name for owner in members if owner.role is Role.KERNEL))
            storage = Storage(Codec.NONE, 100)
            images.append(
                Image(
                    file,
                    0,
                    kind or "cubin",
                    target,
                    storage,
                    size=100,
                    sha256=whole,
                    content=whole,
                    outline=outline,
                )
            )
            table = make_table(members, debug_size=0 if has_launch_figures else None)
            forms[images[-1].identity] = Form(version=1, digest=whole, table=table, removed={})
        containers.append(Container(file, 0, "fatbin", None, 100 * len(images), tuple(images)))
    path.write_bytes(snapshot.write(Build(str(path), tuple(containers)), forms))
    return path


def make_row(symbol, code, metadata, figures, kind="", role=Role.KERNEL, has_launch_figures=True):
    """The figures are named as in format 2, and so may be left out where they are 0."""
    resources = tuple(sorted(figures.items()))
    packed = read_figures(resources, kind, role, has_launch_figures)
    if has_launch_figures and not kind:
        packed = pack_figures(unpack_figures(packed)._replace(debug_build=0, callee_stack=0))
    return read_row(symbol, packed, 128, digest(code)[:16], "", digest((metadata, resources))[:16])


def digest(value):
    return hashlib.sha256(repr(value).encode()).hexdigest()


def list_warnings(result):
    return [warning.code for warning in result.details.warnings]

"""Made-up builds, which reach `review` as snapshots."""

import hashlib

from equiv import snapshot
from equiv.model import Build, Codec, Container, Form, Image, Member, Outline, Owner, Role, Storage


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
                resources = tuple(sorted((figures if kind else {"registers": 32} | figures).items()))
                digests = [digest(code)[:16], "", digest((metadata, resources))[:16]]
                members[Owner(role, name)] = Member(name, *digests, 128, resources)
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
            forms[images[-1].identity] = Form(
                1, whole, members, {}, {}, {}, has_launch_figures=has_launch_figures
            )
        containers.append(Container(file, 0, "fatbin", None, 100 * len(images), tuple(images)))
    path.write_bytes(snapshot.write(Build(str(path), tuple(containers)), forms))
    return path


def digest(value):
    return hashlib.sha256(repr(value).encode()).hexdigest()


def list_warnings(result):
    return [warning.code for warning in result.details.warnings]

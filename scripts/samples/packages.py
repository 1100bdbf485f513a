"""Writers of packages: tar, zip, `ar`, cpio, RPM, SQLite databases and container images."""

import gzip
import io
import json
import sqlite3
import stat
import struct
import tarfile
import zipfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from hashlib import sha256
from typing import Any, NamedTuple

_OCI = "application/vnd.oci.image."


TarContent = bytes | dict[str, Any]
"""A file's bytes, or the fields of a header with only zeros behind it."""


def symlink(target: str) -> TarContent:
    return {"type": tarfile.SYMTYPE, "linkname": target}


def hard_link(original: str) -> TarContent:
    return {"type": tarfile.LNKTYPE, "linkname": original}


def make_tar(
    members: Mapping[str, TarContent] | Iterable[tuple[str, TarContent]], dialect: int = tarfile.PAX_FORMAT
) -> bytes:
    """Members are pairs where a name repeats. A folder's name ends in `/`."""
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w", format=dialect) as archive:
        for name, content in _get_pairs(members):
            header = tarfile.TarInfo(name)
            header.type = tarfile.DIRTYPE if name.endswith("/") else tarfile.REGTYPE
            for field, value in (content if isinstance(content, dict) else {"size": len(content)}).items():
                setattr(header, field, value)
            archive.addfile(header, io.BytesIO(content if isinstance(content, bytes) else bytes(header.size)))
    return stream.getvalue()[: archive.offset]


def make_zip(
    members: Mapping[str, bytes] | Iterable[tuple[str | zipfile.ZipInfo, bytes]],
    method: int = zipfile.ZIP_DEFLATED,
    stream: io.BytesIO | None = None,
    zip64: bool = False,
    **claims: int,
) -> bytes:
    """`claims` overrule what the directory says of every member."""
    with zipfile.ZipFile(stream := stream or io.BytesIO(), "w", method) as archive:
        for name, content in _get_pairs(members):
            with archive.open(name, "w", force_zip64=zip64) as member:
                member.write(content)
            for field, value in claims.items():
                setattr(archive.filelist[-1], field, value)
    return stream.getvalue()


def _get_pairs(members: Any) -> Iterable[tuple[Any, Any]]:
    return members.items() if isinstance(members, Mapping) else members


def make_ar(members: Sequence[tuple[str, bytes]], thin: bool = False) -> bytes:
    """As GNU ar writes it: paths and long names are in a table, and a thin archive holds no content."""
    names, rows = b"", []
    for name, content in members:
        field = f"{name}/".encode()
        if "/" in name or len(field) > 16:
            field, names = b"/%d" % len(names), names + field + b"\n"
        rows.append((field, len(content), b"" if thin else content))
    table = [(b"//", len(names), names)] if names else []
    body = (
        make_ar_header(field, size) + data + b"\n" * (len(data) % 2) for field, size, data in table + rows
    )
    return (b"!<thin>\n" if thin else b"!<arch>\n") + b"".join(body)


def make_ar_header(name: bytes, size: int) -> bytes:
    return b"%-48s%-10d`\n" % (name, size)


def make_lfs_pointer(number: int) -> bytes:
    return b"version https://git-lfs.github.com/spec/v1\noid sha256:%064d\nsize 3000\n" % number


class File(NamedTuple):
    name: str
    content: bytes = b""
    mode: int = stat.S_IFREG
    inode: int = 0
    """Shared by the names of one file."""


def make_cpio(files: Iterable[File], magic: bytes = b"070701") -> bytes:
    entries = []
    for name, content, mode, inode in [*files, File("TRAILER!!!", mode=0)]:
        path, links = name.encode() + b"\0", 2 if inode else 1
        if magic == b"070707":
            fields = (0, inode, mode, 0, 0, links, 0, 0, len(path), len(content))
            entries.append(magic + (b"%06o" * 7 + b"%011o%06o%011o") % fields + path + content)
        else:
            numbers = (inode, mode, 0, 0, links, 0, len(content), 0, 0, 0, 0, len(path), sum(content))
            entries.append(_pad(magic + b"%08X" * 13 % numbers + path) + _pad(content))
    return b"".join(entries)


def make_rpm(payload: bytes, compressor: str = "gzip", tags: Mapping[int, Sequence[Any]] = {}) -> bytes:
    lead = b"\xed\xab\xee\xdb\3\0".ljust(96, b"\0")
    signature = _pad(_make_rpm_header({1000: [0]}), 8)
    return lead + signature + _make_rpm_header({1124: ["cpio"], 1125: [compressor], **tags}) + payload


def make_stripped_rpm(files: Sequence[File]) -> bytes:
    """Uncompressed. Of the names of one file, only the last may have the content."""
    entries = [_pad(b"07070X%08x" % number) + _pad(file.content) for number, file in enumerate(files)]
    sizes = {file.inode: len(file.content) for file in files if file.inode}
    tags: dict[int, Sequence[Any]] = {
        1030: [file.mode for file in files],
        1037: [0] * len(files),
        1095: [1] * len(files),
        1096: [file.inode or 1000 + number for number, file in enumerate(files)],
        1116: [0] * len(files),
        1117: [file.name for file in files],
        1118: ["/"],
        5008: [sizes.get(file.inode, len(file.content)) for file in files],
    }
    return make_rpm(b"".join(entries) + make_cpio([]), tags=tags)


def _make_rpm_header(tags: Mapping[int, Sequence[Any]]) -> bytes:
    index = store = b""
    for tag, values in tags.items():
        if isinstance(values[0], str):
            kind, packed = 8, "".join(f"{value}\0" for value in values).encode()
        else:
            kind, code = {1030: (3, "H"), 5008: (5, "Q")}.get(tag, (4, "I"))
            store, packed = _pad(store, 8), struct.pack(f">{len(values)}{code}", *values)
        index += struct.pack(">4I", tag, kind, len(store), len(values))
        store += packed
    return struct.pack(">4s4xII", b"\x8e\xad\xe8\1", len(tags), len(store)) + index + store


def _pad(data: bytes, alignment: int = 4) -> bytes:
    return data + bytes(-len(data) % alignment)


def make_database(schema: str, rows: Iterable[Sequence[object]] = (), afterwards: str = "") -> bytes:
    """The rows go into the table `t`."""
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(f"PRAGMA page_size = 512; {schema}")
        for row in rows:
            connection.execute(f"INSERT INTO t VALUES ({', '.join('?' * len(row))})", row)
        connection.executescript(afterwards)
        return connection.serialize()


def make_oci_layout(
    images: Mapping[str, Sequence[bytes]], compress: Callable[[bytes], bytes] = gzip.compress
) -> dict[str, bytes]:
    """From each architecture's layers, lowest first. With a nested index and an attestation, as of buildx."""
    files = {"oci-layout": b'{"imageLayoutVersion": "1.0.0"}'}

    def add(content: Any, media_type: str) -> dict[str, object]:
        blob = content if isinstance(content, bytes) else json.dumps(content).encode()
        files[f"blobs/sha256/{(digest := sha256(blob).hexdigest())}"] = blob
        return {"mediaType": media_type, "digest": f"sha256:{digest}", "size": len(blob)}

    def add_manifest(architecture: str, blobs: list[dict[str, object]]) -> dict[str, object]:
        config = add({"os": "linux", "architecture": architecture}, f"{_OCI}config.v1+json")
        return add({"config": config, "layers": blobs}, f"{_OCI}manifest.v1+json")

    manifests = [
        add_manifest(architecture, [add(compress(layer), f"{_OCI}layer.v1.tar") for layer in layers])
        for architecture, layers in images.items()
    ]
    manifests.append(add_manifest("unknown", [add({}, "application/vnd.in-toto+json")]))
    index = {"manifests": [add({"manifests": manifests}, f"{_OCI}index.v1+json")]}
    return files | {"index.json": json.dumps(index).encode()}


def make_docker_layout(images: Mapping[str, Sequence[bytes]]) -> dict[str, TarContent]:
    """From each tag's layers, as Docker before 25 saves them: a layer that comes again is a symlink."""
    files: dict[str, TarContent] = {}
    manifest = []
    for tag, layers in images.items():
        ids = [sha256(layer).hexdigest() for layer in layers]
        paths = [
            f"{sha256(repr(ids[: depth + 1]).encode()).hexdigest()}/layer.tar" for depth in range(len(ids))
        ]
        for path, layer in zip(paths, layers, strict=True):
            first = paths[layers.index(layer)]
            files[path] = layer if path == first else symlink(f"../{first}")
        config = json.dumps({"os": "linux", "architecture": "amd64", "rootfs": {"diff_ids": ids}}).encode()
        files[name := f"{sha256(config).hexdigest()}.json"] = config
        manifest.append({"Config": name, "RepoTags": [tag], "Layers": paths})
    return files | {"manifest.json": json.dumps(manifest).encode()}

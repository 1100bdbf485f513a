import bz2
import gzip
import io
import lzma
import random
import struct
import tarfile
import tracemalloc
import zipfile

import lz4.frame
import pytest
import zstandard

from equiv.binary.span import Span
from equiv.errors import ContentError, LimitExceeded, Unsupported
from equiv.sources.packages import find_reader
from scripts.samples.packages import make_tar, make_zip

COMPRESSORS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lambda data: lzma.compress(data, preset=0),
    "zst": zstandard.ZstdCompressor(write_checksum=True).compress,
    "lz4": lambda data: lz4.frame.compress(data, content_checksum=True),
}
each_compressor = pytest.mark.parametrize("compress", COMPRESSORS.values(), ids=COMPRESSORS)
each_tar_storage = pytest.mark.parametrize(
    "compress", [bytes, *COMPRESSORS.values()], ids=["tar", *COMPRESSORS]
)

NOISE = random.Random(0).randbytes(5000)
MEMBERS = [("lib/a.so", NOISE), ("lib/empty", b""), ("lib/a.so", b"again"), ("b", b"b" * 70000)]


def iter_members(data, limit=1 << 30):
    return find_reader(data[:512])(Span.of(data, limit=limit))


def read(data, limit=1 << 30):
    return [(name, chunks and b"".join(chunks)) for name, chunks, *_ in iter_members(data, limit)]


def patch_tar_header(tar, offset, replacement):
    header = bytearray(tar[:512])
    header[offset : offset + len(replacement)] = replacement
    header[148:156] = b" " * 8
    header[148:156] = b"%06o\0 " % sum(header)
    return bytes(header) + tar[512:]


class Pipe(io.BytesIO):
    def seek(self, *_):
        raise OSError


def patch_zip_directory(data, offset, code, value):
    patched = bytearray(data)
    struct.pack_into(code, patched, data.index(b"PK\1\2") + offset, value)
    return bytes(patched)


@pytest.mark.parametrize(
    "head",
    [
        b"",
        b"BZh is how this note starts",
        b"BZh91AY and no more of the block's magic",
        b"\x1f\x8b\x00\x00",
        b"\x1f\x8b\x08\xff",
        b"PK\3\4text",
        b"hsqs, a word",
        b"070701 is a part number",
        bytes(1024),
        b"0" * 1024,
        b"x" * 257 + b"ustar\x0000" + b"x" * 300,
        b"junk" + gzip.compress(NOISE, mtime=0),
    ],
    ids=lambda head: repr(head[:12]),
)
def test_plain_data_is_no_package(head):
    assert find_reader(head) is None


@pytest.mark.parametrize(
    "head",
    [b"7z\xbc\xaf\x27\x1c", b"Rar!\x1a\x07\1\0", b"hsqs" + bytes(24) + b"\4\0"],
    ids=["7z", "rar", "squashfs"],
)
def test_an_archive_with_no_reader_is_refused(head):
    with pytest.raises(Unsupported, match="is not read"):
        read(head + NOISE)


@pytest.mark.parametrize("settings", [{}, {"lc": 0, "pb": 0, "dict_size": 4096}], ids=["default", "other"])
@pytest.mark.parametrize("states_size", [False, True])
def test_lzma_is_read_whatever_its_settings(settings, states_size):
    stream = lzma.compress(NOISE, lzma.FORMAT_ALONE, filters=[{"id": lzma.FILTER_LZMA1, **settings}])
    if states_size:
        stream = stream[:5] + struct.pack("<Q", len(NOISE)) + stream[13:]
    assert read(stream) == [("", NOISE)]


@each_compressor
class TestSinglyCompressed:
    def test_plain(self, compress):
        content = NOISE + bytes(3 << 20) + NOISE
        assert read(compress(content)) == [("", content)]

    def test_streams_in_a_row_and_padding(self, compress):
        assert read(compress(b"") + compress(NOISE) + bytes(8) + compress(b"z") + bytes(2000)) == [
            ("", NOISE + b"z")
        ]

    def test_suffixed(self, compress):
        with pytest.raises(ContentError):
            read(compress(NOISE) + bytes(4) + b"x")

    @pytest.mark.parametrize("lost", [1, 4, 2000])
    def test_truncated(self, compress, lost):
        with pytest.raises(ContentError, match="found the end"):
            read(compress(NOISE)[:-lost])

    def test_bad_checksum(self, compress):
        data = bytearray(compress(NOISE))
        data[len(data) // 2] ^= 1
        with pytest.raises(ContentError):
            read(bytes(data))


@pytest.mark.parametrize("name", ["gz", "xz", "zst", "lz4"])
def test_a_bomb_is_never_whole_in_memory(name):
    size = 128 << 20
    bomb = COMPRESSORS[name](bytes(size))
    tracemalloc.start()
    try:
        produced = sum(len(chunk) for member in iter_members(bomb) for chunk in member.chunks)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert produced == size
    assert peak < size


def test_the_skippable_frames_of_pzstd():
    frame = zstandard.compress(NOISE)
    assert read((struct.pack("<III", 0x184D2A50, 4, len(frame)) + frame) * 2) == [("", NOISE * 2)]


class TestTar:
    @each_tar_storage
    def test_plain(self, compress):
        assert read(compress(make_tar(MEMBERS))) == MEMBERS

    @each_tar_storage
    def test_members_may_be_left_unread_or_half_read(self, compress):
        members = iter_members(compress(make_tar(MEMBERS)))
        next(iter(next(members).chunks))
        assert [member.name for member in members] == [name for name, _ in MEMBERS[1:]]

    @each_compressor
    def test_split_over_several_streams(self, compress):
        tar = make_tar(MEMBERS)
        assert read(compress(tar[:100]) + compress(tar[100:6000]) + compress(tar[6000:])) == MEMBERS

    @pytest.mark.parametrize("tar_format", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
    def test_long_names_folders_and_links(self, tar_format):
        long_name = "é" * 40 + "/" + "n" * 90
        members = [
            ("./lib", {"type": tarfile.DIRTYPE}),
            (f"./{long_name}", NOISE),
            ("soft", {"type": tarfile.SYMTYPE, "linkname": "a"}),
            ("hard", {"type": tarfile.LNKTYPE, "linkname": "a"}),
            ("pipe", {"type": tarfile.FIFOTYPE}),
        ]
        expected = [(long_name, NOISE), ("soft", None), ("hard", None), ("pipe", None)]
        assert read(make_tar(members, tar_format)) == expected

    def test_without_a_magic(self):
        assert read(patch_tar_header(make_tar(MEMBERS), 257, bytes(8))) == MEMBERS

    def test_a_name_that_looks_like_another_format(self):
        assert read(make_tar([("BZh91AY&SY", NOISE)])) == [("BZh91AY&SY", NOISE)]

    def test_a_size_in_base_256(self):
        assert (
            read(patch_tar_header(make_tar(MEMBERS), 124, b"\x80" + len(NOISE).to_bytes(11, "big")))
            == MEMBERS
        )

    def test_a_size_in_a_pax_record(self):
        tar = make_tar([("a", {"size": 512, "pax_headers": {"size": "500"}})])
        assert read(tar) == [("a", bytes(500))]

    @pytest.mark.parametrize("kept", [512, 3000, 5632, 5700])
    @each_tar_storage
    def test_truncated(self, compress, kept):
        with pytest.raises(ContentError, match="found the end"):
            read(compress(make_tar(MEMBERS)[:kept]))

    @each_compressor
    def test_truncated_after_the_last_member(self, compress):
        with pytest.raises(ContentError, match="found the end"):
            read(compress(make_tar(MEMBERS))[:-1])

    @each_tar_storage
    def test_a_second_archive_after_the_end(self, compress):
        with pytest.raises(ContentError, match="only zeros"):
            read(compress(make_tar(MEMBERS) * 2))

    @pytest.mark.parametrize("header", [0, 5632])
    def test_bad_checksum(self, header):
        tar = bytearray(make_tar(MEMBERS))
        tar[header] ^= 1
        with pytest.raises(ContentError, match="checksum"):
            read(bytes(tar))

    def test_a_claimed_size_is_checked_first(self):
        with pytest.raises(LimitExceeded):
            next(iter_members(patch_tar_header(make_tar(MEMBERS), 124, b"77777777777")))

    def test_an_endless_extension(self):
        with pytest.raises(ContentError, match="extension"):
            read(patch_tar_header(make_tar([("n" * 200, b"")]), 124, b"77777777777"))

    def test_a_sparse_member_is_refused_and_the_rest_is_read(self):
        members = iter_members(make_tar([("holes", {"pax_headers": {"GNU.sparse.major": "1"}}), *MEMBERS]))
        with pytest.raises(Unsupported, match="sparse"):
            list(next(members).chunks)
        assert len(list(members)) == len(MEMBERS)


class TestZip:
    @pytest.mark.filterwarnings("ignore:Duplicate name")
    @pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
    @pytest.mark.parametrize("buffer", [io.BytesIO, Pipe])
    @pytest.mark.parametrize("zip64", [False, True])
    def test_plain(self, method, buffer, zip64):
        assert read(make_zip([("lib/", b""), *MEMBERS], method, buffer(), zip64)) == MEMBERS

    def test_a_link(self):
        link = zipfile.ZipInfo("./link")
        link.external_attr = 0o120777 << 16
        assert read(make_zip([(link, b"target")])) == [("link", None)]

    def test_a_library_that_is_marked_as_a_link_is_still_read(self):
        link = zipfile.ZipInfo("link")
        link.external_attr = 0o120777 << 16
        assert read(make_zip([(link, NOISE)])) == [("link", NOISE)]

    def test_a_member_that_was_removed_in_place(self):
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name in "abc":
                archive.writestr(name, name)
            del archive.filelist[1]
        assert read(buffer.getvalue()) == [("a", b"a"), ("c", b"c")]

    def test_a_comment(self):
        assert read(make_zip(MEMBERS[:2])[:-2] + b"\5\0hello") == MEMBERS[:2]

    @pytest.mark.parametrize(
        ("damage", "message"),
        [
            (lambda data: data[:-10], "directory"),
            (lambda data: data[:3000], "directory"),
            (lambda data: data + b"x", "only zeros"),
            (lambda data: data + data, "first zip member"),
            (lambda data: patch_zip_directory(data, 32, "<H", 55), "2 members"),
            (lambda data: patch_zip_directory(data, 16, "<I", 1), "checksum"),
            (lambda data: patch_zip_directory(data, 20, "<I", 5050), "where the directory places it"),
            (lambda data: patch_zip_directory(data, 24, "<I", 10), "found more"),
            (lambda data: patch_zip_directory(data, 24, "<I", 9000), "found 5000"),
        ],
        ids=["cut end", "cut", "suffixed", "prefixed", "lost entry", "crc", "overlap", "small", "large"],
    )
    def test_damage(self, damage, message):
        with pytest.raises(ContentError, match=message):
            read(damage(make_zip(MEMBERS[:2])))

    @pytest.mark.parametrize(
        ("offset", "code", "value", "error"),
        [(8, "<H", 1, Unsupported), (10, "<H", 9, Unsupported), (24, "<I", 1 << 31, LimitExceeded)],
        ids=["encrypted", "deflate64", "over the limit"],
    )
    def test_one_refused_member_leaves_the_rest(self, offset, code, value, error):
        members = iter_members(patch_zip_directory(make_zip(MEMBERS[:2]), offset, code, value))
        with pytest.raises(error):
            next(iter(next(members).chunks))
        assert [member.name for member in members] == ["lib/empty"]

"""Archives in which `tarfile` loses or misnames a member without an error."""

import tarfile

import pytest

from equiv.binary.streams import ChunkReader
from equiv.errors import ContentError
from equiv.sources.tar import iter_members


def make_member(name, content=b"", typeflag=tarfile.REGTYPE):
    member = tarfile.TarInfo(name)
    member.type, member.size = typeflag, len(content)
    return member.tobuf(tarfile.USTAR_FORMAT) + content + bytes(-len(content) % tarfile.BLOCKSIZE)


def read(*members):
    stream = ChunkReader([*members, bytes(tarfile.BLOCKSIZE)])
    return {member.name: b"".join(member.chunks) for member in iter_members(stream, 1 << 20)}


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (b"x" * tarfile.BLOCKSIZE, "bad checksum"),
        (make_member("p", b"99 path=c\n", tarfile.XHDTYPE), "pax record"),
    ],
    ids=["header", "pax record"],
)
def test_damage_is_not_the_end_of_the_archive(damage, complaint):
    with pytest.raises(ContentError, match=complaint):
        read(make_member("a"), damage, make_member("b"))


def test_content_under_the_name_of_a_folder_is_read():
    assert read(make_member("a/", b"code", tarfile.AREGTYPE)) == {"a/": b"code"}


def test_the_times_of_an_incremental_archive_are_no_folder():
    # GNU tar keeps them where POSIX has the start of a long name. The `Q` keeps the checksum right.
    posix = make_member("1" * 11 + "/" + "k" * 100, b"code")
    gnu = posix.replace(tarfile.POSIX_MAGIC, tarfile.GNU_MAGIC).replace(b"1" * 11, b"Q" + b"1" * 10)
    assert read(gnu) == {"k" * 100: b"code"}

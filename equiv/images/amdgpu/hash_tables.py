"""Checks that `.hash` and `.gnu.hash` say no more than `.dynsym` does, by building them again as lld would.

The loader finds kernels through them, so a table that fails the check is compared by its bytes.
"""

import struct
from functools import lru_cache
from typing import NamedTuple

from equiv.binary import elf
from equiv.binary.layout import Layout


class HashHeader(NamedTuple):
    nbucket: int
    nchain: int


class GnuHashHeader(NamedTuple):
    nbuckets: int
    symoffset: int
    bloom_size: int
    bloom_shift: int


_HASH_HEADER = Layout(HashHeader, "I I", "a hash table header")
_GNU_HASH_HEADER = Layout(GnuHashHeader, "I I I I", "a GNU hash table header")
_BLOOM_BITS = 64


def reduce_table(sh_type: int, table: bytes, names: list[bytes]) -> bytes:
    """The header alone if the rest follows from the names, else the whole table."""
    if sh_type == elf.SHT_HASH:
        return table[: _HASH_HEADER.size] if table == _build_hash(table, names) else table
    return table[: _GNU_HASH_HEADER.size] if table == _build_gnu_hash(table, names) else table


def _build_hash(table: bytes, names: list[bytes]) -> bytes | None:
    header = _HASH_HEADER.unpack(table)
    if not 0 < header.nbucket <= len(table):
        return None
    buckets, chains = [0] * header.nbucket, [0] * len(names)
    for index, name in enumerate(names[1:], 1):
        bucket = _hash(name) % header.nbucket
        chains[index], buckets[bucket] = buckets[bucket], index
    return _HASH_HEADER.pack(header) + _pack("I", buckets + chains)


def _build_gnu_hash(table: bytes, names: list[bytes]) -> bytes | None:
    header = _GNU_HASH_HEADER.unpack(table)
    if not (0 < header.nbuckets <= len(table) and 0 < header.bloom_size <= len(table)):
        return None
    bloom, buckets = [0] * header.bloom_size, [0] * header.nbuckets
    chains: list[int] = []
    previous_bucket = -1
    for index, name in enumerate(names[header.symoffset :], header.symoffset):
        digest = _gnu_hash(name)
        bits = 1 << digest % _BLOOM_BITS | 1 << (digest >> header.bloom_shift) % _BLOOM_BITS
        bloom[digest // _BLOOM_BITS % header.bloom_size] |= bits
        bucket = digest % header.nbuckets
        if bucket < previous_bucket:
            return None
        if bucket == previous_bucket:
            # The lowest bit marks the end of a chain, which the one before no longer is.
            chains[-1] &= ~1
        else:
            buckets[bucket] = index
        chains.append(digest | 1)
        previous_bucket = bucket
    return _GNU_HASH_HEADER.pack(header) + _pack("Q", bloom) + _pack("I", buckets + chains)


@lru_cache(maxsize=1 << 12)
def _hash(name: bytes) -> int:
    digest = 0
    for byte in name:
        digest = (digest << 4) + byte
        digest = (digest ^ (digest >> 24 & 0xF0)) & 0x0FFFFFFF
    return digest


@lru_cache(maxsize=1 << 12)
def _gnu_hash(name: bytes) -> int:
    digest = 5381
    for byte in name:
        digest = (digest * 33 + byte) & 0xFFFFFFFF
    return digest


def _pack(code: str, values: list[int]) -> bytes:
    return struct.pack(f"<{len(values)}{code}", *values)

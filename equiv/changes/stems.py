"""A kernel's name without the parts that a compiler generates or a library's version puts in."""

import re
from collections.abc import Iterable
from functools import lru_cache

from equiv.demangling import demangle, demangle_all, get_short_name
from equiv.kernel_names import split_name

_PLACEHOLDER = r"\{([^{}]*)#\d+\}"
"""Matches what replaces a generated id in a canonical name. It holds the source's name if the id did."""
_SOURCE = re.compile(_PLACEHOLDER)
_ID_SPELLINGS = (
    (re.compile(rf"_GLOBAL__N_{_PLACEHOLDER}"), "12_GLOBAL__N_1"),
    (re.compile(rf"_INTERNAL{_PLACEHOLDER}"), "2_V"),
    (re.compile(rf"(?:__nv_static_|\.(?:static|intern)\.|__(?:static|intern)__)?{_PLACEHOLDER}"), ""),
)
_VERSION_START = re.compile(r"\d(?<!\d\d)\d*+(?=_V_\d|_SM_|__\d|__version_|[A-Z]{3,10}_\d{6})")
_VERSION = re.compile(
    # CUB and Thrust from CCCL 3, with the targets of the build.
    r"(?:_V_\d+|_SM_\d+[a-z]?)(?:_SM|_NVHPC|_\d+[a-z]?)*_?"
    # CUB, Thrust, rocPRIM and their like before that.
    r"|[A-Z]{3,10}_\d{6}\w*"
    # libcu++ and libc++.
    r"|__\d+|__version_\w+"
)
_VERSION_MARK = re.compile(r"_(?<!\w_)V::|\[abi:\w+\]")
_LAMBDA_HINT = re.compile(r"Ul|Ut\d*_|\$_\d|__nv_h?dl_tag")
_LAMBDA_NUMBER = re.compile(r"('lambda|'unnamed)\d+(?=')")
_CLANG_LAMBDA_NUMBER = re.compile(r"\$_\d+")
_TAG_NUMBER = re.compile(r"(?<=\), )\d+u(?=>)")
"""nvcc numbers an extended lambda in the last argument of its tag, after the function around it."""
_LONGEST_LENGTH = 3


@lru_cache(maxsize=1 << 16)
def has_lambda(name: str) -> bool:
    return bool(_LAMBDA_HINT.search(name))


@lru_cache(maxsize=1 << 16)
def list_sources(name: str) -> tuple[str, ...]:
    """The name of the source file in each generated id of a canonical name."""
    return tuple(_SOURCE.findall(name))


@lru_cache(maxsize=1 << 16)
def drop_ids(name: str) -> str:
    """Turns a canonical name back into a symbol, in which all generated ids are spelt alike."""
    for pattern, spelling in _ID_SPELLINGS if "{" in name else ():
        name = pattern.sub(spelling, name)
    return name


@lru_cache(maxsize=1 << 16)
def get_plain_symbol(name: str) -> str:
    """The name as a symbol in which all generated ids, and all versioned namespaces, are spelt alike."""
    name = drop_ids(name)
    pieces: list[str] = []
    position = 0
    for digits in _VERSION_START.finditer(name):
        # The previous identifier may end in digits, so try each digit as the start of this one's length.
        for start in range(max(digits.end() - _LONGEST_LENGTH, digits.start(), position), digits.end()):
            end = digits.end() + int(name[start : digits.end()])
            if name[start] != "0" and end < len(name) and _VERSION.fullmatch(name, digits.end(), end):
                pieces += (name[position:start], "2_V")
                position = end
                break
    return "".join((*pieces, name[position:]))


@lru_cache(maxsize=1 << 16)
def get_unqualified(name: str) -> str:
    """The name without namespaces, template arguments and parameters."""
    return "".join(split_name(drop_ids(name))[-1:])


def prepare(names: Iterable[str]) -> None:
    """Demangles these names in one call, which is much faster than one by one, and caches them."""
    demangle_all(sorted(map(get_plain_symbol, names)))


def drop_versions(demangled: str) -> str:
    """Removes versioned namespaces from a demangled name. In a symbol, that would shift back references."""
    has_mark = "_V::" in demangled or "[abi:" in demangled
    return _VERSION_MARK.sub("", demangled) if has_mark else demangled


@lru_cache(maxsize=1 << 16)
def get_versionless(name: str) -> str:
    return drop_versions(demangle(get_plain_symbol(name)))


@lru_cache(maxsize=1 << 16)
def get_stem(name: str) -> str:
    """The demangled name without generated ids, versioned namespaces and the numbers of lambdas."""
    stem = _CLANG_LAMBDA_NUMBER.sub("$_", _LAMBDA_NUMBER.sub(r"\1", get_versionless(name)))
    # This pattern starts with no fixed text, so a cheap test saves a slow search that would fail.
    return _TAG_NUMBER.sub("", stem) if "dl_tag<" in stem else stem


@lru_cache(maxsize=1 << 16)
def get_signature(name: str) -> str:
    """The demangled name with its template arguments, and without parameters or versioned namespaces."""
    return drop_versions(get_short_name(get_plain_symbol(name)))

"""A policy file as a `Policy`. Whatever it does not know is an error, since a typing error must not pass."""

import json
import os
import tomllib
from collections.abc import Callable, Collection
from functools import partial
from typing import Any, NoReturn

from equiv.errors import EquivError
from equiv.gpus.targets import parse_target
from equiv.model import LARGEST_BLOCK
from equiv.policy import PYPROJECT, limits, parse_max_size
from equiv.results.changes import Finding
from equiv.results.policy import Entry, Limit, Policy

_COMMON = ("include", "exclude", "skip-kind", "jobs", "max-size")
_OWN = {
    "compare": ("subset", "exact", "expect-compressed", "targets", "path-map"),
    "review": ("fail-on", "accept", "kernel", "target", "block-size", "subset", "path-map"),
    "check": (
        *("compressed", "targets", "cuda-driver", "rocm", "gpus", "at-most", "at-least"),
        *("accept", "kernel", "block-size"),
    ),
    "kernels": ("kernel", "target", "sort", "block-size"),
    "show": ("subset", "path-map"),
    "snapshot": ("path-map",),
    "size": (),
    "list": (),
    "extract": (),
}
_SHARED = (*_COMMON, "path-map", "block-size")
"""These may stand at the top, for every command that has the flag."""
_OF_AN_ENTRY = ("name", "target", "block-size", "accept", "reason")
_FLAGS_ONLY = (
    *("format", "verbose", "json", "junit", "markdown", "html", "stamp", "output"),
    *("check", "config", "no-config", "help"),
)
"""The flags that have no key, since they differ from one run to the next."""
_LEAST_LIKENESS = 0.7


def read(path: str) -> Policy | None:
    """None for a `pyproject.toml` without `[tool.equiv]`."""
    try:
        with open(path, "rb") as file:
            content = file.read()
        document = tomllib.loads(content.decode(json.detect_encoding(content)))
    except OSError as error:
        raise EquivError(f"{path}: {error.strerror}") from error
    except UnicodeError as error:
        raise EquivError(f"{path} is not UTF-8, which TOML must be: save it as that") from error
    except (ValueError, RecursionError) as error:
        raise EquivError(f"{path} is not valid TOML: {error}") from error
    tools = document.get("tool")
    if isinstance(tools, dict) and "equiv" in tools and (_is_shared(path) or len(document) == 1):
        return _Reader(path).read(tools["equiv"], "tool.equiv.")
    return None if _is_shared(path) else _Reader(path).read(document, "")


def _is_shared(path: str) -> bool:
    return os.path.basename(path) == PYPROJECT


class _Reader:
    """Each method takes a value, and the key under which an error names it."""

    def __init__(self, path: str) -> None:
        self._path = path
        number = partial(self._expect, types=(int,), expected="a whole number")
        switch = partial(self._expect, types=(bool,), expected="true or false")
        version = partial(self._expect, types=(str, int), expected='a version in quotes, such as "12.4"')
        self._readers: dict[str, Callable[[Any, str], Any]] = {
            **dict.fromkeys(("subset", "exact", "compressed"), switch),
            **dict.fromkeys(("cuda-driver", "rocm"), version),
            **dict.fromkeys(("expect-compressed", "sort"), self._read_text),
            **dict.fromkeys(("at-most", "at-least"), self._read_gate),
            "jobs": number,
            "block-size": self._read_block_size,
            "max-size": self._read_max_size,
            "fail-on": self._read_fail_on,
            "path-map": self._read_path_map,
        }

    def read(self, document: Any, prefix: str) -> Policy:
        self._require_keys(document, prefix, (*_SHARED, *_OWN, "kernel"))
        shared = self._read_settings({key: document[key] for key in _SHARED if key in document}, prefix)
        settings = {}
        for command, own in _OWN.items():
            keys, table = (*_COMMON, *own), document.get(command, {})
            self._require_keys(table, f"{prefix}{command}.", keys)
            found = shared | self._read_settings(table, f"{prefix}{command}.")
            settings[command] = {_get_keyword(key): found[key] for key in keys if key in found}
        key = f"{prefix}kernel"
        tables = self._expect(document.get("kernel", []), key, (list,), f"tables that start with [[{key}]]")
        entries = (self._read_entry(table, f"{key}[{number}].") for number, table in enumerate(tables, 1))
        return Policy(self._path, settings, tuple(entries))

    def _read_settings(self, table: dict[str, Any], prefix: str) -> dict[str, Any]:
        readers = {key: self._readers.get(key) or self._read_list for key in table}
        return {key: read(table[key], prefix + key) for key, read in readers.items()}

    def _read_entry(self, table: Any, prefix: str) -> Entry:
        self._require_keys(table, prefix, _OF_AN_ENTRY)
        name, target, reason = (
            self._read_text(table.get(key, ""), prefix + key) for key in ("name", "target", "reason")
        )
        if not name or not (table.get("accept") or "block-size" in table):
            self._fail(f"{prefix[:-1]} needs a name, and accept or block-size")
        if "target" in table and not parse_target(target):
            self._refuse(target, f"{prefix}target", "one target, such as sm_90 or gfx942")
        key, example = f"{prefix}accept", "true, or ceilings such as { stack = 96 }"
        accept = self._expect(table.get("accept", False), key, (bool, dict), example)
        found = self._read_limits(accept, key, limits.KERNEL_FIGURES) if isinstance(accept, dict) else {}
        size = table.get("block-size")
        return Entry(
            name,
            target,
            accept is True,
            tuple(Limit.ceiling(*each) for each in found.items()),
            None if size is None else self._read_block_size(size, f"{prefix}block-size"),
            " ".join(reason.split()),
            f"the entry for {name}{f' on {target}' * bool(target)} in {self._path}",
        )

    def _read_limits(self, table: Any, key: str, figures: Collection[str]) -> dict[str, float]:
        spellings = [*figures, *(name.replace("_", "-") for name in figures), *limits.SYNONYMS]
        self._require_keys(table, f"{key}.", dict.fromkeys(spellings))
        found = {}
        for name, value in table.items():
            figure = limits.name_figure(name)
            if (number := limits.parse_value(figure, str(value).strip().lower())) is None:
                self._refuse(value, f"{key}.{name}", limits.describe_values(figure))
            found[figure] = number
        return found

    def _read_gate(self, value: Any, key: str) -> list[str]:
        self._expect(value, key, (dict,), "a table such as { stack = 0 }")
        self._read_limits(value, key, (*limits.KERNEL_FIGURES, limits.BUILD_SIZE))
        return [f"{figure}={each}" for figure, each in value.items()]

    def _read_text(self, value: Any, key: str) -> str:
        return str(self._expect(value, key, (str,), "a string"))

    def _read_list(self, value: Any, key: str) -> list[str]:
        listed = [value] if isinstance(value, str) else value
        if not (isinstance(listed, list) and all(isinstance(each, str) for each in listed)):
            self._refuse(value, key, "a list of strings")
        return listed

    def _read_fail_on(self, value: Any, key: str) -> list[str]:
        names = " ".join(self._read_list(value, key)).replace(",", " ").lower().split()
        for name in names or [""]:
            if name not in list(Finding):
                self._refuse(name or value, key, f"any of {', '.join(Finding)}")
        return names

    def _read_path_map(self, value: Any, key: str) -> list[str]:
        """The file is the same in every checkout, so `.` stands for its own folder."""
        here = os.path.dirname(os.path.abspath(self._path))
        return [here + it[1:] if it.startswith(".=") else it for it in self._read_list(value, key)]

    def _read_block_size(self, value: Any, key: str) -> int:
        if type(value) is not int or not 1 <= value <= LARGEST_BLOCK:
            self._refuse(value, key, f"a number of threads from 1 to {LARGEST_BLOCK}")
        return value

    def _read_max_size(self, value: Any, key: str) -> int:
        return parse_max_size(str(value)) or self._refuse(value, key, 'a size such as "500M" or "8G"')

    def _expect(self, value: Any, key: str, types: tuple[type, ...], expected: str) -> Any:
        return value if type(value) in types else self._refuse(value, key, expected)

    def _require_keys(self, table: Any, prefix: str, known: Collection[str]) -> None:
        for key in self._expect(table, prefix[:-1], (dict,), "a table"):
            if key not in known:
                self._fail(f"{prefix}{key} is not known. {_advise_on_key(prefix, key, known)}")

    def _refuse(self, value: Any, key: str, expected: str) -> NoReturn:
        self._fail(f"{key} takes {expected}, not {json.dumps(value, default=str)}")

    def _fail(self, message: str) -> NoReturn:
        raise EquivError(f"{self._path}: {message}")


def _advise_on_key(prefix: str, key: str, known: Collection[str]) -> str:
    from difflib import get_close_matches

    flag = key.lower().replace("_", "-").lstrip("-")
    is_flag = flag in _FLAGS_ONLY or (flag == "target" and prefix.endswith("show."))
    if is_flag and flag not in known:
        return f"It can only be a flag: remove it here, and give --{flag} on the command line"
    if flag not in known and (homes := [f"[{name}]" for name, own in _OWN.items() if flag in own + _COMMON]):
        return f"It is a key of {' and '.join(homes) if flag not in _COMMON else 'the top of the file'}."
    if nearest := get_close_matches(flag, known, n=1, cutoff=_LEAST_LIKENESS):
        return f"The nearest key here is {nearest[0]}"
    return f"The keys here are {', '.join(known)}"


def _get_keyword(key: str) -> str:
    return "skip_kinds" if key == "skip-kind" else key.replace("-", "_")

"""`--include` and `--exclude`.

A glob with no `/` or `!` matches any one folder, file or member name. Any other is matched from the top
of the build, and there `*` also crosses `/`. What matches a folder or a package matches all within it.
"""

import re
from collections.abc import Iterable, Sequence
from fnmatch import translate

from equiv.model import Selection, SkipReason

_SEPARATOR = re.compile("[/!]")
_WILDCARD = re.compile(r"[*?\[]")


class _Globs:
    def __init__(self, globs: Iterable[str]) -> None:
        tidied = [glob.removeprefix("./").rstrip("/") for glob in globs]
        anchored = [glob.lstrip("/") for glob in tidied if _SEPARATOR.search(glob)]
        self._names = [re.compile(translate(glob)) for glob in tidied if not _SEPARATOR.search(glob)]
        self._paths = [re.compile(translate(glob + below)) for glob in anchored for below in ("", "[/!]*")]
        self._stems = [_WILDCARD.split(glob)[0] for glob in anchored]
        # A container image can be a folder, whose own files make up the members after the `!`.
        self._stems += [
            f"{stem.partition('!')[0]}/".removeprefix("./") for stem in self._stems if "!" in stem
        ]

    def match(self, paths: Sequence[str]) -> bool:
        names = _SEPARATOR.split(paths[0]) if self._names else []
        return any(glob.match(name) for glob in self._names for name in names) or any(
            glob.match(path) for glob in self._paths for path in paths
        )

    def may_match_within(self, paths: Sequence[str]) -> bool:
        return bool(self._names) or any(
            path.startswith(stem) or stem.startswith(path) for stem in self._stems for path in paths
        )


class Selector:
    def __init__(self, selections: Sequence[Selection], root_file: str = "") -> None:
        self._root_file = root_file
        excluded = [glob for selection in selections for glob in selection.exclude]
        self._excluded = _Globs(excluded)
        self._included = [_Globs(selection.include) for selection in selections if selection.include]
        self._narrows = bool(excluded or self._included)

    def get_reason(self, path: str, may_have_members: bool = False) -> SkipReason | None:
        """Why a path is left out. A folder or a package stays while something within it may be included."""
        if not self._narrows:
            return None
        # When the build is one package, its own name can be left out of a glob.
        paths = [path, path[len(self._root_file) + 1 :]] if self._root_file else [path]
        if self._excluded.match(paths):
            return SkipReason.EXCLUDED
        for globs in self._included:
            if not (globs.match(paths) or (may_have_members and globs.may_match_within(paths))):
                return SkipReason.NOT_INCLUDED
        return None

"""How a worker process pickles what it found.

The parent unpickles all replies on one core. A library has hundreds of thousands of kernels, and its images
for each target name the same ones, so members travel as columns and a list of names is loaded once.
"""

import copyreg
import io
import marshal
import pickle
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import repeat
from typing import Any, TypeVar

from equiv.model import Form, Member, Outline, Owner, Role

Value = TypeVar("Value")

_ROLES = tuple(Role)
# The last that writes equal values as equal bytes, whatever else refers to them.
_MARSHAL_VERSION = 2
_MOST_LISTS = 256
_KNOWN: dict[Any, Any] = {}
"""One object for each name and owner. `sys.intern` would keep them for ever."""


def dump(reply: object) -> bytes:
    pickler = pickle.Pickler(file := io.BytesIO())
    pickler.dispatch_table = copyreg.dispatch_table | {Form: _reduce_form, Outline: _reduce_outline}
    pickler.dump(reply)
    return file.getvalue()


def forget_names() -> None:
    _KNOWN.clear()
    _load_names.cache_clear()
    _load_owners.cache_clear()


def _reduce_outline(outline: Outline) -> Any:
    return _make_outline, (_dump_names(outline.kernels), *outline[1:])


def _make_outline(kernels: bytes, *rest: Any) -> Outline:
    return Outline(_load_names(kernels), *rest)


def _reduce_form(form: Form) -> Any:
    members = form.members.values()
    roles = bytes(_ROLES.index(owner.role) for owner in form.members)
    names = _dump_names(owner.name for owner in form.members)
    symbols = _dump_names(member.symbol for member in members)
    columns = {name: [getattr(member, name) for member in members] for name in Member._fields[1:]}
    # An object that occurs twice is pickled and loaded once.
    seen: dict[Any, Any] = {}
    columns["resources"] = [_share(figures, seen) for figures in columns["resources"]]
    shared = (_share(column, seen) for column in columns.values())
    rest = form._replace(members={})._asdict()
    return _make_form, (rest, roles, names, names if symbols == names else symbols, *shared)


def _make_form(
    rest: dict[str, Any], roles: bytes, names: bytes, symbols: bytes, *columns: Sequence[Any]
) -> Form:
    members = map(tuple.__new__, repeat(Member), zip(_load_names(symbols), *columns, strict=True))
    rest["members"].update(zip(_load_owners(roles, names), members, strict=True))
    return Form(**rest)


def _dump_names(names: Iterable[str]) -> bytes:
    return marshal.dumps(tuple(names), _MARSHAL_VERSION)


@lru_cache(maxsize=_MOST_LISTS)
def _load_names(names: bytes) -> tuple[str, ...]:
    return _share(marshal.loads(names), _KNOWN)


@lru_cache(maxsize=_MOST_LISTS)
def _load_owners(roles: bytes, names: bytes) -> tuple[Owner, ...]:
    return _share(list(map(Owner, map(_ROLES.__getitem__, roles), _load_names(names))), _KNOWN)


def _share(values: Sequence[Value], known: dict[Any, Any]) -> tuple[Value, ...]:
    return tuple(map(known.setdefault, values, values))

"""The MessagePack maps of kpack archives and stubs, and their fields as load attributes."""

from typing import Any, TypeVar

from equiv.errors import ContentError

Value = TypeVar("Value")


def unpack_map(data: bytes, what: str) -> tuple[dict[str, Any], bytes]:
    """A MessagePack map, and what follows it."""
    import msgpack

    try:
        value, rest = msgpack.unpackb(data, object_pairs_hook=_build_map), b""
    except msgpack.ExtraData as extra:
        value, rest = extra.unpacked, extra.extra
    except (ValueError, TypeError, msgpack.UnpackException) as error:
        raise ContentError(f"expected MessagePack as {what}: {error}") from error
    return expect(value, dict, what), rest


def expect(value: object, expected: type[Value], what: str) -> Value:
    if not isinstance(value, expected):
        raise ContentError(f"expected {expected.__name__} as {what}, found {type(value).__name__}")
    return value


def _build_map(pairs: list[tuple[Any, Any]]) -> dict[str, Any]:
    """Readers disagree on which of two equal keys wins."""
    fields = {expect(key, str, "a key in a kpack map"): value for key, value in pairs}
    if len(fields) < len(pairs):
        raise ContentError("expected each key once in a kpack map")
    return fields


def describe_fields(owner: str, fields: dict[str, Any], left_out: tuple[str, ...]) -> list[tuple[str, str]]:
    try:
        return [(f"{owner} {name}", _spell(fields[name])) for name in sorted(fields) if name not in left_out]
    except RecursionError as error:
        raise ContentError(f"expected plain fields in a kpack {owner}, found them nested too deep") from error


def _spell(value: object) -> str:
    """Attributes are hashed, so this spelling is frozen. It is what `repr` gave in the first release."""
    import msgpack

    match value:
        case dict():
            return "{" + ", ".join(f"{_spell(key)}: {_spell(item)}" for key, item in value.items()) + "}"
        case list():
            return "[" + ", ".join(map(_spell, value)) + "]"
        case str():
            return _quote(value, is_binary=False)
        case bytes():
            return "b" + _quote(value.decode("latin-1"), is_binary=True)
        case msgpack.ExtType():
            return f"ExtType(code={value.code}, data={_spell(value.data)})"
        case msgpack.Timestamp():
            return f"Timestamp(seconds={value.seconds}, nanoseconds={value.nanoseconds})"
    return str(value)


def _quote(text: str, is_binary: bool) -> str:
    quote = '"' if "'" in text and '"' not in text else "'"
    escapes = {
        ord(character): character.encode("unicode_escape").decode()
        for character in set(text)
        if is_binary or character == "\\" or not character.isprintable()
    }
    return quote + text.translate(escapes).replace(quote, "\\" + quote) + quote

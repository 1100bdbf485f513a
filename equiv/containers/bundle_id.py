"""The id of an offload bundle entry: `<kind>-<arch>-<vendor>-<os>-<environment>-<target>`.

Older ids lack the environment, and a target can hold dashes of its own (`gfx90a:xnack-`).
"""

import re
from collections import defaultdict
from typing import NamedTuple

from equiv.binary.span import decode_name
from equiv.errors import ContentError
from equiv.model import Attributes

MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"

_ID = re.compile(r"(\w+)-([\w.]+)-([\w.]*)-([\w.]*)(?:-(?!gfx|sm_)([\w.]*))?(?:-([!-~]*))?", re.ASCII)
_FEATURES = ("sramecc", "xnack")


class BundleId(NamedTuple):
    is_host: bool
    target: str
    attributes: Attributes
    lacks_environment: bool
    """Only one dash stands between the system and the target."""


def parse_id(text: str) -> BundleId | None:
    fields = _ID.fullmatch(text)
    if fields is None:
        return None
    kind, architecture, vendor, system, environment, target = fields.groups("")
    # The old driver writes `hipv4` and the new one `hip`, and runtimes take either.
    kind = "hip" if kind == "hipv4" else kind
    triple = f"{architecture}-{vendor}-{system}-{environment}".rstrip("-")
    attributes = (("offload kind", kind), ("triple", triple))
    return BundleId(kind == "host", target or architecture, attributes, bool(target) and fields[5] is None)


def require_id(text: bytes, offset: int) -> BundleId:
    if bundle_id := parse_id(decode_name(text)):
        return bundle_id
    raise ContentError("expected a bundle entry id: a kind, a triple and a target", offset)


class Lookup:
    """What the HIP runtime makes of one bundle's ids, taken in their order. Measured with comgr 6.3.3."""

    def __init__(self) -> None:
        self._firsts: defaultdict[tuple[Attributes, str], dict[tuple[str, ...], str]] = defaultdict(dict)

    def describe(self, bundle_id: BundleId) -> Attributes:
        """What sets this entry apart from one that a compiler of today writes. Hashed, and so frozen."""
        attributes = []
        if bundle_id.lacks_environment:
            attributes.append(("bundle id", "one dash before the processor"))
        processor, *features = bundle_id.target.split(":")
        signs = {feature[:-1]: feature[-1:] for feature in features if feature.endswith(("+", "-"))}
        setting = tuple(signs.get(name, "") for name in _FEATURES)
        firsts = self._firsts[bundle_id.attributes, processor]
        firsts.setdefault(setting, bundle_id.target)
        # The first entry that fits wins, so order counts where one GPU fits both.
        rivals = [
            target
            for other, target in firsts.items()
            if target != bundle_id.target
            and all(len(set(pair) - {""}) < 2 for pair in zip(setting, other, strict=True))
        ]
        if rivals:
            attributes.append(("bundle entries that are chosen first", " ".join(sorted(rivals))))
        return tuple(attributes)

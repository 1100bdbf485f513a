"""Where the symlinks of a package lead, once it is unpacked. No path in it reaches this machine's files."""

from collections.abc import Mapping

_MOST_HOPS = 40
"""As in Linux."""


def resolve(name: str, links: Mapping[str, str]) -> str:
    """`links` are the paths that the package's links hold. Empty for a loop, or a way out of the package."""
    resolved: list[str] = []
    pending = name.split("/")[::-1]
    hops = 0
    while pending:
        step = pending.pop()
        if step == "..":
            if not resolved:
                return ""
            resolved.pop()
        elif step not in ("", "."):
            resolved.append(step)
            if (held := links.get("/".join(resolved))) is not None:
                if (hops := hops + 1) > _MOST_HOPS:
                    return ""
                # A .deb, an RPM and a container image are unpacked at the root.
                resolved = [] if held.startswith("/") else resolved[:-1]
                pending += held.split("/")[::-1]
    return "/".join(resolved)

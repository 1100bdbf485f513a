"""C++ symbols as their source spells them."""

import re
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from subprocess import Popen

_LONGEST_SYMBOL = 16_384
# Each reference to an earlier piece can double a name, and a template parameter can stand for a whole
# pack. A few hundred characters of them come to terabytes, and the library cannot be told to stop.
_REFERENCE = re.compile("S(?=[0-9A-Z]*_)|T(?=[0-9]*_|L[0-9])")
_PACK = "J"
_MOST_HARMLESS_REFERENCES = 8
_LONGEST_HARMLESS_SYMBOL = 400
_MOST_GROWTH = 200
_MOST_FAILURES = 2
_BATCH_SIZE = 256
_MOST_REMEMBERED = 1 << 16
# The watchdog of faulthandler is the one timer that every system has and that needs no GIL. Setting it
# for each symbol would cost more than the demangling.
_SERVE = f"""
import faulthandler, sys, threading, time
sys.path[:] = sys.argv[1:]
from pycxxfilt import demangle
line = None
def keep_watch(seen=None):
    while True:
        if line is None or line is not seen:
            faulthandler.dump_traceback_later(1.5, exit=True)
        seen = line
        time.sleep(0.2)
faulthandler.dump_traceback_later(1.5, exit=True)
threading.Thread(target=keep_watch, daemon=True).start()
for line in (symbol for batch in sys.stdin for symbol in batch[:-1].split('\\t')):
    try:
        name = demangle(line) or ""
    except ValueError:
        name = ""
    if len(name) > len(line) * {_MOST_GROWTH}:
        break
    line = None
    print(name, flush=True)
"""
_TYPE_NAME_PREFIX = "typeinfo name for "
_PARENTHESIS = re.compile(r"[()]")


class _Quarantine:
    """Demangles in a process that can be lost. It ends by itself when this one does."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: Popen[bytes] | None = None
        self._failures = 0

    def demangle(self, symbols: list[str]) -> list[str]:
        """Empty where that failed. Each failure can take a second, so after a few no symbol is tried."""
        names: list[str] = []
        with self._lock:
            while len(names) < len(symbols) and self._failures < _MOST_FAILURES:
                batch = symbols[len(names) : len(names) + _BATCH_SIZE]
                end = len(names) + len(batch)
                try:
                    with suppress(OSError):
                        names.extend(self._ask(batch))
                finally:
                    if len(names) < end:
                        names.append("")
                        self._failures += 1
                        self._close()
        return names + [""] * (len(symbols) - len(names))

    def _ask(self, batch: list[str]) -> Iterator[str]:
        """The batch is one line, which is read whole before the first reply. So no full pipe blocks both."""
        if self._process is None:
            import atexit
            from subprocess import DEVNULL, PIPE, Popen

            command = [sys.executable, "-I", "-S", "-c", _SERVE, *map(str, sys.path)]
            self._process = Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
            atexit.register(self._close)
        assert self._process.stdin
        assert self._process.stdout
        self._process.stdin.write("\t".join(batch).encode() + b"\n")
        self._process.stdin.flush()
        for _ in batch:
            if not (reply := self._process.stdout.readline()).endswith(b"\n"):
                return
            yield reply.decode().rstrip("\r\n")

    def _close(self) -> None:
        if self._process:
            with suppress(OSError), self._process:
                self._process.kill()
        self._process = None


_QUARANTINE = _Quarantine()
_REMEMBERED: dict[str, str] = {}


def demangle(symbol: str) -> str:
    """With the return type and the parameters. What is no C++ symbol stays as it is."""
    return _REMEMBERED.get(symbol) or demangle_all([symbol])[symbol]


def demangle_all(symbols: Iterable[str]) -> dict[str, str]:
    """Much faster than one by one. The names are remembered, so this also prepares calls of `demangle`."""
    names = {symbol: _REMEMBERED.get(symbol, "") for symbol in symbols}
    risky: dict[str, str] = {}
    for symbol in [symbol for symbol, name in names.items() if not name]:
        # nvcc puts a module id before the symbol of a static kernel. SYCL names a kernel after its type.
        start = symbol.find("_Z")
        if start < 0 or len(symbol) > _LONGEST_SYMBOL or not (symbol.isascii() and symbol.isprintable()):
            continue
        if _is_harmless(symbol[start:]):
            names[symbol] = _demangle_here(symbol[start:])
        else:
            risky[symbol] = symbol[start:]
    names.update(zip(risky, _QUARANTINE.demangle(list(risky.values())), strict=True))
    names = {symbol: name.removeprefix(_TYPE_NAME_PREFIX) or symbol for symbol, name in names.items()}
    if len(_REMEMBERED) > _MOST_REMEMBERED:
        _REMEMBERED.clear()
    _REMEMBERED.update(names)
    return names


def _is_harmless(symbol: str) -> bool:
    if len(symbol) > _LONGEST_HARMLESS_SYMBOL:
        return False
    references = _REFERENCE.findall(symbol)
    return len(references) <= _MOST_HARMLESS_REFERENCES and not ("T" in references and _PACK in symbol)


def _demangle_here(symbol: str) -> str:
    import pycxxfilt

    try:
        return pycxxfilt.demangle(symbol) or ""
    except ValueError:
        return ""


def get_short_name(symbol: str) -> str:
    """Demangled, without the return type and the parameters."""
    name = demangle(symbol)
    if name == symbol:
        return name
    name = name.removeprefix("void ")
    if name.endswith(")"):
        depth = 0
        for parenthesis in _PARENTHESIS.finditer(name[::-1]):
            depth += 1 if parenthesis[0] == ")" else -1
            if not depth:
                return name[: -parenthesis.end()] or name
    return name


def get_base_name(name: str) -> str:
    """Of a demangled name: without namespaces, template arguments or parameters."""
    depth, outside = 0, []
    for character in name:
        if character in "(<{[":
            depth += 1
        elif character in ")>}]":
            depth = max(depth - 1, 0)
        elif not depth:
            outside.append(character)
    words = "".join(outside).removesuffix(" const").replace("::", " ").split()
    return words[-1] if words else name

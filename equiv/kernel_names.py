"""The names of kernels as people type and read them: globs, template families, and names cut to fit."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from fnmatch import translate
from functools import cached_property, lru_cache
from itertools import pairwise

from equiv.demangling import demangle, demangle_all, get_short_name

# An operator's name and an arrow hold angle brackets that open and close nothing.
# Each alternative starts with a fixed character, which lets the search skip all others.
_TOKEN = re.compile(r"o(?<!\wo)perator ?(?:<=>|<<=?|>>=?|[<>]=?|->\*?)|->|<|>|\(|\)")
_MODULE_ID = re.compile(r"_INTERNAL\w+::")
# The name of a lambda holds the parameters of the function around it, which differ with each instantiation.
_PARAMETERS = re.compile(r"\((?!anonymous namespace\))(?:[^()]|\([^()]*+\))*+\)")
_RETURN_TYPE = re.compile(r"^(?:(?![\w:]*operator)[\w:<>*&]+ )+(?=[\w(])")
_ANONYMOUS = "(anonymous namespace)::"
_NAMESPACE = re.compile(r"(?:\b(?!const\b)\w++|\(anonymous namespace\))::")
_CHARACTER_CLASS = re.compile(r"\[.*\]")
_WILDCARD = re.compile(r"[*?[]")
_WORD = re.compile(r"\w+")
_MANGLED_START = re.compile("_Z(N?)")
_LENGTH = re.compile("L?([1-9][0-9]{0,3})")
_SEPARATOR = re.compile("[<>(){},]")
_CUT = "..."
_CUT_MARK = re.compile(r"\.\.\.|\N{HORIZONTAL ELLIPSIS}| #[0-9]+$")
"""What reports put for the part of a name that they leave out."""
_MOST_WINDOWS = 3
_FEW_GLOBS = 20
_MOST_SPELT_AT_ONCE = 500


@lru_cache(maxsize=1 << 16)
def get_family(symbol: str) -> str:
    """`void ns::fill<float, 4>(float*)` belongs to `ns::fill<>`. Any other name is a family of its own."""
    name = get_short_name(symbol)
    if "_INTERNAL" in name:
        name = _MODULE_ID.sub("", name)
    pieces: list[str] = []
    position = depth = parentheses = 0
    for token in _TOKEN.finditer(name):
        if depth and token[0] in "()":
            # Within parentheses, a template argument can hold a comparison.
            parentheses += 1 if token[0] == "(" else -1
        elif token[0] == "<" and not parentheses:
            if not depth:
                pieces.append(name[position : token.end()])
            depth += 1
        elif token[0] == ">" and depth and not parentheses:
            depth -= 1
            position = token.start()
    if depth:
        return name
    return _RETURN_TYPE.sub("", _PARAMETERS.sub("()", "".join((*pieces, name[position:]))))


@lru_cache(maxsize=1 << 16)
def split_name(symbol: str) -> tuple[str, ...]:
    """The namespaces and the name of a kernel, without its template arguments and parameters.

    Most symbols start by spelling these out, and reading them there is far cheaper than demangling.
    """
    names, start = [], _MANGLED_START.match(symbol)
    position = start.end() if start else 0
    while start and (length := _LENGTH.match(symbol, position)):
        position = length.end() + int(length[1])
        names.append(symbol[length.end() : position])
        if not start[1] or symbol.startswith(("I", "E"), position):
            return tuple(name for name in names if not name.startswith(("_INTERNAL", "_GLOBAL__N")))
    return tuple(get_family(symbol).replace("<>", "").split("::"))


def get_kernel_families(symbols: Iterable[str]) -> dict[str, str]:
    """`get_family` for many kernels, which demangles only one instantiation of each template.

    A kernel is no member of a class, so its symbol names its template before the first template argument.
    """
    samples: dict[str, str] = {}
    template = sample = ""
    for symbol in sorted(set(symbols)):
        if not (template and symbol.startswith(template)):
            template, sample = _get_template(symbol), symbol
        samples[symbol] = sample
    names = demangle_all(samples.values())
    return {
        symbol: get_family(symbol if names[sample] == sample else sample)
        for symbol, sample in samples.items()
    }


def _get_template(symbol: str) -> str:
    """Up to its template arguments. Empty for any other symbol."""
    start = position = 3 if symbol.startswith("_ZN") else 2
    while symbol.startswith("_Z") and (length := _LENGTH.match(symbol, position)):
        position = length.end() + int(length[1])
    return symbol[: position + 1] if position > start and symbol.startswith("I", position) else ""


class KernelGlobs:
    """A glob matches the symbol, or the demangled name with or without its parameters, template
    arguments and namespaces. Spaces do not count. With no globs it is false, and matches nothing.
    """

    def __init__(self, globs: Iterable[str]) -> None:
        self._globs = [Glob(text) for text in dict.fromkeys([globs] if isinstance(globs, str) else globs)]
        self._used: set[str] = set()
        self._answers: dict[str, list[str]] = {}

    def __bool__(self) -> bool:
        return bool(self._globs)

    @property
    def idle(self) -> tuple[str, ...]:
        """The globs that have matched nothing so far."""
        return tuple(glob.text for glob in self._globs if glob.text not in self._used)

    def prepare(self, symbols: Iterable[str]) -> None:
        """Matching many symbols at once is much faster than one by one."""
        new = [symbol for symbol in demangle_all(symbols if self else ()) if symbol not in self._answers]
        for start in range(0, len(new), _MOST_SPELT_AT_ONCE):
            answers: dict[str, list[str]] = {it: [] for it in new[start : start + _MOST_SPELT_AT_ONCE]}
            spellings = Spellings(filter(self._needs_spelling, answers))
            for glob in self._globs:
                for symbol in answers if glob.text == "*" else spellings.select(glob):
                    answers[symbol].append(glob.text)
            self._answers |= answers

    def _needs_spelling(self, symbol: str) -> bool:
        """A few globs rule most symbols out by a word that they lack, which is cheaper."""
        text = f"{symbol} {demangle(symbol)}".replace(" ", "")
        return len(self._globs) > _FEW_GLOBS or any(
            glob.text != "*" and all(map(text.__contains__, glob.words)) for glob in self._globs
        )

    def find(self, symbol: str) -> list[str]:
        """The globs that match."""
        if self and symbol not in self._answers:
            self.prepare([symbol])
        self._used.update(found := self._answers.get(symbol, []))
        return found

    def matches(self, symbol: str) -> bool:
        return bool(self.find(symbol))

    def select(self, symbols: Collection[str]) -> set[str]:
        """Those that match."""
        self.prepare(symbols)
        return set(filter(self.matches, symbols)) if self else set()


class Glob:
    def __init__(self, text: str) -> None:
        self.text = text
        pattern = _CUT_MARK.sub("*", text)
        self.words = tuple(dict.fromkeys(reversed(_WORD.findall(_CHARACTER_CLASS.sub("*", pattern)))))
        self._pattern = pattern.replace(" ", "")
        self.start = _WILDCARD.split(self._pattern, 1)[0]
        self.has_namespace = "::" in self._pattern

    def fits(self, spelling: str) -> bool:
        return spelling == self._pattern or (
            self.start != self._pattern and bool(self._regex.match(spelling))
        )

    @cached_property
    def _regex(self) -> re.Pattern[str]:
        """A name that was copied from a report may hold brackets, which a glob would read as a class."""
        return re.compile(f"{translate(self._pattern)}|{translate(self._pattern.replace('[', '[[]'))}")


class Spellings:
    """All names of some kernels, sorted so that a glob is tried only on those that start as it does."""

    def __init__(self, symbols: Iterable[str]) -> None:
        self._sorted = sorted(
            (spelling.replace(" ", ""), is_inner, symbol)
            for symbol in demangle_all(symbols)
            for spelling, is_inner in set(_iter_spellings(symbol))
        )

    def select(self, glob: Glob) -> set[str]:
        """Only a glob with `::` may start at an inner namespace, or `gemm*` would take `lib::gemm::copy`."""
        found = set()
        for index in range(bisect_left(self._sorted, (glob.start,)), len(self._sorted)):
            spelling, is_inner, symbol = self._sorted[index]
            if not spelling.startswith(glob.start):
                break
            if (glob.has_namespace or not is_inner) and symbol not in found and glob.fits(spelling):
                found.add(symbol)
        return found


def _iter_spellings(symbol: str) -> Iterator[tuple[str, bool]]:
    """Each with whether it starts at an inner namespace."""
    whole, short, family = demangle(symbol), get_short_name(symbol), get_family(symbol)
    yield from ((symbol, False), (whole, False))
    parameters = whole.partition(short)[2]
    ends = {"", parameters, _NAMESPACE.sub("", parameters)}
    for name in {short, family, family.replace("<>", "")}:
        outer = [name, _MODULE_ID.sub("", name).replace(_ANONYMOUS, "")]
        inner = set()
        for rest in outer:
            while outermost := _NAMESPACE.match(rest):
                inner.add(rest := rest[outermost.end() :])
        outer += [rest, _NAMESPACE.sub("", name)]
        yield from ((each + end, each not in outer) for each in {*outer, *inner} for end in ends)


def shorten_apart(names: Iterable[str], width: int) -> dict[str, str]:
    """Each name in at most `width` characters, and no two alike.

    Namespaces go first, since they tell least. Then the start stays, with the places where names differ.
    """
    plain = {name: name if len(name) <= width else _drop_namespaces(name, width) for name in names}
    for group in _find_alike(plain):
        plain.update((name, name) for name in group)
    places: dict[str, list[int]] = {name: [] for name in plain}
    labels = {name: _cut(text, [], width) for name, text in plain.items()}
    for _ in range(_MOST_WINDOWS):
        for group in _find_alike(labels):
            place = _find_first_difference([plain[name] for name in group])
            for name in group:
                places[name].append(place)
                labels[name] = _cut(plain[name], places[name], width)
    if alike := sorted(name for group in _find_alike(labels) for name in group):
        for number, name in enumerate(alike, 1):
            labels[name] = f"{_cut(plain[name], places[name], width - len(f' #{number}'))} #{number}"
    return labels


def show_difference(name: str, other: str, width: int) -> str:
    """A name in at most `width` characters: its start, and then where it differs from the other."""
    if len(name) <= width:
        return name
    plain, plain_other = (_NAMESPACE.sub("", each) for each in (name, other))
    if plain != plain_other:
        name, other = plain, plain_other
    start = _WORD.match(name)
    head, place = start[0] if start else "", _find_first_difference([name, other])
    # The part that is shown starts with a whole argument.
    place = max(name.rfind(separator, 0, place + 1) for separator in ("<", "(", ", "))
    bracket = ("(" if name.endswith(")") else "<") * name.startswith(",", place)
    text = (
        name if len(name) <= width or place <= len(head) + len(_CUT) else head + bracket + _CUT + name[place:]
    )
    return text if len(text) <= width else text[: width - len(_CUT)] + _CUT


def list_arguments(name: str) -> list[str]:
    """The last list of template arguments in a demangled name, without their namespaces."""
    name = _NAMESPACE.sub("", name)
    cuts, depth = [], 0
    for token in _SEPARATOR.finditer(name):
        depth -= token[0] in ">)}"
        if depth == 0 and token[0] == "<":
            cuts = [token.start()]
        elif (depth, token[0]) in ((1, ","), (0, ">")):
            cuts.append(token.start())
        depth += token[0] in "<({"
    return [name[start + 1 : end].strip() for start, end in pairwise(cuts)]


def _drop_namespaces(name: str, width: int) -> str:
    rest = name
    while len(rest) > width and (outermost := _NAMESPACE.match(rest)):
        rest = rest[outermost.end() :]
    return rest if len(rest) <= width else _NAMESPACE.sub("", rest)


def _find_alike(labels: dict[str, str]) -> list[list[str]]:
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for name, label in labels.items():
        groups[label].append(name)
    return [group for group in groups.values() if len(group) > 1]


def _find_first_difference(texts: list[str]) -> int:
    first, last = min(texts), max(texts)
    return next((place for place, letter in enumerate(first) if letter != last[place]), len(first))


def _cut(text: str, places: list[int], width: int) -> str:
    """Keeps the start and a window at each place. With no place it keeps the start and the end."""
    if len(text) <= width:
        return text
    if not places:
        tail = width // 3
        return f"{text[: width - tail - len(_CUT)]}{_CUT}{text[len(text) - tail :]}"
    distinct = sorted(set(places))
    room = max(width // (len(distinct) + 1) - len(_CUT), 1)
    label, end = text[:room], room
    for place in distinct:
        start = max(min(place - room // 2, len(text) - room), end)
        label += _CUT * (start > end) + text[start : start + room]
        end = start + room
    return label + _CUT * (end < len(text))

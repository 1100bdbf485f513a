"""Cuts canonical PTX into functions and variables, and takes out the counters that run across the file.

The whole text is in the layout part, so a wrong cut hides nothing from `compare`. But `review` passes over
metadata, so only what is known to change no instruction and no value may be filed as that.
"""

import re
from functools import lru_cache
from math import prod

from equiv.binary.occurrences import has_any, iter_positions
from equiv.binary.span import decode_name, encode_name
from equiv.images.cuda_names import LITERAL, LITERAL_HINTS, NVCC_LITERAL, quote_literal, shorten_literal
from equiv.images.form_writer import FormWriter
from equiv.images.launch_figures import NO_CLUSTER, describe_cluster, digest_attributes
from equiv.images.ptx.counters import drop_counters
from equiv.images.ptx.functions import FUNCTION_HEAD, NAME, Function, iter_functions
from equiv.images.ptx.memory import count_declared
from equiv.images.ptx.whole_image import Canonical
from equiv.model import DECLARATIONS, MODULE, Category, Figures, FormVersion, Owner, Part, Role, pack_figures

_VARIABLE = re.compile(rb"\.(?:global|const|shared|local) [^=]*?(?<= )(%s) ?(?:\[\d*\] ?)*(?:=|$)" % NAME)
_MOST_WORDS, _MOST_BYTES = 64, 8192
_EXTERNAL_VARIABLE = re.compile(rb"\.extern (?!\.shared )")
_SHARED_IN_BODY = re.compile(rb"\.shared (?<=[;{] \.shared )(?:\.align \d+ )?\.\w+ (_Z%s)" % NAME)
_MANGLED_PREFIX = b"_Z"
_MANGLED_NAME = re.compile(rb"(_Z(?<=[ \[({,]_Z)%s)" % NAME)
# Not at the start of a statement, where an opcode stands.
_ANY_NAME = re.compile(rb"(?<=[ \[({,])(?<![;:{}] )(?=[A-Za-z_$])(%s)(?!\.)" % NAME)
_MOST_SEARCHES = 16
_DIRECTIVE = re.compile(rb"\.(version|target|address_size) ([\w.]+(?: ?, ?\w+)*) ?")
_PARAMETERS = re.compile(rb"\((?: ?\.(?:param|reg) [^()]*+)? ?\)")
_LINE_NUMBER = re.compile(rb"\.loc \d+ \d+ \d+(?:, ?function_name [^,]+, ?inlined_at \d+ \d+ \d+)? ?")
_LAUNCH_FIGURES = {
    b"maxntid": "launch_bound",
    b"reqntid": "launch_bound",
    b"maxnreg": "register_cap",
    b"maxclusterrank": "cluster_bound",
    b"reqnctapercluster": "cluster",
}
_LAUNCH_DIRECTIVE = re.compile(
    rb"\.(%s) ([1-9]\d{0,5}(?: ?, ?[1-9]\d{0,5}){0,2})(?! ?,|\w)" % b"|".join(_LAUNCH_FIGURES)
)
_ANY_DIRECTIVE = re.compile(rb'\.[a-z_]+(?:[^."]|"[^"]*")*')
_TOLD_BY_FIGURES = (b".maxntid", b".maxnreg", b".maxclusterrank", b".reqnctapercluster")


def add_parts(canonical: Canonical, writer: FormWriter) -> None:
    text = canonical.renamed
    matches_braces = writer.version.matches_body_braces
    functions = list(iter_functions(text, matches_braces))
    if not matches_braces:
        writer.files_code_as_declarations = functions != list(iter_functions(text))
    statements = _get_statements(text, functions)
    spelt_functions, spelt_statements = functions, statements
    if text is not canonical.spelt:
        spelt_functions = list(iter_functions(canonical.spelt, matches_braces))
        spelt_statements = _get_statements(canonical.spelt, spelt_functions)
    literals = _add_statements(statements, spelt_statements, writer)
    names = {encode_name(owner.name) for owner in writer.symbols}
    names.update(each.name for each in functions if each.role is Role.FUNCTION and each.end > each.body_start)
    unmangled = sorted(name for name in names if not name.startswith(_MANGLED_PREFIX))
    for function, spelt in zip(functions, spelt_functions, strict=False):
        if function.end > function.body_start:
            owner = writer.get_owner(function.role, function.name, spelt.name)
            body = text[function.body_start : function.end]
            if has_any(body, b".loc "):
                name = ".loc lines" if writer.version.drops_loc_positions else "line numbers"
                writer.add(MODULE, Category.METADATA, name, b"".join(_LINE_NUMBER.findall(body)))
                body = _LINE_NUMBER.sub(b"", body)
            signature = text[function.start : function.body_start].replace(
                function.name + b"_param", b"param"
            )
            if writer.version.parameters_are_code:
                # Their sizes say where the instructions find each argument.
                writer.add(owner, Category.CODE, "parameters", b" ".join(_PARAMETERS.findall(signature)))
                signature = _PARAMETERS.sub(b"()", signature)
            writer.add(owner, Category.METADATA, "signature", signature)
            if writer.is_whole:
                writer.traits[owner].append(_drop_own_name(signature))
            directives = _PARAMETERS.sub(b"", signature).partition(b".entry")[2].partition(function.name)[2]
            is_kernel = function.role is Role.KERNEL
            writer.figures[writer.symbols[owner]] = _pack_stated(is_kernel, directives, *count_declared(body))
            body = drop_counters(body, function.name)
            if literals and has_any(body, *LITERAL_HINTS):
                body = _name_literals(body, owner, literals, writer)
            _add_body(owner, body, unmangled, writer)
            writer.sizes[owner] += function.end - function.start


def list_part(part: Part) -> list[str] | None:
    if part.name in ("signature", "parameters"):
        return re.split(r"(?<=[(),]) (?=\.|\))", decode_name(part.content).strip())
    if part.name == "body":
        return re.split(r"(?<=[;:]) |(?<=^\{) |(?<=[;:] [{}]) ", decode_name(part.content))
    if part.name == "value":
        return re.findall(r"[^{]*\{|(?:[^,]+,?){1,16}", decode_name(part.content))
    return None


def _drop_own_name(signature: bytes) -> bytes:
    head = FUNCTION_HEAD.search(signature)
    return signature[: head.start(2)] + signature[head.end(2) :] if head else signature


def _add_body(owner: Owner, body: bytes, unmangled: list[bytes], writer: FormWriter) -> None:
    """Mangled names are quick to find by how they start, and most bodies hold no others."""
    if len(unmangled) > _MOST_SEARCHES or (unmangled and has_any(body, *unmangled)):
        writer.add_with_names(owner, Category.CODE, "body", body, _ANY_NAME)
    elif has_any(body, _MANGLED_PREFIX):
        writer.add_with_names(owner, Category.CODE, "body", body, _MANGLED_NAME)
    else:
        writer.add(owner, Category.CODE, "body", body)
        return
    declared = (_SHARED_IN_BODY.match(body, start) for start in iter_positions(body, b".shared ."))
    writer.local_names[owner] = {found[1] for found in declared if found}


@lru_cache(maxsize=256)
def _pack_stated(is_kernel: bool, directives: bytes, local: int, shared: int) -> bytes:
    """Only a kernel has directives for its launch."""
    if not is_kernel:
        return pack_figures(Figures(local=local, shared=shared))
    figures = dict.fromkeys(_LAUNCH_FIGURES.values(), 0) | NO_CLUSTER
    figures["launch_attributes"] = digest_attributes(
        [it.strip() for it in _ANY_DIRECTIVE.findall(directives) if not it.startswith(_TOLD_BY_FIGURES)]
    )
    for directive, operands in _LAUNCH_DIRECTIVE.findall(directives):
        numbers = [int(number) for number in operands.split(b",")]
        if directive == b"reqnctapercluster":
            figures |= describe_cluster(numbers)
        else:
            figures[_LAUNCH_FIGURES[directive]] = prod(numbers)
    return pack_figures(Figures(local=local, shared=shared, **figures))


def _get_statements(text: bytes, functions: list[Function]) -> list[bytes]:
    """All that stands outside the function definitions."""
    defined = [function for function in functions if function.end > function.body_start]
    starts = [0, *(function.end for function in defined)]
    ends = [*(function.start for function in defined), len(text)]
    between = b";".join(text[start:end] for start, end in zip(starts, ends, strict=True))
    return [statement for statement in map(bytes.strip, between.split(b";")) if statement]


def _add_statements(statements: list[bytes], spelt: list[bytes], writer: FormWriter) -> dict[bytes, bytes]:
    """Returns what to call each string literal, by its numbered name."""
    literals = {}
    is_data = writer.version.literals_are_their_users_data
    for statement, spelt_statement in zip(statements, spelt, strict=False):
        while directive := _DIRECTIVE.match(statement):
            writer.add(MODULE, Category.METADATA, f".{directive[1].decode()}", directive[2])
            statement = statement[directive.end() :]
        if not statement:
            continue
        is_function = FUNCTION_HEAD.search(statement)
        variable = None if is_function else _find_variable(statement, writer.version)
        if variable is None:
            if is_function or not writer.version.aliases_are_code:
                writer.add(MODULE, Category.METADATA, DECLARATIONS, statement)
            else:
                # Such as `.alias` and `.pragma`.
                writer.add_with_names(MODULE, Category.CODE, "directives", statement, _ANY_NAME)
        elif (LITERAL if is_data else NVCC_LITERAL).fullmatch(variable):
            value = _spell_literal(statement)
            literals[variable] = shorten_literal(value) if is_data else quote_literal(value)
            writer.add(MODULE, Category.DATA, "string literals", value)
        else:
            symbol = _find_variable(spelt_statement, writer.version) or variable
            owner = writer.get_owner(Role.VARIABLE, variable, symbol)
            if shared := count_declared(statement)[1]:
                writer.figures[writer.symbols[owner]] = pack_figures(Figures(shared=shared))
            if _EXTERNAL_VARIABLE.match(statement):
                # The linker finds it by its name.
                writer.add(owner, Category.DATA, "value", statement)
            else:
                writer.add_with_names(owner, Category.DATA, "value", statement, _ANY_NAME)
    return literals


def _find_variable(statement: bytes, version: FormVersion) -> bytes | None:
    """The search starts near the end, since it is quadratic in the number of words."""
    head = statement.partition(b"=")[0]
    words = head.rsplit(b" ", _MOST_WORDS)[-_MOST_WORDS:]
    variable = _VARIABLE.search(
        b" ".join(words) if version.finds_long_variable_names else head[-_MOST_BYTES:]
    )
    return variable[1] if variable else None


def _spell_literal(declaration: bytes) -> bytes:
    """As the bytes that it stands for, so that a source path in it can be recognised."""
    numbers = re.findall(rb"\b\d{1,3}\b", declaration.partition(b"=")[2])
    return bytes(int(number) & 0xFF for number in numbers) + b"\0"


def _name_literals(body: bytes, owner: Owner, literals: dict[bytes, bytes], writer: FormWriter) -> bytes:
    """A literal's text is its user's data, so that editing it does not read as a change of code."""
    if not writer.version.literals_are_their_users_data:
        return NVCC_LITERAL.sub(lambda literal: literals.get(literal[0], literal[0]), body)
    used = dict.fromkeys(name for name in LITERAL.findall(body) if name in literals)
    for name in used:
        writer.add(owner, Category.DATA, "string literal", literals[name])
    numbered = {name: b"{string#%d}" % number for number, name in enumerate(used, 1)}
    return LITERAL.sub(lambda literal: numbered.get(literal[0], literal[0]), body)

"""Write equiv/images/spirv/grammar.py from Khronos's machine-readable SPIR-V grammar.

    python scripts/make_spirv_grammar.py [FOLDER]

FOLDER holds spirv.core.grammar.json. The default is where Debian's spirv-headers puts it.
"""

import argparse
import json
import textwrap
from collections import defaultdict
from pathlib import Path

OUTPUT = Path(__file__).parents[1] / "equiv/images/spirv/grammar.py"
DEFAULT_FOLDER = Path("/usr/include/spirv/unified1")

LETTERS = {
    "IdResultType": "t",
    "IdResult": "r",
    "IdRef": "i",
    "IdScope": "i",
    "IdMemorySemantics": "i",
    "LiteralInteger": "n",
    "LiteralFloat": "n",
    "LiteralString": "s",
    "LiteralContextDependentNumber": "*n",
    "LiteralExtInstInteger": "n",
    "LiteralSpecConstantOpInteger": "n",
    "PairLiteralIntegerIdRef": "ni",
    "PairIdRefLiteralInteger": "in",
    "PairIdRefIdRef": "ii",
}

HEAD = '''"""The operands of SPIR-V {version}. Written by scripts/make_spirv_grammar.py; do not edit.

A signature has a letter for each operand: t result type, r result, i id, n literal word, s string, and a
capital for an enumerant that may bring operands of its own. What follows `*` repeats.
"""

# Derived from the grammar in Khronos's SPIRV-Headers, which carries this notice:
#
{notice}
'''


def get_signature(operands, letters):
    return "".join(
        "*" * (operand.get("quantifier") == "*") + letters[operand["kind"]] for operand in operands
    )


def format_table(name, entries):
    return [f"{name} = {{", *(f"    {entry}," for entry in entries), "}"]


def format_instructions(grammar, letters):
    # Aliases share an opcode.
    instructions = {entry["opcode"]: entry for entry in reversed(grammar["instructions"])}
    for opcode, entry in sorted(instructions.items()):
        yield f'{opcode}: ("{entry["opname"]}", "{get_signature(entry.get("operands", []), letters)}")'


def format_numbers_by_signature(grammar, letters):
    """For an extended set, whose instructions are listed by number and so need no names."""
    numbers = defaultdict(list)
    for entry in grammar["instructions"]:
        numbers[get_signature(entry["operands"], letters)].append(entry["opcode"])
    for signature, found in sorted(numbers.items()):
        yield textwrap.fill(f'"{signature}": {sorted(found)}', width=100, subsequent_indent=" " * 8)


def make_grammar(folder):
    core = json.loads((folder / "spirv.core.grammar.json").read_text())
    opencl = json.loads((folder / "extinst.opencl.std.100.grammar.json").read_text())
    enums = [kind for kind in core["operand_kinds"] if "enumerants" in kind]
    parameterised = [kind for kind in enums if any("parameters" in value for value in kind["enumerants"])]
    capitals = {kind["kind"]: chr(ord("A") + index) for index, kind in enumerate(parameterised)}
    letters = LETTERS | {kind["kind"]: "n" for kind in enums} | capitals

    version = f"{core['major_version']}.{core['minor_version']}, revision {core['revision']}"
    notice = textwrap.indent("\n".join(core["copyright"]), "# ", lambda line: True)
    lines = [HEAD.format(version=version, notice="\n".join(map(str.rstrip, notice.splitlines())))]
    lines += format_table("INSTRUCTIONS", format_instructions(core, letters))
    lines += format_table("OPENCL_NUMBERS", format_numbers_by_signature(opencl, letters))
    lines[-1] += "  # fmt: skip"
    for kind in parameterised:
        values = {int(str(value["value"]), 0): value for value in reversed(kind["enumerants"])}
        lines += format_table(
            f"_{kind['kind']}",
            (
                f'{number}: ("{value["enumerant"]}", "{get_signature(value.get("parameters", []), letters)}")'
                for number, value in sorted(values.items())
            ),
        )
    lines += format_table("ENUMERANTS", (f'"{capital}": _{name}' for name, capital in capitals.items()))
    masks = "".join(capitals[kind["kind"]] for kind in parameterised if kind["category"] == "BitEnum")
    lines.append(f'MASKS = "{masks}"')
    lines.append(f'DECORATION = "{capitals["Decoration"]}"')
    return "\n".join(lines) + "\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=DEFAULT_FOLDER)
    OUTPUT.write_text(make_grammar(parser.parse_args().folder))


if __name__ == "__main__":
    main()

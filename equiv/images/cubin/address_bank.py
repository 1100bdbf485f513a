"""What machine code reads of the banks that lead to variables. Checked with cuobjdump on sm_75 to sm_121.

Without `-rdc`, the address of every global variable and literal has a slot in bank 4, used or not, and
code reads the slot by its offset with no relocation. An instruction is 128 bits:

    0 to 8  operation    9 to 11  form of the operands    24 to 31  index register
    38 to 53  offset     54 to 58  bank                   73 to 75  size of a load

Whatever has the bank's number in that place counts as a read, unless that is known to be an immediate.
"""

from collections.abc import Iterator
from functools import cache, lru_cache

from equiv.binary.layout import get_bits
from equiv.images.cubin.outline import get_architecture
from equiv.images.cubin.sections import Sections

SLOT_SIZE = 8
_CONSTANT_BANK, _ADDRESS_BANK = 3, 4
VARIABLE_BANKS = {b".nv.constant3": _CONSTANT_BANK, b".nv.constant4": _ADDRESS_BANK}
"""The banks of `__constant__` variables and of the addresses of globals, by the names of their sections."""

_ARCHITECTURES = range(70, 122)
_INSTRUCTION_SIZE = 16
_OPCODE, _FORM, _INDEX = range(12), range(9, 12), range(24, 32)
_PREDICATE, _DESTINATION, _IMMEDIATE = range(12, 16), range(16, 24), range(32, 64)
_OFFSET, _LDCU_OFFSET = range(38, 54), range(37, 54)
_BANK, _LOAD_SIZE = range(54, 59), range(73, 76)
_FORMS_WITHOUT_A_BANK = (1, 2, 4)
_SHFL_BY_IMMEDIATES = 0xF89
_LDC, _ULDC, _INDEXED_ULDC, _LDCU = 0xB82, 0xAB9, 0xABB, 0x7AC
_MOV_IMMEDIATE = 0x802
_ALWAYS = 7
_ZERO_REGISTER = 0xFF
_SIZE_64_BITS = 5

_DECODED_SIZE = (_LOAD_SIZE.stop + 7) // 8
_BANK_BYTES = range(_BANK.start // 8, (_BANK.stop + 7) // 8)


def is_decodable(cubin: Sections) -> bool:
    return get_architecture(cubin.elf.header) in _ARCHITECTURES


def list_read_slots(code: bytes) -> list[int]:
    """The offsets that instructions spell out, in order of first use."""
    return list(
        dict.fromkeys(slot for each in _iter_suspects(code, _ADDRESS_BANK) for slot in _get_slots(each))
    )


def reads_bank(code: bytes, bank: int) -> bool:
    return any(_reads_bank(_get_instruction(each, 0), bank) for each in _iter_suspects(code, bank))


def _iter_suspects(code: bytes, bank: int) -> Iterator[bytes]:
    """The instructions that have the bank's number in its place. One byte of each rules out nearly all."""
    (rare, marks), (other, other_marks) = _mark_bank(bank)
    suspects, position = code[rare::_INSTRUCTION_SIZE].translate(marks), -1
    while (position := suspects.find(1, position + 1)) >= 0:
        start = position * _INSTRUCTION_SIZE
        if code[start + other : start + other + 1].translate(other_marks) != b"\0":
            yield code[start : start + _DECODED_SIZE]


@cache
def _mark_bank(bank: int) -> list[tuple[int, bytes]]:
    """The two bytes that hold a bank's number, each with a mark for the values that fit this one.

    The byte with a set bit comes first, since zeros are common.
    """
    field, number = (1 << len(_BANK)) - 1 << _BANK.start, bank << _BANK.start
    return [
        (at, bytes(not (value ^ number >> 8 * at) & field >> 8 * at & 0xFF for value in range(256)))
        for at in sorted(_BANK_BYTES, key=lambda at: not number >> 8 * at & 0xFF)
    ]


def indexes_only(code: bytes, callee_slots: set[int]) -> bool:
    """ptxas indexes the bank for one purpose: `MOV R0, slot`, then `LDC R2, c[4][R0]`, to call `vprintf` or
    the like. A read through a register that does not look so may be of any slot."""
    moved: dict[int, int | None] = {}
    for start in range(0, len(code), _INSTRUCTION_SIZE):
        word = _get_instruction(code, start)
        opcode = get_bits(word, _OPCODE)
        if opcode == _MOV_IMMEDIATE:
            is_certain = get_bits(word, _PREDICATE) == _ALWAYS
            moved[get_bits(word, _DESTINATION)] = get_bits(word, _IMMEDIATE) if is_certain else None
        elif _reads_bank(word) and _is_indexed(word):
            is_plain = opcode == _LDC and not get_bits(word, _OFFSET) and _count_slots(word) == 1
            if not is_plain or moved.get(get_bits(word, _INDEX)) not in callee_slots:
                return False
    return True


@lru_cache(maxsize=4096)
def _get_slots(instruction: bytes) -> range:
    word = _get_instruction(instruction, 0)
    if not _reads_bank(word) or _is_indexed(word):
        return range(0)
    slot = (
        get_bits(word, _LDCU_OFFSET if get_bits(word, _OPCODE) == _LDCU else _OFFSET) // SLOT_SIZE * SLOT_SIZE
    )
    return range(slot, slot + _count_slots(word) * SLOT_SIZE, SLOT_SIZE)


def _get_instruction(code: bytes, start: int) -> int:
    return int.from_bytes(code[start : start + _INSTRUCTION_SIZE], "little")


def _reads_bank(word: int, bank: int = _ADDRESS_BANK) -> bool:
    return (
        get_bits(word, _BANK) == bank
        and get_bits(word, _FORM) not in _FORMS_WITHOUT_A_BANK
        and get_bits(word, _OPCODE) != _SHFL_BY_IMMEDIATES
    )


def _is_indexed(word: int) -> bool:
    opcode = get_bits(word, _OPCODE)
    return opcode == _INDEXED_ULDC or (opcode in (_LDC, _LDCU) and get_bits(word, _INDEX) != _ZERO_REGISTER)


def _count_slots(word: int) -> int:
    is_load = get_bits(word, _OPCODE) in (_LDC, _ULDC, _LDCU)
    return 1 << max(get_bits(word, _LOAD_SIZE) - _SIZE_64_BITS, 0) if is_load else 1

"""Device bitcode: HIP with -fgpu-rdc, OpenMP and SYCL before the link.

The layout part holds every record, and so decides. The parts of each function and variable say which changed.
Checked on clang 19 and 22 and icpx 2025.3.
"""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator

from equiv.binary import bitstream, ir
from equiv.binary.bitstream import IDENTIFICATION_BLOCK, MODULE_BLOCK, STRTAB_BLOCK, Block, Item, Record
from equiv.binary.span import decode_name, encode_name
from equiv.errors import ContentError, Unsupported
from equiv.images import clang_names, sycl_names
from equiv.images.bitcode import annotations, attributes
from equiv.images.bitcode.attributes import declare_in_operands, iter_group_records
from equiv.images.bitcode.instructions import METADATA, get_signature, iter_instructions
from equiv.images.bitcode.listing import Listing, get_low_bytes, is_literal
from equiv.images.bitcode.metadata import Metadata
from equiv.images.bitcode.variable_order import sort_variables
from equiv.images.bitcode.whole_image import IDENTIFICATION_STRING, WholeImage
from equiv.images.form_writer import FormWriter, KindReader
from equiv.images.hashed_text import REFERENCE, join_lines, spell, spell_reference
from equiv.images.path_map import list_paths
from equiv.images.rules import OPENMP_FILE_ID
from equiv.model import (
    KEEP_ALIVE_LISTS,
    MODULE,
    SPIR_ARCHITECTURES,
    Category,
    Clue,
    Kind,
    Outline,
    Owner,
    Role,
    get_triple_target,
)

_CALLING_CONVENTION = ir.FIELDS[ir.FUNCTION].index("callingconv")
_KERNEL_CONVENTIONS = (71, 76, 91)
"""`PTX_Kernel`, `SPIR_KERNEL` and `AMDGPU_KERNEL`."""
_FLAGS = b"llvm.module.flags"
_DEBUG_FLAG = re.compile("'(?:Dwarf Version|Debug Info Version|debug-info-assignment-tracking)'")
_KEEP_ALIVE = tuple(map(encode_name, KEEP_ALIVE_LISTS))
_UNIQUE_ID_VARIABLE = b"__usid_str"
_OPENMP_ENTRIES = b"omp_offload.info"
_OPENMP_FILE_ID_OPERANDS = slice(1, 3)


class _Reader:
    def __init__(self, data: bytes, module: ir.Module, writer: FormWriter) -> None:
        self.data = data
        self.module = module
        self.writer = writer
        self.names = [clang_names.rename(value.name, writer.numbering) for value in module.globals]
        self.metadata = Metadata(data, module, writer)
        self.annotated_kernels = (
            set(annotations.iter_kernel_ids(module, self.metadata))
            if writer.version.reads_annotations
            else set()
        )
        self.roots: list[str] = []
        self.flags: list[str] = []
        """Those of the module, less the ones that debug information adds."""
        self.attachments: defaultdict[int, list[str]] = defaultdict(list)
        groups = list(attributes.iter_groups(data, module, writer))
        self.replaced = {record.start: attributes.spell_group(record, group) for record, group in groups}
        self.listing = Listing(module, self.names, groups, self.metadata, dict(self.iter_unique_ids()))

    def iter_unique_ids(self) -> Iterator[tuple[int, bytes]]:
        """The name of a specialization constant is a string in a variable of the compiler's own."""
        for value in self.module.globals:
            constant = self.module.get_initialiser(value)
            if constant and value.name.startswith(_UNIQUE_ID_VARIABLE):
                record = constant.record
                if record.code == ir.CST_CSTRING and record.start not in self.replaced:
                    text = bitstream.get_text(record.operands)
                    renamed = sycl_names.rename(text, self.writer.numbering)
                    self.replaced[record.start] = spell(renamed)
                    declare_in_operands(self.data, record, sycl_names.iter_id_ranges(text), self.writer)
                    yield value.record.start, renamed

    def read_named_metadata(self) -> None:
        for name, record in self.metadata.named:
            self.roots.append(f"{spell(name)} {self.metadata.renumber(record, range(len(record.operands)))}")
            if name == _OPENMP_ENTRIES:
                self.rename_openmp_file_ids(record)
            elif name == annotations.NAME and self.writer.version.reads_annotations:
                self.attach_annotations(record)
            else:
                self.add_named(name, record.operands)
        for record in self.metadata.attachments:
            ir.require_operands(record, 1)
            self.roots.append(self.metadata.renumber(record, range(2, len(record.operands), 2)))
            self.attachments[record.operands[0]] += self.listing.list_attachments(record.operands[1:])

    def add_named(self, name: bytes, node_ids: Iterable[int]) -> None:
        lines = list(map(self.listing.get_node, node_ids))
        self.writer.add(MODULE, Category.METADATA, f"!{decode_name(name)}", join_lines(lines))
        if name == _FLAGS:
            self.flags += [line for line in lines if not _DEBUG_FLAG.search(line)]

    def attach_annotations(self, entries: Record) -> None:
        """So that a changed launch bound names its kernel."""
        for node_id in entries.operands:
            value_id = annotations.get_annotated(self.module, self.metadata, node_id)
            if value_id is None:
                self.add_named(annotations.NAME, [node_id])
            else:
                self.attachments[value_id].append(self.listing.get_node(node_id))

    def rename_openmp_file_ids(self, entries: Record) -> None:
        """An entry repeats the device and inode of its kernel's name as two numbers.

        Code that happens to use one of those constants still has it by value in its own part.
        """
        known = {found for rule, found, _ in self.writer.numbering.iter_ids() if rule is OPENMP_FILE_ID}
        for node_id in entries.operands:
            entry = self.metadata.get_node(node_id)
            operands = entry.operands[_OPENMP_FILE_ID_OPERANDS] if isinstance(entry, Record) else ()
            records = [record for operand in operands if (record := self.get_integer(operand - 1))]
            numbers = (ir.decode_signed(record.operands[0]) % (1 << 32) for record in records)
            file_id = b"_".join(b"%x" % number for number in numbers)
            if file_id in known:
                placeholder = self.writer.numbering.get_placeholder(OPENMP_FILE_ID, file_id)
                for record in records:
                    self.replaced.setdefault(record.start, spell(placeholder))

    def get_integer(self, node_id: int) -> Record | None:
        record = self.metadata.get_constant(node_id)
        return record if record and record.code == ir.CST_INTEGER and len(record.operands) == 1 else None

    def read_globals(self) -> None:
        bodies = list(self.module.block.iter_blocks(ir.FUNCTION_BLOCK))[::-1]
        if len(bodies) != (count := len(self.module.definitions)):
            raise ContentError(f"expected {count} function bodies, found {len(bodies)}")
        listed: dict[int, bytes] = {}
        flags, kept_alive = join_lines(self.flags), set(self.iter_kept_alive())
        for value_id, value in enumerate(self.module.globals):
            if is_literal(value) or value.fields.get("isproto"):
                continue
            role = _get_role(value.record, value_id, self.annotated_kernels)
            owner = self.writer.get_owner(role, self.names[value_id], value.name)
            self.writer.traits[owner] += [flags, *(it for it in _KEEP_ALIVE if (it, value_id) in kept_alive)]
            fields = self.listing.list_header(value)
            header = fields + self.attachments[value_id]
            if value.record.code == ir.FUNCTION:
                header += self.read_function(owner, value_id, bodies.pop())
                if self.writer.version.parameters_are_code:
                    parameters = join_lines(self.listing.list_parameters(value))
                    self.writer.add(owner, Category.CODE, "parameters", parameters)
                self.writer.add_float_mode(owner, self.listing.list_float_attributes(value))
            elif value.record.code in (ir.ALIAS, ir.IFUNC) and self.writer.version.aliases_are_code:
                self.writer.add(owner, Category.CODE, "alias", join_lines(fields))
            elif initid := value.fields.get("initid"):
                # Variables can share an initialiser of any size, which is listed once.
                key = -value_id - 1 if value.name.startswith(_UNIQUE_ID_VARIABLE) else initid
                if key not in listed:
                    listed[key] = join_lines(self.listing.list_initialiser(value))
                    if constant := self.module.get_initialiser(value):
                        self.writer.sizes[owner] += (constant.record.end - constant.record.start) // 8
                self.writer.add(owner, Category.DATA, "initialiser", listed[key])
            self.writer.add(owner, Category.METADATA, "declaration", join_lines(header))

    def iter_kept_alive(self) -> Iterator[tuple[bytes, int]]:
        """The name of each list that keeps globals from being dropped, with the id of each member."""
        for value in self.module.globals:
            if value.name in _KEEP_ALIVE and (members := self.module.get_initialiser(value)):
                for member in members.record.operands:
                    # A member in another address space is cast, and the cast's last operand is the global.
                    cast = self.module.constants.get(member)
                    yield value.name, cast.record.operands[-1] if cast and cast.record.operands else member

    def read_function(self, owner: Owner, value_id: int, body: Block) -> list[str]:
        """Returns the lines of the metadata that is attached to the function as a whole."""
        module, metadata, listing = self.module, self.metadata, self.listing
        argument_count = len(get_signature(module, module.globals[value_id].fields["type"])[1])
        constants = list(ir.iter_constants(body))
        metadata.load(body)
        listing.enter(value_id, argument_count, constants)
        lines: list[str] = []
        positions = []
        for instruction in iter_instructions(module, body, listing.first_result):
            record = instruction.record
            if any(kind == METADATA for kind, _ in instruction.operands):
                operands = [
                    metadata.reach(number, record, index) if kind == METADATA else record.operands[index]
                    for index, (kind, number) in enumerate(instruction.operands)
                ]
                self.replaced[record.start] = spell(operands)
            if instruction.is_counted:
                positions.append(len(lines))
            lines.append(listing.list_instruction(instruction))
        attached: defaultdict[int | None, list[str]] = defaultdict(list)
        for record in body.iter_records_in(ir.METADATA_ATTACHMENT_BLOCK):
            # An odd count starts with the position of an instruction.
            first = len(record.operands) % 2
            self.replaced[record.start] = metadata.renumber(record, range(first + 1, len(record.operands), 2))
            position = record.operands[0] if first else None
            attached[position] += listing.list_attachments(record.operands[first:])
        for position, line in enumerate(positions):
            lines[line] = " ".join([lines[line], *attached.get(position, ())])
        metadata.drop(metadata.module_size)
        listing.enter(-1, 0, [])
        self.writer.add_with_names(owner, Category.CODE, "instructions", join_lines(lines), REFERENCE)
        self.writer.sizes[owner] += (body.end - body.start) // 8
        return attached[None]


def read(data: bytes, writer: FormWriter) -> None:
    blocks = bitstream.read_blocks(data)
    module = sort_variables(_get_module(blocks), writer)
    blocks = [module.block if block.block_id == MODULE_BLOCK else block for block in blocks]
    writer.spell_reference = spell_reference
    reader = _Reader(data, module, writer)
    reader.read_named_metadata()
    reader.read_globals()
    reader.metadata.drop(0)
    if writer.version.lists_literal_paths:
        strings = (record for _, record in module.constants.values() if record.code == ir.CST_CSTRING)
        writer.clues[Clue.SOURCE_PATHS] += list_paths(get_low_bytes(record.operands) for record in strings)
    lines = list(WholeImage(data, module, reader.replaced, writer).iter_lines(blocks))
    padding = len(data) - blocks[-1].end // 8
    writer.add_layout(join_lines([*lines, *reader.roots, *reader.metadata.lines, f"padding {padding}"]))


def get_outline(data: bytes) -> Outline:
    blocks = bitstream.read_blocks(data, (IDENTIFICATION_BLOCK, MODULE_BLOCK, STRTAB_BLOCK), _is_body)
    module = _get_module(blocks)
    producer = b"".join(
        bitstream.get_text(record.operands)
        for block in blocks
        if block.block_id == IDENTIFICATION_BLOCK
        for record in block.iter_records()
        if record.code == IDENTIFICATION_STRING
    )
    annotated = _find_annotated_kernels(data) if annotations.may_be_in(data, module) else set()
    kernels = (
        module.get_global(record)
        for value_id, record in enumerate(module.global_records)
        if _get_role(record, value_id, annotated) is Role.KERNEL
    )
    return Outline(
        kernels=tuple(decode_name(kernel.name) for kernel in kernels if kernel.fields.get("isproto") == 0),
        compiler=decode_name(producer.replace(b"LLVM", b"LLVM ", 1)),
        empty=not module.global_records and not any(map(_is_body, module.block.items)),
    )


def _is_body(item: Item) -> bool:
    """A module declares all its functions and its named metadata before the first body."""
    return isinstance(item, Block) and item.block_id == ir.FUNCTION_BLOCK


def _find_annotated_kernels(data: bytes) -> set[int]:
    wanted = (MODULE_BLOCK, STRTAB_BLOCK, ir.CONSTANTS_BLOCK, ir.METADATA_BLOCK)
    module = _get_module(bitstream.read_blocks(data, wanted, _is_body))
    return set(annotations.iter_kernel_ids(module, Metadata(data, module, FormWriter(KIND.newest_form))))


def get_target(data: bytes) -> str:
    """The attributes, which name the processor, stand before the triple."""
    wanted = (MODULE_BLOCK, STRTAB_BLOCK, ir.PARAMATTR_GROUP_BLOCK)
    module = _get_module(bitstream.read_blocks(data, wanted, bitstream.is_triple))
    if not module.triple.startswith(SPIR_ARCHITECTURES):
        for record in iter_group_records(module):
            for _, attribute in attributes.iter_attributes(record):
                if attribute.key == b"target-cpu" and attribute.value:
                    return decode_name(attribute.value)
    return get_triple_target(module.triple)


def _get_module(blocks: list[Block]) -> ir.Module:
    modules = list(ir.iter_modules(blocks))
    if len(modules) != 1:
        raise Unsupported(f"expected one module in the bitcode, found {len(modules)}")
    return modules[0]


def _get_role(value: Record, value_id: int, annotated_kernels: Container[int]) -> Role:
    if value.code == ir.GLOBALVAR:
        return Role.VARIABLE
    is_kernel = value.code == ir.FUNCTION and value.operands[_CALLING_CONVENTION] in _KERNEL_CONVENTIONS
    return Role.KERNEL if is_kernel or value_id in annotated_kernels else Role.FUNCTION


KIND = KindReader(Kind.BITCODE, read, get_outline=get_outline, get_target=get_target)

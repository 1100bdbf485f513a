"""Load attributes as parts, so that they count wherever parts do."""

from equiv.binary.span import decode_name, encode_name
from equiv.images import sycl_names
from equiv.images.form_writer import FormWriter
from equiv.model import MODULE, Attributes, Category

_SETS_WITH_UIDS = ("property SYCL/device globals/", "property SYCL/specialization constants/")


def add_attributes(attributes: Attributes, writer: FormWriter) -> None:
    for name, value in attributes:
        for prefix in _SETS_WITH_UIDS:
            if name.startswith(prefix):
                renamed = sycl_names.rename(encode_name(name.removeprefix(prefix)), writer.numbering)
                name = prefix + decode_name(renamed)
        writer.add(MODULE, Category.METADATA, name, encode_name(value))

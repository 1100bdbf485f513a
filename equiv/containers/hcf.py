"""AdaptiveCpp's heterogeneous container format. A file that holds one is a single sealed image.

    key=value lines in nested `{.name` ... `}.name` nodes | marker | images

It has no magic in front and no length, and an id that is random for each compile. The layout is from
AdaptiveCpp's hcf_container.hpp, and is not checked on that compiler's output.
"""

import re
from collections.abc import Iterator

from equiv.binary.host import HostFile
from equiv.binary.occurrences import iter_occurrences
from equiv.containers.accounting import seal_whole
from equiv.containers.format import HostFormat, Opened
from equiv.model import Format, Kind, Seal

_MARKERS = (b"\n__acpp_hcf_binary_appendix", b"\n__hipsycl_hcf_binary_appendix")
_END_OF_NODE = re.compile(rb"\n\}\.[^\0\n]*\Z")
_LONGEST_LAST_LINE = 256


def _open(host: HostFile) -> Iterator[Opened]:
    span = host.span
    for marker in iter_occurrences(span, _MARKERS):
        start = max(marker - _LONGEST_LAST_LINE, 0)
        # The runtime holds the marker too, but with no node in front of it.
        if _END_OF_NODE.search(span.read(start, marker - start)):
            yield seal_whole(Format.HCF, span, Seal.HCF, Kind.HCF)
            return


FORMAT = HostFormat(_MARKERS, _open)

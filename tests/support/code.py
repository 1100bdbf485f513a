"""The device code that tests place in files of their own."""

from scripts.samples.containers import iter_entries
from tests.support import get_sides, read_golden


def get_payload(path, start):
    return next(
        payload for _, payload in iter_entries(read_golden(path)) if payload.lstrip().startswith(start)
    )


# The kernel `pick` differs between them, and `other` does not.
OLD, NEW = (read_golden(f"cuda-stack-frame/{side}/frame.fatbin") for side in ("left", "right"))
# The same cubins and PTX, with zstd and without.
PACKED, RAW = (read_golden(f"cuda-size-vs-none/{side}/axpy.fatbin") for side in ("left", "right"))
PTX = get_payload("cuda-size-vs-none/right/axpy.fatbin", (b"//", b".version")).rstrip(b"\0")
CHANGED_PTX = PTX.replace(b"ret;", b"exit;")
# Two code objects for gfx1036, cut out of their bundles.
ONE, OTHER = (
    read_golden(f"hip-diff-{path}")[4096:]
    for path in ("constant/right/score.hsaco", "relocation/right/k.hsaco")
)
HOST = b"\0host code\0"
# Golden pairs that are identical, normalised-identical and differing.
SAME, NOISY, CHANGED = map(get_sides, ("cuda-size-vs-none", "hip-hsaco-on-off", "cuda-stack-frame"))

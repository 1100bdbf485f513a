"""Which images are raw, which flag would compress them, and which no flag can.

Measured on nvcc 12.2 to 13.5, clang 19 and 22, and icpx 2025.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator

from equiv.audit.contents import is_opaque, is_stub, iter_code
from equiv.model import Build, Codec, Container, Image
from equiv.ordering import natural
from equiv.results.gates import Answer, Compression, Gate, Raw

_SMALLEST_COMPRESSED_SYCL_IMAGE = 512

_NVCC_MODE = (
    "nvcc's default, speed and balance leave cubins raw: add --compress-mode=size or -Xfatbin=-compress-all",
    "clang ignores --offload-compress for CUDA: add -Xcuda-fatbinary --compress-all",
)
_NVCC_OFF = (
    "give nvcc --compress-mode=size, in place of -no-compress or --compress-mode=none",
    _NVCC_MODE[1],
)
_HIP = ("give clang --offload-compress on the compile line (with -fgpu-rdc, on the link line)",)
_SYCL = ("give icpx --offload-compress on the link line (with -fno-sycl-rdc, on the compile line too)",)
_KPACK = ("write the kpack archive with the scheme zstd-per-kernel",)
_BARE = ("only a container is compressed: build a fatbin or a bundle, or --exclude what does not ship",)
_CURES = {"bundle": _HIP, "text-bundle": _HIP, "sycl": _SYCL, "kpack": _KPACK}


def survey(build: Build) -> Compression:
    compressed, raw, exempt = 0, [], Counter[str]()
    for container in build.containers:
        if is_stub(container):
            exempt["link stub"] += len(container.images)
            continue
        cure = _get_cure(container)
        for image in iter_code(container):
            if image.storage.codec is not Codec.NONE:
                compressed += image.storage.codec is not Codec.UNKNOWN
            elif reason := _get_exemption(container, image):
                exempt[reason] += 1
            elif not is_opaque(image):
                raw.append(Raw(image, cure))
    return Compression(compressed, tuple(raw), dict(sorted(exempt.items())))


def require_compressed(found: Compression) -> Gate:
    exempt = ", ".join(f"{reason} ({number})" for reason, number in found.exempt.items())
    if found.raw:
        raw = len(found.raw)
        message = f"{raw} of {found.compressed + raw} images {'is' if raw == 1 else 'are'} raw"
        return Gate("compressed", Answer.FAILED, message, tuple(_iter_details(found)))
    if found.compressed:
        message = f"every image is compressed{f'; exempt: {exempt}' if exempt else ''}"
        return Gate("compressed", Answer.PASSED, message)
    if exempt:
        return Gate("compressed", Answer.FAILED, f"nothing is compressed, and no flag compresses: {exempt}")
    return Gate("compressed", Answer.UNKNOWN, "no image was read")


def _get_exemption(container: Container, image: Image) -> str:
    if container.format == "intel-openmp" or ("producer", "openmp") in image.attributes:
        return "OpenMP image"
    if image.kind == "bitcode" or container.format in ("object-bundle", "offload-binary"):
        return "unlinked device code"
    if container.format == "sycl" and image.storage.stored_size < _SMALLEST_COMPRESSED_SYCL_IMAGE:
        return f"SYCL image under {_SMALLEST_COMPRESSED_SYCL_IMAGE} bytes"
    return ""


def _get_cure(container: Container) -> tuple[str, ...]:
    if container.format != "fatbin":
        return _CURES.get(container.format, _BARE)
    # Every mode but `none` compresses PTX.
    is_off = any(image.kind == "ptx" and image.storage.codec is Codec.NONE for image in container.images)
    return _NVCC_OFF if is_off else _NVCC_MODE


def _iter_details(found: Compression) -> Iterator[str]:
    """The cures come first, since a report may cut the list short."""
    yield from dict.fromkeys(f"cure: {line}" for raw in found.raw for line in raw.cure)
    targets: defaultdict[str, defaultdict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for image, _ in found.raw:
        targets[image.file][image.kind].add(image.target)
    for file, kinds in targets.items():
        listed = (f"{kind} for {', '.join(sorted(kinds[kind], key=natural))}" for kind in sorted(kinds))
        yield f"{file}: {'; '.join(listed)}"

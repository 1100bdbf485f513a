"""The compiler flags that compress each format, and the images that no flag compresses.

Measured on nvcc 12.2 to 13.5, clang 19 and 22, and icpx 2025.
"""

from equiv.model import Codec, Container, Format, Image, Kind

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
_CURES: dict[str, tuple[str, ...]] = {
    Format.BUNDLE: _HIP,
    Format.TEXT_BUNDLE: _HIP,
    Format.SYCL: _SYCL,
    Format.KPACK: _KPACK,
}


def get_exemption(container: Container, image: Image) -> str:
    if container.format == Format.INTEL_OPENMP or ("producer", "openmp") in image.attributes:
        return "OpenMP image"
    if image.kind == Kind.BITCODE or container.format in (Format.OBJECT_BUNDLE, Format.OFFLOAD_BINARY):
        return "unlinked device code"
    if container.format == Format.SYCL and image.storage.stored_size < _SMALLEST_COMPRESSED_SYCL_IMAGE:
        return f"SYCL image under {_SMALLEST_COMPRESSED_SYCL_IMAGE} bytes"
    return ""


def get_cure(container: Container) -> tuple[str, ...]:
    if container.format != Format.FATBIN:
        return _CURES.get(container.format, _BARE)
    # Every mode but `none` compresses PTX.
    is_off = any(image.kind == Kind.PTX and image.storage.codec is Codec.NONE for image in container.images)
    return _NVCC_OFF if is_off else _NVCC_MODE

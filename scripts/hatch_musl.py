"""Keeps ahocorasick-rs out of an install on musl, where it has no wheel and would take Rust to build.

No environment marker tells musl from glibc. equiv is built by the Python that installs it, which can tell.
"""

from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging.tags import platform_tags


class MuslHook(MetadataHookInterface):
    def update(self, metadata: dict) -> None:
        if any(tag.startswith("musllinux") for tag in platform_tags()):
            metadata["dependencies"] = [
                requirement
                for requirement in metadata["dependencies"]
                if not requirement.startswith("ahocorasick-rs")
            ]

"""Where the compilers and vendor tools are, and the environment to run them in.

`python -m scripts.install_toolchains` puts them there.
"""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

ROOT = Path(os.environ.get("EQUIV_TOOLCHAINS") or Path.home() / ".cache/equiv/toolchains").absolute()
PIP_PREFIX = ROOT / "pip"
CONDA_PREFIX = ROOT / "conda"
NEWEST_PYTHON_PREFIX = ROOT / "python"
CUDA_HOME = ROOT / "cuda"
"""A link to the toolkit that NVIDIA's wheels lay out under `PIP_PREFIX`."""
LLVM_HOME = Path("/usr/lib/llvm-22")

_SYSTEM = Path("/usr/bin")
_TOOLS_BY_FOLDER = {
    CUDA_HOME / "bin": "nvcc bin2c cuobjdump fatbinary nvdisasm",
    LLVM_HOME / "bin": "clang clang++ clang-offload-bundler ld.lld llvm-ar llvm-dis llvm-objcopy "
    "llvm-objdump llvm-offload-binary llvm-readelf",
    PIP_PREFIX / "bin": "meson",
    _SYSTEM: "ar chromedriver chromium cmake g++ gcc ninja ocloc spirv-dis",
    CONDA_PREFIX / "bin": "actionlint icpx",
    CONDA_PREFIX / "bin/compiler": "clang-offload-extract",
}
"""In the order of the search path: Intel's folders come last, since they hold another clang and lld."""

TOOLS = {name: folder / name for folder, names in _TOOLS_BY_FOLDER.items() for name in names.split()}

# Each of these would change what a build makes, or which toolkit makes it.
_BUILD_SETTINGS = frozenset(
    {"CC", "CFLAGS", "CXX", "CXXFLAGS", "LDFLAGS", "CUDACXX", "CUDAFLAGS", "CUDAARCHS", "CUDA_ROOT"}
    | {"NVCC_APPEND_FLAGS", "NVCC_PREPEND_FLAGS", "NVCC_CCBIN", "COMPRESSED_BUNDLE_FORMAT_VERSION"}
)


class ToolError(Exception):
    """A tool is missing, or it failed."""


def get_tool(name: str) -> Path:
    path = TOOLS[name]
    if not shutil.which(path):
        raise ToolError(f"{name} is not at {path}: run `python -m scripts.install_toolchains`")
    return path


def environment() -> dict[str, str]:
    """The caller's environment, in which every tool's bare name means the installed one.

    The whole set must be there, or a build system would quietly take another version from the machine.
    """
    for name in TOOLS:
        get_tool(name)
    inherited = {name: value for name, value in os.environ.items() if name not in _BUILD_SETTINGS}
    return inherited | {
        "PATH": os.pathsep.join([*map(str, _TOOLS_BY_FOLDER), os.environ.get("PATH", os.defpath)]),
        "CUDA_HOME": str(CUDA_HOME),
        "CUDA_PATH": str(CUDA_HOME),
    }


def run(*command: str | Path, cwd: Path | None = None) -> str:
    """Run a command in `environment()` and give back its standard output."""
    words = [str(word) for word in command]
    done = subprocess.run(words, cwd=cwd, env=environment(), capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise ToolError(
            f"`{shlex.join(words)}` in {cwd or Path.cwd()} exited {done.returncode}:\n"
            f"{done.stdout}{done.stderr}"
        )
    return done.stdout

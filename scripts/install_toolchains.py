"""Install the compilers and tools of the live suite, on Debian 12.

System packages come from apt, as root or through sudo. The rest goes into $EQUIV_TOOLCHAINS, by default
~/.cache/equiv/toolchains, which every checkout shares. What is already there is left alone.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from scripts.toolchains import (
    CONDA_PREFIX,
    CUDA_HOME,
    NEWEST_PYTHON_PREFIX,
    PIP_PREFIX,
    ROOT,
    ToolError,
    environment,
)

APT_PACKAGES = (
    "chromium",
    "chromium-driver",
    "clang-22",
    "clang-tools-22",
    "cmake",
    "g++",
    "intel-opencl-icd",  # for ocloc
    "lld-22",
    "llvm-22",
    "ninja-build",
    "python3-venv",
    "spirv-headers",
    "spirv-tools",
)
PIP_PACKAGES = (
    "meson>=1.8",
    "nvidia-cuda-cccl==13.*",
    "nvidia-cuda-crt==13.4.*",
    "nvidia-cuda-cuobjdump==13.4.*",
    "nvidia-cuda-nvcc==13.4.*",
    "nvidia-cuda-nvdisasm==13.4.*",
    "nvidia-cuda-runtime==13.4.*",
    "nvidia-nvvm==13.4.*",
)
CONDA_PACKAGES = {
    CONDA_PREFIX: ("actionlint", "dpcpp_linux-64=2025.3.*"),
    NEWEST_PYTHON_PREFIX: ("python=3.15",),
}

# The wheels leave out the links of a toolkit that nvcc, clang and the build systems look for.
CUDA_LINKS = {
    "lib64": "lib",
    "lib/libcudart.so": "libcudart.so.13",
    "nvvm/lib64/libnvvm.so": "../../lib/libnvvm.so.4",
}


def run(*command: str | Path) -> None:
    words = [str(word) for word in command]
    print("+", shlex.join(words), flush=True)
    if status := subprocess.run(words, stdin=subprocess.DEVNULL).returncode:
        raise ToolError(f"`{shlex.join(words)}` exited {status}")


def require(program: str, purpose: str) -> None:
    if not shutil.which(program):
        raise ToolError(f"{program} is needed {purpose}: install it, put it on PATH and run this again")


def find_missing_apt_packages() -> list[str]:
    require("dpkg-query", "to list the system's packages, as on Debian 12")
    listing = subprocess.run(
        ["dpkg-query", "--show", "--showformat=${Package} ${db:Status-Status}\n", *APT_PACKAGES],
        capture_output=True,
        text=True,
    ).stdout.splitlines()
    return [package for package in APT_PACKAGES if f"{package} installed" not in listing]


def install_apt_packages(packages: Sequence[str]) -> None:
    apt_get = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get"]
    if os.geteuid() != 0:
        require("sudo", "to install system packages")
        apt_get.insert(0, "sudo")
    run(*apt_get, "update")
    run(*apt_get, "install", "--yes", "--no-install-recommends", *packages)


def install_pip_packages() -> None:
    run(sys.executable, "-m", "venv", PIP_PREFIX)
    run(PIP_PREFIX / "bin/python", "-m", "pip", "install", "--quiet", *PIP_PACKAGES)
    [toolkit] = PIP_PREFIX.glob("lib/python*/site-packages/nvidia/cu13")
    for name, target in CUDA_LINKS.items():
        link(toolkit / name, target)
    link(CUDA_HOME, toolkit)


def install_conda_packages(prefix: Path) -> None:
    run(
        *("micromamba", "create", "--yes", "--quiet", "--prefix", prefix),
        *("--override-channels", "--channel", "conda-forge", *CONDA_PACKAGES[prefix]),
    )


def link(path: Path, target: str | Path) -> None:
    path.parent.mkdir(exist_ok=True)
    path.unlink(missing_ok=True)
    path.symlink_to(target)


def receipt(prefix: Path) -> Path:
    """Lists what was asked for. It is written last, so an interrupted install is made again."""
    return prefix / "installed.txt"


def is_installed(prefix: Path, packages: Sequence[str]) -> bool:
    return receipt(prefix).is_file() and receipt(prefix).read_text().splitlines() == list(packages)


def install_afresh(prefix: Path, packages: Sequence[str], install: Callable[[], None]) -> None:
    if prefix.exists():
        shutil.rmtree(prefix)
    install()
    receipt(prefix).write_text("".join(f"{package}\n" for package in packages))


def install() -> None:
    conda_prefixes = [prefix for prefix, wanted in CONDA_PACKAGES.items() if not is_installed(prefix, wanted)]
    if conda_prefixes:
        require("micromamba", "to install icpx, actionlint and the newest Python from conda-forge")
    if missing := find_missing_apt_packages():
        install_apt_packages(missing)
    ROOT.mkdir(parents=True, exist_ok=True)
    # A virtual environment stops working when the Python that made it is removed.
    if not (is_installed(PIP_PREFIX, PIP_PACKAGES) and (PIP_PREFIX / "bin/python").exists()):
        install_afresh(PIP_PREFIX, PIP_PACKAGES, install_pip_packages)
    for prefix in conda_prefixes:
        install_afresh(prefix, CONDA_PACKAGES[prefix], partial(install_conda_packages, prefix))
    environment()


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    try:
        install()
    except ToolError as error:
        sys.exit(f"error: {error}")
    print(f"The toolchains are ready in {ROOT}")


if __name__ == "__main__":
    main()

"""The gates on one build."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from equiv.audit import loading
from equiv.audit.compression import require_compressed, survey
from equiv.audit.contents import allow_for, list_problems, warn_of_no_kernels, warn_of_suspects
from equiv.audit.storage import summarise
from equiv.audit.targets import parse_targets, require_targets
from equiv.gpus.runtimes import CUDA, ROCM, RUNTIMES
from equiv.gpus.targets import Wanted
from equiv.model import Build
from equiv.results.check import Check, Details


class Demands(NamedTuple):
    compressed: bool
    targets: tuple[Wanted, ...]
    versions: Mapping[str, str]
    """Of each runtime that the build must load on."""


def parse_demands(compressed: bool, targets: Sequence[str], cuda_driver: object, rocm: object) -> Demands:
    """Apart from `check_build`, so that a typing error is told before a long scan."""
    given = {CUDA: cuda_driver, ROCM: rocm}
    versions = {name: loading.parse_version(name, text) for name, text in given.items() if text is not None}
    return Demands(compressed, parse_targets(targets), versions)


def check_build(build: Build, demands: Demands) -> Check:
    found, needs, problems = survey(build), loading.find_needs(build), list_problems(build)
    gates, warnings = [], [*warn_of_suspects(build), *warn_of_no_kernels(build)]
    if demands.compressed:
        gates.append(require_compressed(found))
    if demands.targets:
        gate, notices = require_targets(build, demands.targets)
        gates.append(gate)
        warnings += notices
    gates += (loading.require_loading(needs, *demand) for demand in demands.versions.items())
    warnings += loading.warn_of_fallbacks(build, demands.versions)
    floors = tuple(filter(None, (loading.get_highest(needs, runtime) for runtime in RUNTIMES)))
    return Check(
        tuple(allow_for(problems, gate) for gate in gates),
        problems,
        tuple(warnings),
        build,
        Details(summarise(build, found), found, floors),
    )

"""The `equiv_baseline` fixture and `--equiv-update`.

pytest loads this module in every run of every project, so the rest of equiv is imported only on use.
"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from equiv import api

_UPDATE = "--equiv-update"
_OUTDATED = "equiv_outdated_baseline"
_CURE = f"If this build is right, run pytest {_UPDATE} and commit the baseline."
_WRITTEN = pytest.StashKey[set[Path]]()
_UPDATED = pytest.StashKey[set[Path]]()
"""Those too that were right as they were."""
_PROCESS = pytest.StashKey[int | None]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("equiv").addoption(
        _UPDATE, action="store_true", help="write the baselines of equiv_baseline from the current build"
    )


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    """An update runs in one process, or each worker of xdist would write a shared baseline anew."""
    config.stash[_PROCESS] = None if hasattr(config, "workerinput") else os.getpid()
    if config.getoption(_UPDATE) and hasattr(config.option, "tx"):
        config.option.numprocesses, config.option.dist, config.option.tx = 0, "no", []


def pytest_terminal_summary(terminalreporter: "pytest.TerminalReporter", config: pytest.Config) -> None:
    if config.getoption(_UPDATE):
        written = config.stash.get(_WRITTEN, set())
        for line in [f"wrote {path}" for path in sorted(written)] or ["wrote no baseline"]:
            terminalreporter.write_line(f"equiv {line}")
    noted = (
        each
        for report in terminalreporter.getreports("passed")
        for each in getattr(report, "user_properties", ())
    )
    for path in sorted({str(value) for name, value in noted if name == _OUTDATED}):
        terminalreporter.write_line(f"equiv: {path} is out of date. {_CURE}")


@pytest.fixture
def equiv_baseline(request: pytest.FixtureRequest) -> Callable[..., None]:
    """`equiv_baseline(build, baseline, **options)` fails unless the build has the baseline's device code.

    A relative `baseline` starts at the folder of the test's file. `--equiv-update` writes it.
    The options are those of `equiv.compare`. With `review=True` it fails only if a kernel got worse, and
    they are those of `equiv.review`. The nearest policy file gives those that are left out.
    """

    def check(build: "api.Path", baseline: "api.Path", *, review: bool = False, **options: Any) -> None:
        __tracebackhide__ = True
        from equiv import api, policy
        from equiv.errors import EquivError
        from equiv.reports.screen import printable

        path = request.path.parent / baseline
        # Builds that share a baseline must agree with the first, or an update would hide their difference.
        updated = request.config.stash.setdefault(_UPDATED, set())
        written = request.config.stash.setdefault(_WRITTEN, set())
        is_update = request.config.getoption(_UPDATE)
        try:
            if "config" not in options:
                options["config"] = policy.find() or policy.find(str(request.path.parent))
            if found := api.read_policy(options["config"]):
                options = {**found.settings["review" if review else "compare"], **options}
            if is_update and request.config.stash[_PROCESS] != os.getpid():
                raise EquivError(
                    f"{_UPDATE} needs all tests in one process, to see that builds which share a baseline "
                    "agree: run it without --forked or the like"
                )
            if is_update and path.resolve() not in updated:
                if _update(build, path, review, options):
                    written.add(path.resolve())
                updated.add(path.resolve())
            elif path.exists():
                # The first test to share it may have had no use for the figures that it lacks.
                is_outdated = is_update and review and not api.baselines.knows_all_figures(path)
                if (
                    is_outdated
                    and _is_equivalent(path, build, options)
                    and _update(build, path, review, options)
                ):
                    written.add(path.resolve())
                if _hold_against(path, build, review, options):
                    # Unlike a warning, this fails no run with `-W error`, and it comes back from xdist.
                    request.node.user_properties.append((_OUTDATED, str(path)))
            else:
                raise EquivError(f"there is no baseline {path}: run pytest {_UPDATE} and commit that file")
        except AssertionError as failure:
            message = str(failure) if is_update else f"{failure}\n\n{_CURE}"
        except EquivError as error:
            message = printable(str(error))
        else:
            return
        # Raised out here, it has no chained exception that would bring equiv's frames along.
        raise AssertionError(message)

    return check


def _hold_against(baseline: Path, build: "api.Path", review: bool, options: dict[str, Any]) -> bool:
    """Raises `AssertionError` unless the build passes. Returns whether the baseline is out of date."""
    from equiv import api
    from equiv.results.review import OUTDATED_BASELINE, Review

    result = api.review(baseline, build, **options) if review else api.compare(baseline, build, **options)
    if not result:
        from equiv.reports import fixture

        raise AssertionError(fixture.render(result))
    return isinstance(result, Review) and OUTDATED_BASELINE in result.details.warnings


def _is_equivalent(baseline: Path, build: "api.Path", options: dict[str, Any]) -> bool:
    from equiv import api

    names = api.CompareOptions.__annotations__
    return api.compare(baseline, build, **{name: options[name] for name in options if name in names}).passed


def _update(build: "api.Path", baseline: Path, review: bool, options: dict[str, Any]) -> bool:
    """Whether it wrote. The old baseline stays if it still holds, or if the build fails the new one."""
    from tempfile import TemporaryDirectory

    from equiv import api
    from equiv.errors import EquivError
    from equiv.output import require_not_inputs, write_atomically

    require_not_inputs([str(baseline)], [os.fspath(build)])
    if baseline.exists() and not api.is_snapshot(baseline):
        raise EquivError(f"{baseline} is not a snapshot, and will not be overwritten")
    # Against its own snapshot, a build is never the only side that is compressed.
    options = options if review else {**options, "expect_compressed": None}
    common = {name: value for name, value in options.items() if name in api.Options.__annotations__}
    with TemporaryDirectory() as folder:
        candidate = Path(folder, baseline.name)
        api.take_snapshot(build, candidate, options.get("path_map", ()), **common)
        try:
            _hold_against(candidate, build, review, options)
        except AssertionError as failure:
            raise AssertionError(f"{failure}\n\n{baseline} was not written.") from None
        if (
            baseline.exists()
            and api.baselines.has_same_scope(baseline, candidate)
            and (not review or api.baselines.knows_all_figures(baseline))
            and _is_equivalent(baseline, build, options)
        ):
            return False
        write_atomically(str(baseline), candidate.read_bytes())
        return True

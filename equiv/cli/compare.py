import argparse
import os
from collections.abc import Mapping

from equiv import api
from equiv.cli import options, terminal
from equiv.errors import EquivError
from equiv.output import iter_inputs, require_not_inputs, write_atomically
from equiv.results.comparison import Comparison
from equiv.results.gates import Answer

_FILE_FORMATS = {"json": "JSON", "markdown": "Markdown", "junit": "JUnit XML", "html": "an HTML page"}
# GitHub drops the whole summary of a step if it is any larger.
_LARGEST_STEP_SUMMARY = 1 << 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("left", metavar="LEFT", help=options.BUILD_HELP)
    parser.add_argument("right", metavar="RIGHT", help="the same")
    options.add_subset(parser)
    options.add_path_map(parser)
    options.add_format(parser, "markdown", "junit", "html")
    gates = parser.add_argument_group("gates, which can fail a run whatever its verdict")
    gates.add_argument("--exact", action="store_true", help="only `identical` passes")
    gates.add_argument(
        "--expect-compressed", choices=("left", "right"), help="that side is compressed and the other is not"
    )
    options.add_list(
        gates, "--targets", "LIST", "both sides have these targets and no others, such as sm_80,sm_90,gfx1036"
    )
    files = parser.add_argument_group(
        "reports to write as well", "FILE is replaced, except that $GITHUB_STEP_SUMMARY is appended to."
    )
    for name, title in _FILE_FORMATS.items():
        files.add_argument(f"--{name}", metavar="FILE", help=title)
    options.add_common(parser)


def run(arguments: argparse.Namespace) -> Answer:
    files = {name: path for name in _FILE_FORMATS if (path := getattr(arguments, name)) is not None}
    _require_own_files(files)
    require_not_inputs(files.values(), [arguments.left, arguments.right])
    with options.using_options(arguments) as common:
        result = api.compare(
            arguments.left,
            arguments.right,
            subset=arguments.subset,
            exact=arguments.exact,
            expect_compressed=arguments.expect_compressed,
            targets=arguments.targets,
            path_map=arguments.path_map,
            **common,
        )
    # One report that cannot be written costs neither the others nor the verdict.
    errors = []
    for name, path in files.items():
        try:
            _write(name, path, result)
        except EquivError as error:
            errors.append(str(error))
    terminal.print_report(terminal.render("compare", arguments.format, result, arguments.verbose))
    if errors:
        raise EquivError("; ".join(errors))
    return result.answer


def _require_own_files(files: Mapping[str, str]) -> None:
    users: dict[str, str] = {}
    for name, path in files.items():
        if not path:
            raise EquivError(f"--{name} was given an empty file name: is a variable not set?")
        if (user := users.setdefault(os.path.realpath(path), name)) != name:
            raise EquivError(f"--{user} and --{name} would both write {path}")


def _write(name: str, path: str, result: Comparison) -> None:
    summary = os.environ.get("GITHUB_STEP_SUMMARY")
    if summary and os.path.realpath(path) == os.path.realpath(summary):
        _append_to_summary(name, path, result)
        return
    if os.path.isfile(path):
        require_not_inputs([path], [*iter_inputs(result.left), *iter_inputs(result.right)])
    write_atomically(path, terminal.render("compare", name, result).encode())


def _append_to_summary(name: str, path: str, result: Comparison) -> None:
    """In place, since other commands write there too and in a container the file is a mount."""
    from equiv.reports.compare import markdown

    try:
        with open(path, "ab") as file:
            used = os.fstat(file.fileno()).st_size
            # Without a blank line, the report would run on in whatever block came before.
            gap = b"\n\n" if used else b""
            room = _LARGEST_STEP_SUMMARY - used - len(gap)
            if name == "markdown":
                report = markdown.render(result, min(room, markdown.MOST_BYTES))
            else:
                report = terminal.render("compare", name, result)
            if len(content := report.encode()) > room:
                raise EquivError(f"cannot write {path}: it would pass 1 MiB, and GitHub would drop all of it")
            file.write(gap + content)
    except OSError as error:
        raise EquivError(f"cannot write {path}: {error.strerror}") from error

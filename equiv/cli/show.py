import argparse
import sys

from equiv import api
from equiv.cli import options, terminal
from equiv.reports.screen import to_text
from equiv.reports.show import json as show_json
from equiv.reports.show import text as show_text
from equiv.results.gates import Answer
from equiv.results.show import UnclearName


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exit status: 0 unchanged, 1 changed, 2 no proof either way, a snapshot or a usage error."
    parser.add_argument("left", metavar="LEFT", help="a folder, a file or a package")
    parser.add_argument("right", metavar="RIGHT", help="the other build, in any of these forms")
    parser.add_argument(
        "kernel",
        metavar="KERNEL",
        help="a kernel, device function or variable: its symbol, its demangled name or a substring",
    )
    parser.add_argument("--target", default="", help="only this target, such as sm_90 or gfx90a")
    options.add_subset(parser)
    options.add_path_map(parser)
    options.add_format(parser)
    options.add_common(parser)


def run(arguments: argparse.Namespace) -> Answer:
    try:
        with options.using_options(arguments) as common:
            result = api.show(
                arguments.left,
                arguments.right,
                arguments.kernel,
                arguments.target,
                arguments.subset,
                arguments.path_map,
                **common,
            )
    except UnclearName as error:
        print(to_text(show_text.render_candidates(error, arguments.verbose)), end="", file=sys.stderr)
        return Answer.UNKNOWN
    is_json = arguments.format == "json"
    terminal.print_report(
        show_json.render(result) if is_json else show_text.render(result, arguments.verbose)
    )
    return result.answer

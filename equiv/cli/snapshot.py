import argparse
import sys

from equiv import api
from equiv.cli import options, terminal
from equiv.errors import EquivError
from equiv.output import is_standard_output
from equiv.reports.list import json as list_json
from equiv.reports.list import text as list_text
from equiv.reports.screen import to_text
from equiv.results.gates import Answer, get_build_answer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help=options.BUILD_HELP)
    parser.add_argument(
        "-o",
        "--output",
        required=True,
        metavar="FILE",
        help="the JSON file to write, compressed if it ends in .gz or .zst; - for standard output",
    )
    options.add_path_map(parser)
    options.add_format(parser)
    options.add_common(parser)


def run(arguments: argparse.Namespace) -> Answer:
    if not arguments.output:
        raise EquivError("-o was given an empty file name: is a variable not set?")
    file = None if arguments.output == "-" or is_standard_output(arguments.output) else arguments.output
    with options.using_options(arguments) as common:
        build, content, is_written = api.take_snapshot(arguments.path, file, arguments.path_map, **common)
    screen = list(list_text.render_totals(build, arguments.verbose, file if file and is_written else ""))
    if build.problems and (is_written or not file):
        screen.append(f"{file or 'The snapshot'} records these problems, so no comparison with it will pass.")
    is_json = arguments.format == "json"
    if file:
        terminal.print_report(list_json.render(build) if is_json else screen)
    else:
        terminal.print_report(content.decode())
        print(list_json.render(build) if is_json else to_text(screen), end="", file=sys.stderr)
    if file and not is_written:
        raise EquivError(
            f"{file} was left as it was, since a snapshot with problems never replaces one without. "
            "Fix them or leave those files out with --exclude, and run this again"
        )
    return get_build_answer(build)

import argparse

from equiv import api
from equiv.cli import options, terminal
from equiv.cli.list import get_status
from equiv.reports.size import json as size_json
from equiv.reports.size import text as size_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help=options.BUILD_HELP)
    parser.add_argument(
        "other", metavar="OTHER", nargs="?", help="a second build, to see what grew and shrank"
    )
    options.add_format(parser)
    options.add_common(parser)


def run(arguments: argparse.Namespace) -> int:
    with options.using_options(arguments) as common:
        report = api.measure(arguments.path, arguments.other, **common)
    if arguments.format == "json":
        terminal.print_text(size_json.render(report))
    else:
        terminal.print_screen(size_text.render(report, arguments.verbose))
    return max(get_status(sizes.build) for sizes in report.builds)

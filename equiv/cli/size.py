import argparse

from equiv import api
from equiv.cli import options, terminal
from equiv.results.gates import Answer, get_build_answer, get_worst_answer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help=options.BUILD_HELP)
    parser.add_argument(
        "other", metavar="OTHER", nargs="?", help="a second build, to see what grew and shrank"
    )
    options.add_format(parser)
    options.add_common(parser)


def run(arguments: argparse.Namespace) -> Answer:
    with options.using_options(arguments) as common:
        report = api.measure(arguments.path, arguments.other, **common)
    terminal.print_report(terminal.render("size", arguments.format, report, arguments.verbose))
    return get_worst_answer(get_build_answer(sizes.build) for sizes in report.builds)

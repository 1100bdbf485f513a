import argparse

from equiv import api
from equiv.cli import options, terminal
from equiv.results.gates import Answer, get_build_answer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help=options.BUILD_HELP)
    options.add_format(parser)
    options.add_common(parser)


def run(arguments: argparse.Namespace) -> Answer:
    with options.using_options(arguments) as common:
        build = api.scan(arguments.path, **common)
    terminal.print_report(terminal.render("list", arguments.format, build, arguments.verbose))
    return get_build_answer(build)

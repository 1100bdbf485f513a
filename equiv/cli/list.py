import argparse

from equiv import api
from equiv.cli import options, terminal
from equiv.reports.list import json as list_json
from equiv.reports.list import text as list_text
from equiv.results.gates import Answer, get_build_answer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help=options.BUILD_HELP)
    options.add_format(parser)
    options.add_common(parser)


def run(arguments: argparse.Namespace) -> Answer:
    with options.using_options(arguments) as common:
        build = api.scan(arguments.path, **common)
    if arguments.format == "json":
        terminal.print_report(list_json.render(build))
    else:
        terminal.print_report(list_text.render_table(build, arguments.verbose))
    return get_build_answer(build)

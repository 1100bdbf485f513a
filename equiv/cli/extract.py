import argparse

from equiv import api
from equiv.cli import options, terminal
from equiv.reports.list import json as list_json
from equiv.reports.list import text as list_text
from equiv.results.gates import Answer, get_build_answer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help="a folder, a file or a package")
    parser.add_argument("-o", "--output", required=True, metavar="DIR", help="the folder to write into")
    options.add_format(parser)
    options.add_common(parser)


def run(arguments: argparse.Namespace) -> Answer:
    with options.using_options(arguments) as common:
        build, names = api.extract(arguments.path, arguments.output, **common)
    if arguments.format == "json":
        terminal.print_report(list_json.render(build, names))
    else:
        written = filter(None, names) if arguments.verbose else ()
        terminal.print_report(
            [*written, *list_text.render_totals(build, arguments.verbose, arguments.output)]
        )
    return get_build_answer(build)

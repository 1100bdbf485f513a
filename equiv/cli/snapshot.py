import argparse

from equiv import api
from equiv.cli import options, terminal
from equiv.cli.list import get_status
from equiv.reports import listing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help=options.BUILD_HELP)
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="the JSON file to write")
    options.add_path_map(parser)
    options.add_format(parser)
    options.add_common(parser)


def run(arguments: argparse.Namespace) -> int:
    with options.using_options(arguments) as common:
        build = api.take_snapshot(arguments.path, arguments.output, arguments.path_map, **common)
    if arguments.format == "json":
        terminal.print_text(listing.render_json(build))
    else:
        screen = list(listing.render_totals(build, arguments.verbose, arguments.output))
        if build.problems:
            screen.append(f"{arguments.output} records these problems, so no comparison with it will pass.")
        terminal.print_screen(screen)
    return get_status(build)

import argparse

from equiv import api
from equiv.cli import options, terminal
from equiv.model import Build
from equiv.reports.list import text as listing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help=options.BUILD_HELP)
    options.add_format(parser)
    options.add_common(parser)


def run(arguments: argparse.Namespace) -> int:
    with options.using_options(arguments) as common:
        build = api.scan(arguments.path, **common)
    if arguments.format == "json":
        terminal.print_text(listing.render_json(build))
    else:
        terminal.print_screen(listing.render_table(build, arguments.verbose))
    return get_status(build)


def get_status(build: Build) -> int:
    return 0 if build.images and not build.problems else 2

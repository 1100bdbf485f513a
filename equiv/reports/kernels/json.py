"""Every row, one to a line, for scripts. Its keys are a promise: see `equiv/schemas/kernels.json`."""

import json
from collections.abc import Iterator

from equiv.json_text import escape_stray_bytes, hide_runner_commands
from equiv.reports import json_parts
from equiv.reports.kernels.batches import iter_batches
from equiv.results.kernels import KernelReport


def render(report: KernelReport) -> Iterator[str]:
    build = report.build
    document = {
        "path": build.path,
        "block_size": report.block_size,
        "images_not_taken_apart": report.closed,
        "problems": json_parts.describe_problems(build.problems),
        **json_parts.describe_omissions(build),
        "kernels": [],
    }
    before, _, after = json_parts.dump(document).rpartition("]")
    yield before
    for number, batch in enumerate(iter_batches(report.rows)):
        text = ",".join(f"\n  {json.dumps(row._asdict())}" for row in batch)
        yield "," * bool(number) + hide_runner_commands(escape_stray_bytes(text))
    yield f"\n ]{after}"

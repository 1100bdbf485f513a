"""The gates on one build, for scripts. Its keys are a promise: see `equiv/schemas/check.json`."""

from equiv.reports import json_parts
from equiv.results.check import Check


def render(result: Check) -> str:
    build, (stored, compression, floors) = result.build, result.details
    document = {
        "passed": result.passed,
        "answer": result.answer.name.lower(),
        "gates": json_parts.describe_gates(result.gates),
        "problems": json_parts.describe_problems(result.problems),
        "warnings": json_parts.describe_warnings(result.warnings),
        **json_parts.describe_build(build, stored),
        "floors": [
            {"runtime": floor.runtime, "version": floor.loads or None, "cause": floor.form}
            for floor in floors
        ],
        "raw": [
            {
                "file": image.file,
                "container": image.container,
                "kind": image.kind,
                "target": image.target,
                "cure": "; ".join(cure),
            }
            for image, cure in compression.raw
        ],
        "exempt": compression.exempt,
        **json_parts.describe_omissions(build),
    }
    return json_parts.dump(document)

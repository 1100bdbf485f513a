"""JUnit XML, from the cases of `compare` or `review`."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from equiv.reports.screen import Screen, printable, to_text
from equiv.results.gates import Answer

_TAGS = {Answer.FAILED: "failure", Answer.UNKNOWN: "error"}


class Case(NamedTuple):
    group: str
    name: str
    answer: Answer
    type: str
    message: str
    body: Screen = ()


def dump(cases: Sequence[Case]) -> str:
    tags = Counter(_TAGS.get(case.answer) for case in cases)
    totals = {"tests": str(len(cases)), "failures": str(tags["failure"]), "errors": str(tags["error"])}
    root = Element("testsuites", totals, name="equiv")
    suite = SubElement(root, "testsuite", totals, name="equiv", skipped="0", time="0")
    # GitLab shows only one of the cases that share a name.
    uses: Counter[tuple[str, str]] = Counter()
    for case in cases:
        name = printable(case.name)
        uses[case.group, name] += 1
        name += f" ({uses[case.group, name]})" if uses[case.group, name] > 1 else ""
        element = SubElement(suite, "testcase", classname=case.group, name=name, time="0")
        text = to_text(case.body or [case.message])
        if tag := _TAGS.get(case.answer):
            SubElement(element, tag, type=printable(case.type), message=printable(case.message)).text = text
        else:
            SubElement(element, "system-out").text = text
    indent(root)
    # Character references keep it valid on a standard output of any encoding.
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "us-ascii").decode()}\n'

"""One kernel that changes in many files, with other figures in each."""

from xml.etree import ElementTree

import equiv
from equiv.reports.compare import junit
from scripts.benchmark.growth_inputs import changed_files


def render(tmp_path, count):
    folder = changed_files(tmp_path, count)
    return junit.render(equiv.compare(folder / "left", folder / "right", jobs=1))


def test_each_case_has_only_the_figures_of_its_own_file(tmp_path):
    cases = ElementTree.fromstring(render(tmp_path, 5).encode()).findall(".//*[@classname='equiv.files']")
    notes = {case.get("name"): case[0].text.splitlines()[2:] for case in cases}
    assert notes == {
        f"{number}.fatbin": [
            f"    stack frame {8 * number + 8} -> {8 * number + 48} bytes; code changed on sm_86"
        ]
        for number in range(5)
    }


def test_ten_times_the_files_give_ten_times_the_report(tmp_path):
    assert len(render(tmp_path, 100)) < 11 * len(render(tmp_path, 10))

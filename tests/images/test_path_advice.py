"""The `--path-map` that a report advises."""

import pytest

import equiv
from equiv.images.path_advice import advise
from tests.support import get_sides


@pytest.mark.parametrize(
    ("left", "right", "given", "advice"),
    [
        (
            ["/h/a/src/k.cu", "/h/a/inc/k.h", "/usr/x.h"],
            ["/h/b/src/k.cu", "/h/b/inc/k.h", "/usr/x.h"],
            {},
            {"/h/a": "/h/b"},
        ),
        (["/a/x/k.cu", "/a/y/k.cu"], ["/b/x/k.cu", "/b/y/k.cu"], {}, {"/a": "/b"}),
        (["/a/k.cu"], ["/x/a/k.cu"], {}, {"/a": "/x/a"}),
        (["C:\\a\\k.cu"], ["C:\\b\\k.cu"], {}, {"C:\\a": "C:\\b"}),
        (["/a/k.cu", "/c/k.h"], ["/b/k.cu", "/d/k.h"], {"/a": "/b"}, {"/c": "/d"}),
        (["/a/one.cu"], ["/b/other.cu"], {}, {}),
        (["/k.cu"], ["/b/k.cu"], {}, {}),
    ],
)
def test_the_path_map_that_would_help(left, right, given, advice):
    assert dict(advise([(left, right)], tuple(given.items()))) == advice


def test_the_advised_path_map_works():
    sides = get_sides("cuda-assert-path")
    assert equiv.compare(*sides, path_map=dict(equiv.compare(*sides).details.path_map_advice)).passed

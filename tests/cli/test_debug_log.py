"""`EQUIV_LOG=debug`."""

from tests.support import make_tree, run_equiv
from tests.support.code import CHANGED, OLD


def test_the_log_goes_to_standard_error_and_leaves_the_report_alone(monkeypatch):
    monkeypatch.setenv("EQUIV_LOG", "debug")
    logged = run_equiv("compare", *CHANGED)
    assert "equiv: debug: pairing files, round 'path': 1\n" in logged.err
    assert "'frame.fatbin': paired 1 containers by shared kernels" in logged.err
    monkeypatch.setenv("EQUIV_LOG", "")
    quiet = run_equiv("compare", *CHANGED)
    assert (quiet.status, quiet.out, quiet.err) == (logged.status, logged.out, "")


def test_a_name_stays_text_in_the_log(monkeypatch, tmp_path):
    monkeypatch.setenv("EQUIV_LOG", "debug")
    files = {"\x1b[2J##[error]": OLD}
    log = run_equiv("compare", *(make_tree(tmp_path / side, files) for side in "lr")).err
    assert r"\x1b[2J\x23#[error]" in log
    assert ("\x1b" in log, "##[" in log) == (False, False)


def test_another_value_is_an_error(monkeypatch):
    monkeypatch.setenv("EQUIV_LOG", "verbose")
    outcome = run_equiv("compare", *CHANGED)
    assert (outcome.status, outcome.out) == (2, "")
    assert outcome.err == "equiv: EQUIV_LOG is 'verbose': set it to debug, or unset it\n"

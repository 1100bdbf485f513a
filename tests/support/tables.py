"""Looks into the table of a form."""


def get_rows(form):
    return {row.owner: row for row in form.table.iter_rows()}


def get_known_figures(row):
    figures = row.figures._replace(traits=None)
    return {name: value for name, value in figures._asdict().items() if value is not None}


def has_same_code(row, other):
    """The same instructions and data of its own, whatever was renamed."""
    return 0 != row.fingerprint == other.fingerprint or (row.code, row.data) == (other.code, other.data)

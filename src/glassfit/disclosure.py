"""What a file that is shared may hold of the table. docs/model-file.md says what it reveals."""

from glassfit.diagnostics import warn

# A word or a level that fewer rows have may point to a person. Statistical offices usually
# withhold a cell of a published table below the same count.
FEWEST_ROWS = 5


def warn_of_rows(path: object) -> None:
    """Say that the model just saved is of a kind that cannot predict without its training rows."""
    warn(
        f"{path} holds the rows that its model learned from, since it predicts by comparing new "
        "rows with them. Share it only as you would share the table."
    )

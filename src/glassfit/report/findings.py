"""What a page calls each kind of finding, and which kinds put a model's scores in doubt."""

# The gravest first. Each completes "Use this model with care: …".
DOUBTS = {
    "time_order": "it was tested on rows from the times that it learned from",
    "duplicates": "many test rows are copies of training rows",
    "missing_code": "a code for a missing value may have been read as a number",
    "overfitting": "much of its detail is noise",
    "separation": "some rows are predicted perfectly, so some estimates mean nothing",
    "not_converged": "its fit did not reach an optimum",
    "certificate": "its fit proved less than it should",
    "exact_fit": "it fits every row exactly",
    "influential_row": "a single row moves its estimates",
    "overdispersion": "the rows vary more than it allows, so its intervals are too narrow",
    "unequal_variance": "some rows vary more than others, so its intervals may be wrong",
    "not_counts": "it takes amounts for counts, so its intervals may be wrong",
    "few_clusters": "it has too few clusters for its intervals to be sure",
}
_TITLES = {
    "leak": "The answer is given away",
    "no_signal": "No better than a guess",
    "time_order": "Rows are in time order",
    "duplicates": "Repeated rows",
    "missing_code": "A code for missing",
    "overfitting": "It learned noise",
    "imbalance": "A rare class",
    "collinear": "Columns that overlap",
    "certificate": "An unfinished fit",
    "not_converged": "An unfinished fit",
    "separation": "Perfectly predicted rows",
    "aliased": "Terms that repeat others",
    "overdispersion": "More spread than expected",
    "no_overdispersion": "No extra spread",
    "unequal_variance": "Uneven spread",
    "influential_row": "One row weighs heavily",
    "sample": "A sample was used",
    "sampled": "A sample was used",
    "task": "Classes or amounts?",
    "id_column": "An id was left out",
    "text_column": "Free text was left out",
    "constant_column": "A constant was left out",
    "empty_column": "An empty column was left out",
    "set_aside": "Columns were left out",
    "dropped_rows": "Rows were left out",
    "blank_target": "Rows without an answer",
    "no_weight": "Rows without a weight",
    "no_time": "Rows without a time",
    "no_count": "Rows without a count",
    "no_exposure": "Rows without an exposure",
    "imputed": "Blanks were filled in",
    "bad_cells": "Cells that could not be read",
    "censored_cells": "Values at a limit",
    "encoding": "The file's character set",
}


def title_of(code: str) -> str:
    """Most codes read well as words."""
    return _TITLES.get(code, code.replace("_", " ").capitalize())

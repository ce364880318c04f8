"""Every kind of finding: its code, its title, and what it means for a model's scores.

docs/findings.md describes each. A `Finding` can be made only with a code that is listed here.
"""

from typing import Literal, NamedTuple


class FindingKind(NamedTuple):
    code: str
    title: str
    # "stop" if the scores are not to be trusted, and "care" if they are in doubt.
    severity: Literal["stop", "care", "note"] = "note"
    doubt: str = ""  # for "care", the end of the sentence "Use this model with care: …"
    lasting: bool = False  # whether it holds for any rows, and so goes wherever the model goes


# Those that are more than notes come first, the gravest at the top.
_KINDS = (
    FindingKind("leak", "The answer is given away", "stop", lasting=True),
    FindingKind("no_signal", "No better than a guess", "stop", lasting=True),
    FindingKind(
        "refit",
        "The saved model differs",
        "care",
        "its test score may not hold for the model that was saved",
        lasting=True,
    ),
    FindingKind(
        "censoring",
        "Times that were cut short",
        "care",
        "its target looks like a time to an event, which some rows have not reached",
        lasting=True,
    ),
    FindingKind(
        "ungrouped",
        "Rows come in groups",
        "care",
        "its scores may hold only for groups that it has met",
    ),
    FindingKind(
        "series", "One series", "care", "this is one series, which `glassfit forecast` suits better"
    ),
    FindingKind(
        "time_order",
        "Rows are in time order",
        "care",
        "it was tested on rows from the times that it learned from",
    ),
    FindingKind(
        "duplicates", "Repeated rows", "care", "many test rows are copies of training rows"
    ),
    FindingKind(
        "missing_code",
        "A code for missing",
        "care",
        "a repeated value may be true, or may be a code for missing",
    ),
    FindingKind(
        "repeated_people",
        "Several rows for one person",
        "care",
        "its intervals and p-values take one person's rows to be independent",
    ),
    FindingKind(
        "tally", "Rows look like tallies", "care", "its rows look like tallies of many cases"
    ),
    FindingKind(
        "imputation", "A borrowed effect", "care", "a column may stand in for another's blanks"
    ),
    FindingKind("overfitting", "It learned noise", "care", "much of its detail is noise"),
    FindingKind(
        "separation",
        "Perfectly predicted rows",
        "care",
        "some rows are predicted perfectly, so some estimates mean nothing",
    ),
    FindingKind("not_converged", "An unfinished fit", "care", "its fit did not reach an optimum"),
    FindingKind(
        "certificate", "What the fit did not prove", "care", "its fit proved less than it should"
    ),
    FindingKind("exact_fit", "Exact fit", "care", "it fits every row exactly"),
    FindingKind(
        "influential_row", "One row weighs heavily", "care", "a single row moves its estimates"
    ),
    FindingKind(
        "overdispersion",
        "More spread than expected",
        "care",
        "the rows vary more than it allows, so its intervals are too narrow",
    ),
    FindingKind(
        "unequal_variance",
        "Uneven spread",
        "care",
        "some rows vary more than others, so its intervals may be wrong",
    ),
    FindingKind(
        "not_counts",
        "Not counts",
        "care",
        "it takes amounts for counts, so its intervals may be wrong",
    ),
    FindingKind(
        "few_clusters",
        "Few clusters",
        "care",
        "it has too few clusters for its intervals to be sure",
    ),
    # Times to an event
    FindingKind("past_follow_up", "Past the follow-up"),
    FindingKind("short_follow_up", "Too little follow-up"),
    # Reading a table
    FindingKind("title_rows", "Title rows"),
    FindingKind("units_row", "Units row"),
    FindingKind("empty_rows", "Empty rows"),
    FindingKind("comment_rows", "Comment rows"),
    FindingKind("footnotes", "Footnotes"),
    FindingKind("other_table", "Other table"),
    FindingKind("totals_row", "Totals row"),
    FindingKind("stray_cells", "Stray cells"),
    FindingKind("uncalculated_formulas", "Uncalculated formulas"),
    FindingKind("hidden_rows", "Hidden rows"),
    FindingKind("hidden_columns", "Hidden columns"),
    FindingKind("repeated_header", "Repeated header"),
    FindingKind("no_header", "No header"),
    FindingKind("encoding", "The file's character set"),
    FindingKind("other_sheets", "Other sheets"),
    FindingKind("bad_cells", "Cells that could not be read"),
    FindingKind("mixed_column", "Mixed column"),
    FindingKind("numbers_as_codes", "Numbers as codes"),
    FindingKind("numbers_as_dates", "Numbers as dates"),
    FindingKind("merged_spellings", "Merged spellings"),
    FindingKind("case_matters", "Case matters"),
    FindingKind("censored_cells", "Values at a limit"),
    FindingKind("marked_numbers", "Marked numbers"),
    FindingKind("short_years", "Short years"),
    FindingKind("labelled_missing", "Labelled missing"),
    FindingKind("ambiguous_cells", "Ambiguous cells"),
    FindingKind("ambiguous_times", "Ambiguous times"),
    FindingKind("mixed_units", "Mixed units"),
    FindingKind("other_units", "Other units"),
    FindingKind("sampled", "A sample was used"),
    # Fitting
    FindingKind("capped_target", "A capped target"),
    FindingKind("imbalance", "A rare class"),
    FindingKind("collinear", "Columns that overlap"),
    FindingKind("pooled_levels", "Pooled levels"),
    FindingKind("listed_levels", "The files list many values"),
    FindingKind("holds_rows", "The model's file holds the rows"),
    FindingKind("task", "Classes or amounts?"),
    FindingKind("wild_cell", "A wild value"),
    FindingKind("blank_target", "Rows without an answer"),
    FindingKind("no_weight", "Rows without a weight"),
    FindingKind("no_time", "Rows without a time"),
    FindingKind("no_count", "Rows without a count"),
    FindingKind("no_exposure", "Rows without an exposure"),
    FindingKind("id_column", "An id was left out"),
    FindingKind("constant_column", "A constant was left out"),
    FindingKind("empty_column", "An empty column was left out"),
    FindingKind("person_column", "Columns that name people"),
    FindingKind("text_column", "Free text was left out"),
    FindingKind("redundant", "Columns that repeat others"),
    FindingKind("wide", "Very many columns"),
    FindingKind("sample", "A sample was used"),
    FindingKind("workers", "Who read the files"),
    # Predicting and evaluating
    FindingKind("out_of_range", "Out of range"),
    FindingKind("in_a_gap", "In a gap"),
    FindingKind("unseen_category", "Unseen category"),
    FindingKind("rare_category", "Rare category"),
    FindingKind("unseen_option", "Unseen option"),
    FindingKind("unseen_time", "Unseen time"),
    FindingKind("imputed", "Blanks were filled in"),
    FindingKind("undefined", "Undefined"),
    FindingKind("drift", "Drift"),
    FindingKind("estimated", "Estimated"),
    FindingKind("adverse", "What counts against a row"),
    FindingKind("training_rows", "Training rows"),
    FindingKind("unseen_class", "Unseen class"),
    FindingKind("no_deviance", "A target that has no deviance"),
    # Regression
    FindingKind("dropped_rows", "Rows were left out"),
    FindingKind("set_aside", "Columns were left out"),
    FindingKind("aliased", "Terms that repeat others"),
    FindingKind("no_overdispersion", "No extra spread"),
    FindingKind("lone_level", "Estimates without a test"),
    FindingKind("coded_slope", "A code, or an amount?"),
    # Forecasting
    FindingKind("gaps", "Gaps"),
    FindingKind("clock_change", "Clock change"),
    FindingKind("off_calendar", "Off calendar"),
    FindingKind("unfinished_period", "Unfinished period"),
    FindingKind("outliers", "Outliers"),
    FindingKind("short_history", "Short history"),
    FindingKind("long_horizon", "Long horizon"),
    FindingKind("baseline_chosen", "Baseline chosen"),
    FindingKind("no_skill", "No skill"),
    FindingKind("closed", "Closed"),
    FindingKind("launch", "A launch"),
    FindingKind("discontinued", "It has ended"),
    FindingKind("level_shift", "A lasting change"),
    FindingKind("shock", "A passing shock"),
    FindingKind("quantity", "The kind of quantity"),
    FindingKind("mostly_zero", "Mostly zero"),
    FindingKind("no_calendar", "No calendar"),
    FindingKind("unused_columns", "Unused columns"),
    FindingKind("unused_future_columns", "Unused future columns"),
    FindingKind("unseen_driver", "Unseen driver"),
    FindingKind("skipped_series", "Skipped series"),
    FindingKind("ended_early", "Ended early"),
    # Clusters and density
    FindingKind("no_clear_structure", "No clear structure"),
    FindingKind("unstable_cluster", "Unstable cluster"),
    FindingKind("blank_cells", "Blank cells"),
    FindingKind("too_noisy", "Too noisy"),
    # Pictures
    FindingKind("unreadable", "Unreadable"),
    FindingKind("not_pictures", "Not pictures"),
    FindingKind("unlabelled", "Unlabelled"),
    FindingKind("conflicting_labels", "Conflicting labels"),
    FindingKind("look_alike", "Look alike"),
    # The app
    FindingKind("problem", "Problem"),
)
KINDS = {kind.code: kind for kind in _KINDS}
_GRAVE = [kind.code for kind in _KINDS if kind.severity != "note"]


def kind_of(code: str) -> FindingKind:
    """A saved file may have a code that this release does not know, which is then a note."""
    return KINDS.get(code) or FindingKind(code, code.replace("_", " ").capitalize())


def rank(code: str) -> int:
    """Return a key that sorts the gravest findings first, and leaves notes in their order."""
    return _GRAVE.index(code) if code in _GRAVE else len(_GRAVE)

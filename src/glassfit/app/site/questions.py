"""What the app can ask of a table. Each question is a command, and each field one of its flags."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from glassfit.app.site.fields import Field, Kinds

LABELS = ("category", "id", "number")
NUMBER = ("number",)
_DURATION = "time|tenure|duration|days|weeks|months|years"
_STATUS = "event|status|churn|dead|death|died|fail|recur|relaps|left"


@dataclass(frozen=True)
class Question:
    """Saved runs know it by its `name`."""

    name: str
    command: str
    title: str
    summary: str
    fields: Sequence[Field] = ()
    drops: bool = True  # whether it reads every column that is not left out

    @property
    def controls(self) -> dict[str, Field]:
        """Its fields, by their names in the form."""
        return {f"{self.name}.{one.name}": one for one in self.fields}

    def under(self, fold: str) -> list[str]:
        """Return the names of the optional controls under this heading."""
        return [key for key, one in self.controls.items() if one.fold == fold and not one.default]


def _last(*kinds: str) -> Callable[[Kinds], str]:
    """Suggest the last column of these kinds, since tables tend to end with the outcome."""
    return lambda columns: next((n for n in reversed(columns) if columns[n] in kinds), "")


def _named_like(pattern: str) -> Callable[[Kinds], str]:
    """Suggest the last column that has such a name. Without one, the user must choose."""
    return lambda columns: next((n for n in reversed(columns) if re.search(pattern, n, re.I)), "")


def _time(columns: Kinds) -> str:
    firsts = (
        name for kind in ("date", "number", "id") for name in columns if columns[name] == kind
    )
    return next(firsts, "")


def _formula(columns: Kinds) -> str:
    target = _last("number")(columns)
    others = [n for n, kind in columns.items() if n != target and kind in ("number", "category")]
    left, *right = (n if n.isidentifier() else f"`{n}`" for n in (target, *others[:3]))
    return f"{left} ~ {' + '.join(right) or 1}" if target else ""


_ENCODINGS = {
    "utf-8": "Unicode (UTF-8)",
    "utf-16-le": "Unicode (UTF-16)",
    "cp1252": "Western European",
    "mac-roman": "Western European, older Mac",
    "cp850": "Western European, DOS",
    "cp1250": "Central European",
    "iso-8859-2": "Central European (ISO 8859-2)",
    "cp1257": "Baltic",
    "cp1251": "Cyrillic",
    "koi8-r": "Cyrillic (KOI8-R)",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp874": "Thai",
    "cp1258": "Vietnamese",
    "gb18030": "Chinese, simplified",
    "cp950": "Chinese, traditional",
    "cp932": "Japanese (Shift JIS)",
    "euc-jp": "Japanese (EUC)",
    "cp949": "Korean",
}
READING = (
    Field("sheet", "Sheet", blank="the likeliest"),
    Field("header_row", "Header row", takes="whole", blank="detect"),
    Field("separator", "Separator", blank="detect"),
    Field(
        "decimal", "Decimal mark", choices={".": "point (1.5)", ",": "comma (1,5)"}, blank="detect"
    ),
    Field("encoding", "Encoding", choices=_ENCODINGS, blank="detect"),
    Field("date_format", "Date format", blank="as %d/%m/%Y"),
    Field("missing", "Codes for missing", takes="texts", blank="as -999; 99"),
    Field("query", "Database query", blank="SELECT …"),
    Field("no_header", "No header row", takes="tick"),
)

MODELS = {
    "additive": "Additive: a curve for each column",
    "linear": "Linear: a straight line for each column",
    "lasso": "Lasso: straight lines, on fewer columns",
    "polynomial": "Polynomial: powers of the columns",
    "spline": "Spline: equally bendy curves",
    "curve": "Growth curve: of one column",
    "perceptron": "Perceptron: a line between classes",
    "knn": "Nearest rows: cannot be read",
    "mlp": "Neural networks: cannot be read",
    "baseline": "Baseline: always the average",
    "blend": "Blend: of several others",
    "recent": "Recent: the latest rows' average",
    "seasonal": "Seasonal: the latest season again",
}
_NEVER_ALONE = ("blend", "recent", "seasonal")  # these are tried beside others, where they apply
_DISTRIBUTIONS = {
    "gaussian": "Any numbers (Gaussian)",
    "poisson": "Counts (Poisson)",
    "gamma": "Amounts above zero (gamma)",
}

_of_model = partial(Field, fold="The model")
_of_rows = partial(Field, fold="The rows")
_of_test = partial(Field, fold="The test")
_WEIGHT = partial(Field, "weight", "Weigh each row by", NUMBER)
_COUNT = partial(Field, "count", "Cases that each row stands for", NUMBER, blank="one")
_EXPOSURE = partial(Field, "exposure", "Exposure", NUMBER, hint="Such as years insured.")
_KEEP_CODES = Field("keep_codes", "Keep codes such as -999 as numbers", takes="tick")
_SEED = partial(Field, "seed", "Random seed", takes="whole", blank="0")

_MAX_TERMS = _of_model(
    "max_terms",
    "Most terms to read",
    takes="whole",
    blank="as many as help",
    hint="A term is one chart.",
)
_BINS = _of_model(
    "bins",
    "Most bands for a number",
    takes="whole",
    blank="smooth curves",
    hint="For a scorecard or a rating table, try 6.",
)
_LIKE = _of_model(
    "like",
    "Keep the terms of",
    takes="model",
    blank="no earlier model",
    hint="They are refitted to this table, with their edits.",
)
_FEATURES = partial(
    Field, "features", "Use only these columns", takes="texts", blank="as age; income"
)
_SHAPE = (
    _FEATURES(fold="The model"),
    _of_model("pairs", "Most pairs of columns", takes="whole", blank="30"),
    _of_model("indexes", "Most weighted sums of columns", takes="whole", blank="4"),
    _of_model("increasing", "May only raise the prediction", takes="texts", blank="as age; income"),
    _of_model("decreasing", "May only lower the prediction", takes="texts", blank="as age; income"),
)
_ROWS = (
    _WEIGHT(fold="The rows"),
    _COUNT(fold="The rows"),
    _of_rows(
        "wild", "Far outliers and codes", choices={"keep": "keep as numbers"}, blank="set aside"
    ),
)
_TEST = (
    _of_test("time", "Test on the latest rows, by", ("date", "number")),
    _of_test("group", "Keep rows together that share", LABELS),
    _of_test("test_size", "Share of rows to test on", takes="number", blank="0.2"),
    _of_test("test", "Test on another table", takes="file"),
    _of_test("budget", "Seconds to search", takes="whole", blank="no limit"),
    _SEED(fold="The test"),
)
_FIT = (
    Field(
        "target", "Column to predict", ("number", "category"), default=_last("number", "category")
    ),
    _of_model(
        "models",
        "Kind of model",
        choices={name: words for name, words in MODELS.items() if name not in _NEVER_ALONE},
        blank="compare them, and choose",
    ),
    _MAX_TERMS,
    _BINS,
    _LIKE,
    _of_model(
        "task",
        "Predict it as",
        choices={"regression": "an amount", "classification": "a class"},
        blank="as it looks",
    ),
    _of_model("positive", "Class that you are looking for", blank="detect"),
    *_SHAPE,
    _of_model(
        "family",
        "Kind of amount",
        choices=_DISTRIBUTIONS | {"tweedie": "Amounts with many zeros (Tweedie)"},
        blank="detect",
    ),
    _of_model(
        "transform",
        "Logarithms",
        choices={"log": "of the column to predict", "none": "never"},
        blank="where they help",
    ),
    _of_model(
        "prefer", "Prefer", choices={"best": "the best score"}, blank="the simplest near the best"
    ),
    _EXPOSURE(fold="The rows"),
    *_ROWS,
    _of_test(
        "metric",
        "Choose by",
        choices={
            "rmse": "Typical error (RMSE)",
            "mse": "Squared error (MSE)",
            "mae": "Average error (MAE)",
            "r2": "Share explained (R²)",
            "deviance": "Deviance, for skewed amounts",
            "log_loss": "Log loss, for classes",
            "accuracy": "Share right, for classes",
            "auc": "Ranking (AUC), for classes",
        },
        blank="what suits the column",
    ),
    *_TEST,
)
_EVENT = (
    Field(
        "target", "Time until the event, or until last seen", NUMBER, default=_named_like(_DURATION)
    ),
    Field(
        "event",
        "Column that says whether it happened",
        ("number", "category"),
        default=_named_like(_STATUS),
    ),
    _of_model("positive", "Value that means it happened", blank="detect"),
    _MAX_TERMS,
    _BINS,
    _LIKE,
    *_SHAPE,
    *_ROWS,
    *_TEST,
)
_QUANTILES = (
    Field("target", "Amount to predict", NUMBER, default=_last("number")),
    Field(
        "quantiles",
        "Quantiles",
        takes="numbers",
        default=lambda columns: "0.1, 0.5, 0.9",
        hint="0.9 is the amount that nine in ten such rows stay under.",
    ),
    _MAX_TERMS,
    _BINS,
    _LIKE,
    *_SHAPE,
    *_ROWS,
    *_TEST,
)
_FORECAST = (
    Field("target", "Column to forecast", NUMBER, default=_last("number")),
    Field("time", "Column of dates", ("date", "number", "id"), default=_time),
    Field("horizon", "Steps ahead", takes="whole", default=lambda columns: "12"),
    Field("by", "A series for each", LABELS),
    Field("holidays", "Holidays of a country", blank="as US, GB or DE-BY"),
    Field("future", "Table of what is known ahead", takes="file", hint="Such as planned prices."),
    Field("interval", "Share that the bounds should hold", takes="number", blank="0.9"),
)
_REGRESS = (
    Field(
        "formula",
        "Formula",
        default=_formula,
        hint="outcome ~ a + b, with log(a) for a log and a * b for an interaction. "
        "Put `back-quotes` around a name with spaces.",
    ),
    Field(
        "family",
        "Family",
        choices=_DISTRIBUTIONS
        | {
            "binomial": "Yes or no (binomial)",
            "negative-binomial": "Widely spread counts (negative binomial)",
        },
        blank="Gaussian, by default",
    ),
    Field(
        "se",
        "Standard errors",
        choices={"classic": "classic", "hc1": "robust (HC1)", "hc3": "robust (HC3)"},
        blank="the default",
    ),
    Field("cluster", "Cluster the errors by", LABELS),
    Field("reference", "Levels to compare with", takes="pairs", blank="as town=Brig; sex=male"),
    _WEIGHT(),
    _COUNT(),
    _EXPOSURE(),
    _KEEP_CODES,
)
_CLUSTER = (
    Field("clusters", "How many groups", takes="whole", blank="as the rows show"),
    Field(
        "method",
        "Part the groups",
        choices={
            "gaps": "at gaps between the rows",
            "kmeans": "around centres (k-means)",
            "mixture": "as overlapping clouds (a mixture)",
        },
        blank="as suits the rows",
    ),
    _KEEP_CODES,
)
_DENSITY = (Field("denoise", "Remove noise of this size", takes="number"), _KEEP_CODES)
PREFIX = Field("prefix", "Prefix for added names")

QUESTIONS = {
    question.name: question
    for question in (
        Question("fit", "fit", "Predict a column", "from the others, and see what matters", _FIT),
        Question(
            "event", "fit", "Time to an event", "such as leaving, failing or relapsing", _EVENT
        ),
        Question(
            "quantiles", "fit", "Predict a range", "such as the most that is likely", _QUANTILES
        ),
        Question(
            "forecast",
            "forecast",
            "Forecast",
            "what comes next in a series",
            _FORECAST,
            drops=False,
        ),
        Question(
            "regress",
            "regress",
            "Test a formula",
            "with errors and p-values",
            _REGRESS,
            drops=False,
        ),
        Question(
            "cluster",
            "cluster",
            "Find groups",
            "and what marks each",
            (*_CLUSTER, _FEATURES(), PREFIX),
        ),
        Question(
            "density",
            "density",
            "Find unusual rows",
            "and the cell that makes each so",
            (*_DENSITY, _FEATURES(), PREFIX),
        ),
    )
}

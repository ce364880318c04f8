"""Sphinx's settings, for `make docs`.

The source folder is the repository's root, so that a relative link means what it does on a forge.
"""

import re

from glassfit import __version__

project = "glassfit"
release = __version__
root_doc = "README"
include_patterns = ["README.md", "docs/*.md", "docs/*.rst", "examples/README.md", "C*.md"]
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

myst_heading_anchors = 3
smartquotes = False  # it would turn the -- of a flag into a dash
highlight_language = "text"
default_role = "code"

autodoc_default_options = {
    "members": True,
    "undoc-members": True,
    "inherited-members": "BaseEstimator, BaseException, tuple",
}
autodoc_typehints = "none"
autodoc_member_order = "groupwise"
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_use_param = napoleon_use_rtype = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"glassfit {release}"
html_copy_source = False
html_show_copyright = False
html_show_search_summary = False  # a browser cannot fetch the excerpts from files on disk

SIDEBAR = {
    "From a table to a model": "tour fit tables databases report additive scale",
    "Using a model": "edit scorecard tariff predict validate decisions export app",
    "Other questions": "events quantiles regress forecast explore pictures",
    "The learners": "estimators networks reinforcement certificates scikit-learn lessons",
    "Reference": (
        "fit-reference findings api model-file model-records ../examples/README ../CHANGELOG"
    ),
    "Methods and measurements": "fit-method performance",
    "For contributors": "../CONTRIBUTING architecture",
}


def add_sidebar(app, page, source):
    """The README is the first page. It is given its table of contents here, to stay plain."""
    if page == root_doc:
        for caption, names in SIDEBAR.items():
            entries = "".join(f"docs/{name}\n" for name in names.split())
            source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{entries}```\n"


def skip_member(app, what, name, member, skip, options):
    """Leave out metadata routing, and the attributes, which a class's docstring lists."""
    routing = name.endswith(("_request", "_routing"))
    return True if routing or not callable(member) else None


def shorten_inherited(app, what, name, member, options, lines):
    """scikit-learn's docstrings refer to its own manual, so only their first sentence is kept."""
    if getattr(member, "__module__", "").startswith("sklearn."):
        lines[:] = [re.sub(r":\w+:`(.*?)(?: <.*?>)?`", r"\1", lines[0]), ""] if lines else []


def setup(app):
    app.connect("source-read", add_sidebar)
    app.connect("autodoc-skip-member", skip_member)
    app.connect("autodoc-process-docstring", shorten_inherited)

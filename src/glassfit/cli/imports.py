"""Spare the command line an import that it has no use for."""

import sys


class WithoutPandas:
    """scikit-learn imports pandas, and so PyArrow, if it can. To it alone, pandas seems absent."""

    def find_spec(self, name: str, *_: object) -> None:
        importer = getattr(sys.modules.get("sklearn.utils.fixes"), "__spec__", None)
        if name == "pandas" and getattr(importer, "_initializing", False):
            raise ModuleNotFoundError(name=name)

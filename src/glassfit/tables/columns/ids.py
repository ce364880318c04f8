"""Words that name their rows, such as K-1042."""

import re

from glassfit.tables.columns.entries import Declined, Entries, Typed
from glassfit.tables.columns.free_text import FreeText
from glassfit.tables.columns.labels import Labels

_THINGS = (
    "account|booking|card|case|claim|client|contract|cust|customer|employee|invoice|item|loan|"
    "member|order|passenger|patient|person|phone|policy|product|record|ref|respondent|row|sample|"
    "serial|store|student|subject|ticket|transaction|user"
)
_ID_NAME = (
    rf"(.* )?(id|uuid|guid|identifier|zip|(zip|post|postal) ?code)( ?\d*| no| number)|id .*"
    rf"|(.* )?({_THINGS}) ?(id|no|nr|num|number|code|key)|unnamed 0|row ?names?|phone|sku"
)
NEARLY_ALL = 0.9


class Ids(Labels):
    kind = "id"

    def accept(self, entries: Entries) -> Typed | Declined:
        rows = entries.labelled_rows
        if entries.is_data or entries.labels.count() < max(2, NEARLY_ALL * rows):
            return Declined("its cells repeat, or it is wanted as categories")
        named = names_an_id(entries.words) or entries.are_row_names
        if not named and (rows < 10 or isinstance(FreeText().offer(entries), Typed)):
            return Declined("it is not named as an id, and its cells are few or are phrases")
        return self.read(entries, None)


def names_an_id(words: str) -> bool:
    return bool(re.fullmatch(_ID_NAME, words)) and "year" not in words.split()

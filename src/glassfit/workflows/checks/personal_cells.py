"""What cells look like when they name people: contacts, names, addresses and serial numbers."""

from dataclasses import dataclass
from typing import Self

import polars as pl

from glassfit.workflows.checks.headings import ANYONE

MOSTLY = 0.8  # of the distinct cells that are looked at
GLANCED_CELLS = 200
KNOWN_NAMES = 0.25  # of the cells. No list has every given name, and few towns or firms have one

EMAIL = r"^([^@<>]{0,60}[<(])?[^@\s]+@[^@\s]+\.[^@\s]+$"
PHONE = r"^(\+\d{1,3}[ -]?\(?\d[\d ()-]{6,}\d|\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4})$"
DIALLED = r"^[+(]?(\d[ ()./-]*){7,}"
# A social security number, a national insurance number, an IBAN or a payment card's number.
OFFICIAL = (
    r"^([\dX*]{3}-[\dX*]{2}-\d{4}|[A-Z]{2}( ?\d\d){3} ?[A-D]|[A-Z]{2}\d\d( ?[A-Z\d]){11,30}|"
    r"([\dX*]{4}[ -]){3}\d{4})$"
)
NUMBERED = rf"^(\pL{{0,4}}|(?i:{ANYONE}|name))[ _#-]*\d[\w-]*$"
STREET = (
    r"(?i)^([^,]{1,20}, )?\d+\w?,? (\S+ ){1,4}(road|rd|street|st|avenue|ave|lane|ln|drive|dr|way|"
    r"close|court|ct|place|pl|boulevard|blvd|terrace|crescent|square|highway|hwy)\.?(,.*|( \S+)"
    r"{0,5})$|^\d+\w?,? (rue|avenue|boulevard|chemin) |^(calle|via|rua|avenida) \D+ \d|"
    r"^\D+(stra(ß|ss)e|str\.|weg|gasse|platz|straat|laan|gatan) ?\d"
)
_CAPITALISED = r"""["(]?[\p{Lu}\p{Lo}][\pL\pM'’.-]*[")]*"""
_FURTHER = rf"({_CAPITALISED}|van|von|de[rnl]?|d[aiu]|la|bin|al)"
NAME = rf"^{_CAPITALISED}(,? {_FURTHER}){{0,7}}$"
# Two capitals after the comma are a state, as in "Austin, TX".
SURNAME_FIRST = rf"^({_FURTHER} ){{0,2}}{_CAPITALISED}, ?\p{{Lu}}([\pL'’-]{{2,}}|\p{{Ll}}|\.)"
TWO_NAMES = rf"^{_CAPITALISED}( {_FURTHER}){{1,2}}$"
_FEW_WORDS = r"^[\pL\pM'’.-]+(,? [\pL\pM'’.-]+){1,4}$"
_GIVEN_NAMES = (
    "adam|ahmed|aisha|alan|alex|ali|alice|amanda|amy|ana|andrea|andrew|angela|ann|anna|anne|"
    "anthony|antonio|ashley|barbara|ben|betty|bob|brian|carlos|carmen|carol|charles|chris|"
    "christopher|claire|daniel|david|deborah|donald|donna|edward|elena|elizabeth|emily|emma|eric|"
    "eva|fatima|francesco|frank|gary|george|giuseppe|grace|hannah|hans|harry|helen|henry|hiroshi|"
    "ivan|jack|jacob|james|jan|jane|jason|jean|jeffrey|jennifer|jessica|joao|joe|john|jose|josé|"
    "joseph|joshua|juan|julia|julie|karen|kate|kenneth|kevin|kimberly|laura|li|linda|lisa|lucy|"
    "luis|marco|margaret|maria|maría|marie|mark|martin|mary|matthew|melissa|michael|michelle|mike|"
    "mohamed|mohammed|muhammad|nancy|nicole|olga|oliver|olivia|omar|patricia|patrick|paul|pedro|"
    "peter|pierre|priya|rachel|rahul|raj|rebecca|richard|robert|ryan|sam|sandra|sara|sarah|scott|"
    "sharon|sofia|sophie|stefan|stephanie|stephen|steven|susan|thomas|tim|timothy|tom|wei|william"
)
_KNOWN_NAME = rf"(?i:(^|, )({_GIVEN_NAMES}|mrs?|ms|miss|dr)\b)|^\p{{Lu}}\. ?\p{{Lu}}"


@dataclass(frozen=True)
class Glance:
    """The first of a column's distinct cells."""

    cells: pl.Series

    @classmethod
    def at(cls, column: pl.Series) -> Self:
        distinct = column.drop_nulls().head(50 * GLANCED_CELLS).unique(maintain_order=True)
        return cls(distinct.head(GLANCED_CELLS))

    def mostly(self, *patterns: str, share: float = MOSTLY) -> bool:
        """Tell whether this share of the cells match one of the patterns."""
        matches = self.cells.str.contains("|".join(f"(?:{one})" for one in patterns))
        return matches.sum() >= share * len(matches) > 0

    @property
    def full_names(self) -> bool:
        """Whether they are a few words each, often with a given name, a title or an initial."""
        return self.mostly(_FEW_WORDS) and self.mostly(_KNOWN_NAME, share=KNOWN_NAMES)

    @property
    def serial_numbers(self) -> bool:
        """Whether they are long codes of one pattern, as "LN004081" and a hash are.

        Codes that classify, such as "E11.9", are shorter, and ranges or sizes have no one pattern.
        """
        if self.mostly(r"^[\da-fA-F-]{16,}$"):
            return True
        patterns = self.cells.str.replace_all(r"\d", "0").str.replace_all(r"\pL", "a")
        alike = (patterns.unique_counts() >= MOSTLY * len(patterns)).any()
        return alike and self.mostly(r"^\pL[\pL\d_/#-]*\d{4}[\pL\d_/-]*$", r"^\d{6}[\pL\d-]*$")

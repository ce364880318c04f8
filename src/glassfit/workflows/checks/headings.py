"""What a heading says that its column names. Each pattern is for the heading's `words_of`."""

import re

from glassfit.tables.columns.entries import words_of

WHO = (
    "patient|pt|participant|person|respondent|individual|user|customer|cust|client|student|pupil|"
    "employee|emp|member|donor|player|athlete|speaker|borrower|applicant|passenger|guest|voter|"
    "(policy|card|account) ?holder|insured|tenant|subscriber|debtor|obligor|guarantor|claimant|"
    "beneficiary|payee|resident|taxpayer|kunden?|patienten|cliente|paciente|usuario"
)
# These words also head counts and kinds, as in "subject", "family" or "driver".
PERHAPS_WHO = (
    "subject|subj|household|hh|family|child|mother|animal|mouse|rat|cow|account|acct|device|driver|"
    "doctor|physician|surgeon|nurse|teacher|agent|operator|rater|reviewer|interviewer|author|owner|"
    "seller|buyer|worker|staff|manager|contact|candidate|visitor|sales ?(person|man|rep)"
)
ANYONE = f"({WHO}|{PERHAPS_WHO})"
# Things that come back, so that a model may rightly learn about each one.
SHOPS = (
    "shop|store|branch|outlet|site|school|hospital|clinic|ward|centre|center|company|firm|"
    "employer|supplier|vendor|dealer|product|item|sku|machine|sensor|plant|farm|plot|team|hotel|"
    "restaurant|building|station|batch|warehouse|office|facility|location"
)
_OTHER_THINGS = (
    "brand|make|model|manufacturer|maker|car|part|article|material|drug|course|class|film|movie|"
    "book|song|album|game|title|campaign|project|program|programme|plan|merchant|bank|business|"
    "organi[sz]ation|org|agency|department|dept|unit|university|college|club|airline|flight|stock|"
    "ticker|fund|species|breed|variety|gene|question|job|occupation|industry|sector|diagnosis|dx|"
    "icd|cpt|procedure|category|type|kind|group|segment|grade|level|status|version|error|reason"
)
_PLACES = (
    "city|cities|town|village|county|state|province|region|country|countries|district|area|zone|"
    "neighbou?rhood|borough|suburb|municipality|tract|fips|zip|zipcode|postcode|postal|place|"
    "birthplace|origin|destination|dest|airport|port|route|line|stop|room|cabin|seat|floor|block"
)
_STEPS = "year|quarter|month|week|wk|day|date|time|hour|period|season|wave|round|cycle|step|page"

_ID = "id|uuid|guid|key|identifier|ref|reference|hash"
_NUMBER = "no|nr|nbr|num|number|nummer"
_KEY = f"{_ID}|{_NUMBER}|code|name"

THING = re.compile(rf"(.* )?({SHOPS}|{_OTHER_THINGS}|{_PLACES}|{_STEPS})s?({_KEY})?( .*)?")
PERSONS_KEY = re.compile(
    rf"(.* )?{ANYONE} ?({_KEY})|(id|name) (of )?{ANYONE}|id|uuid|[psu]id|mrn|usubjid|ssn|"
    r"(social security|passport|national (id|insurance)|nhs|medical record)( number| no)?|"
    r"(user|login|screen) ?name|login|iban"
)
# A case is one person's, however many rows it has.
CASES_KEY = re.compile(
    rf"(.* )?(loan|policy|chart|case|claim|contract|card|file|record) ?({_ID}|{_NUMBER})|cif"
)
ANY_ID = re.compile(rf"(.* )?({_ID})|id .*")
ANY_NUMBER = re.compile(rf"(.* )?({_NUMBER})")
# As in "agreementid". Words such as "steroid" end so too, so the cells must agree.
JOINED_ID = re.compile(r"\w{3,}[^\Wo]id")
ANY_NAME = re.compile(r".* name|name .*")
NAME = re.compile(r"(full ?)?name|nom|nombre|nome|naam|.* by")
PART_OF_A_NAME = re.compile(
    r"(.* )?((first|last|given|family|middle|maiden|sur|fore|nick) ?name|vorname|nachname|prénom)"
)
PHONE = re.compile(r"(.* )?((tele|cell ?)?phone|mobile|cell|tel|telefon|fax) ?(no|nr|number)?")
MAIL = re.compile(r"(.* )?e ?mail( address)?")
ADDRESS = re.compile(r"(.* )?(address|addr|adresse|anschrift)( line)? ?1?")
BIRTH_DATE = re.compile(r"(.* )?(dob|d o b|birth ?(date|day|dt)?|born|geburtsdatum|naissance)")
TRAIT = re.compile(rf"(.* )?(age|sex|gender|ethnicity|race|marital)( .*)?|{BIRTH_DATE.pattern}")


def heading_words(name: str) -> str:
    """Return a heading as the patterns here expect it."""
    return words_of(name.replace("#", " no"))


def names_things(name: str) -> bool:
    """Tell whether a heading speaks of shops, products, places or the like, and not of people."""
    words = heading_words(name)
    return bool(THING.fullmatch(words)) and not PERSONS_KEY.fullmatch(words)

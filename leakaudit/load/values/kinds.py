"""From the evidence of a column to its kind."""

from enum import Enum, auto

from leakaudit.load.values.evidence import Evidence
from leakaudit.load.values.forms import Form
from leakaudit.load.values.missing import KEY_MARKERS, LIKELY_MARKERS, MARKERS, SURE_MARKERS
from leakaudit.load.values.numbers import SYMBOLS

TRUE_WORDS = frozenset({"true", "yes", "t", "y", "wahr", "vrai"})
# Single letters are common as codes, so they count only within their own pair.
_BOOLEAN_FAMILIES = (
    {"true", "false", "yes", "no"},
    {"true", "false", "t", "f"},
    {"yes", "no", "y", "n"},
    {"wahr", "falsch"},
    {"vrai", "faux"},
)
FALSE_WORDS = frozenset[str]().union(*_BOOLEAN_FAMILIES) - TRUE_WORDS
_CLASS_NAMES = LIKELY_MARKERS | {"null", "Null"}


class Kind(Enum):
    """What a column holds."""

    NUMBER = auto()
    BOOLEAN = auto()
    DATE = auto()
    TEXT = auto()


def kind_of(evidence: Evidence, is_label: bool = False) -> Kind:
    """A few words among many numbers or dates are strays, which do not make the column text."""
    forms = evidence.forms
    if is_label and _has_one_class(evidence) and evidence.markers & _CLASS_NAMES:
        return Kind.TEXT
    if evidence.words and _is_boolean(evidence):
        return Kind.BOOLEAN
    if evidence.words and (evidence.has_many_words or not evidence.has_many_values):
        return Kind.TEXT
    if Form.DATE in forms:
        return Kind.TEXT if Form.NUMBER in forms else Kind.DATE
    if Form.CODE in forms and Form.FRACTION not in forms:
        return Kind.TEXT
    is_measure = evidence.units <= SYMBOLS or evidence.has_many_values
    return Kind.NUMBER if len(evidence.units) <= 1 and is_measure else Kind.TEXT


def missing_markers(evidence: Evidence, kind: Kind, is_key: bool, is_label: bool) -> frozenset[str]:
    """The spellings that are missing in this column; the others are values."""
    if kind is not Kind.TEXT:
        return KEY_MARKERS if is_key else MARKERS
    markers = KEY_MARKERS if is_key else SURE_MARKERS
    if is_label and _has_one_class(evidence):
        markers -= _CLASS_NAMES
    holds_region_codes = evidence.forms == Form.WORD
    return markers - {"NA"} if holds_region_codes else markers


def _has_one_class(evidence: Evidence) -> bool:
    return len(evidence.words) + len(evidence.values) == 1


def _is_boolean(evidence: Evidence) -> bool:
    is_flag = evidence.values <= {0, 1} and not evidence.forms & (Form.DATE | Form.DECORATED)
    return is_flag and any(evidence.words <= family for family in _BOOLEAN_FAMILIES)

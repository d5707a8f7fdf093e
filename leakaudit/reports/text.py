"""Users' text, made inert and short. Column names can hold anything."""

import re
import unicodedata

# Controls, invisible formatting (bidi overrides), surrogates, non-characters and line breaks.
_UNPRINTABLE = {"Cc", "Cf", "Cs", "Cn", "Zl", "Zp"}
_JOINERS = "\u200c\u200d"  # invisible too, but part of Persian spelling and of emoji
# The first character of what CI runners obey in a log: `::error`, `##[error]`, `##vso[task`.
_COMMAND_AT_START = re.compile(r"(?<!\S):(?=:)")
COMMAND_ANYWHERE = re.compile(r"#(?=#\w*\[)")


def _shown(character: str) -> str:
    if unicodedata.category(character) in _UNPRINTABLE and character not in _JOINERS:
        return character.encode("unicode_escape").decode()
    return character


def printable(text: str) -> str:
    """One line that no terminal or CI runner acts on: what they would is spelt as an escape."""
    if not text.isprintable():
        text = "".join(map(_shown, text))
    return COMMAND_ANYWHERE.sub(r"\\x23", _COMMAND_AT_START.sub(r"\\x3a", text))


def clipped(text: str, most: int) -> str:
    """At most `most` characters. The middle goes, since names often differ only at their ends."""
    if len(text) <= most:
        return text
    kept = (most - len("...")) // 2
    return f"{text[:kept]}...{text[-kept:]}"

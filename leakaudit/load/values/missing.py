"""The spellings of a missing value."""

# Missing in any column, save where `NA` is one code among others.
SURE_MARKERS = frozenset(
    {"NA", "N/A", "n/a", "N/a", "N.A.", "n.a.", "<NA>", "NaN", "nan", "NAN", "-nan", "NaT", "?"}
    | {"NULL", "null", "Null", "(null)", "\\N"}
    | {"#N/A", "#NA", "#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?"}
)
# Missing among numbers, dates, booleans and keys; in a column of text they are categories.
LIKELY_MARKERS = frozenset(
    {"None", "none", "NONE", "na", "nil", "missing", "Missing", "MISSING", "undefined"}
    | {
        "-",
        "--",
        "---",
        "\N{EN DASH}",
        "\N{EM DASH}",
        ".",
        "..",
        "0000-00-00",
        "0000-00-00 00:00:00",
    }
)
MARKERS = SURE_MARKERS | LIKELY_MARKERS
KEY_MARKERS = MARKERS | {"unknown", "Unknown", "UNKNOWN"}

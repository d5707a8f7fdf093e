"""The ways in which a number or a date can be written."""

from enum import IntFlag, auto


class Form(IntFlag):
    """What a cell shows about its column. A column's form is the union of its cells'."""

    NONE = 0

    NUMBER = auto()
    FRACTION = auto()  # has a decimal mark or an exponent
    CODE = auto()  # has digits that a float would lose: leading zeros, or too many
    DECORATED = auto()  # has more than digits and separators, such as brackets or a unit
    GROUPED = auto()  # has thousands separators
    POINT = auto()  # can be read only with a decimal point
    COMMA = auto()  # can be read only with a decimal comma
    POINT_OR_GROUP = auto()  # like 1.234
    COMMA_OR_GROUP = auto()  # like 1,234

    DATE = auto()
    DAY_FIRST = auto()  # like 31/01/2024
    MONTH_FIRST = auto()  # like 01/31/2024
    EITHER_ORDER = auto()  # like 01/02/2024
    ZONED = auto()
    LOCAL = auto()  # names no time zone

    WORD = auto()  # neither a number nor a date
    PROSE = auto()  # a word that is not a country's or region's code


DECIMALS = Form.POINT | Form.COMMA
ORDERS = Form.DAY_FIRST | Form.MONTH_FIRST

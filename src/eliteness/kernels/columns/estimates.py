"""The section and the estimate of serialized values, for the usual ones. Python has the rules for all.

A column's values are grouped into sections, and ordered within each. An estimate is a float that never falls as the
value rises: a number rounded, a time in microseconds, or the first bytes of a text.
"""

import numpy as np

from eliteness.kernels.columns import messagepack as tags
from eliteness.kernels.columns.messagepack import big_endian
from eliteness.kernels.jit.decorators import inline, kernel, subroutine
from eliteness.kernels.jit.types import F64, U8, Array, Mut, Number, int64, uint64
from eliteness.kernels.text.strings import PackedStrings

NUMBERS, TIMES, BOOLEANS, TEXTS, OTHERS, NULLS, UNDECIDED = range(7)
ESTIMATED_TEXT_BYTES = 6
_EXACT_DIGITS = 15
_MICROSECONDS, _DAY_SECONDS, _DAYS_BEFORE_1970 = 10**6, 86_400, 719_468
_DAY_LENGTH, _TIME_LENGTH = len("2000-01-01"), len("2000-01-01T00:00:00")
_TIMESTAMP_32, _TIMESTAMP_64, _TIMESTAMP_TYPE, _TIMESTAMP_SECOND_BITS = 0xD6, 0xD7, 0xFF, 34
_ZERO, _NINE, _LOWER_A, _LOWER_Z, _LOWER_E, _LOWER_F, _LOWER_T, _UPPER_T, _UPPER_Z = b"09azeftTZ"
_SPACE, _PLUS, _MINUS, _POINT, _COLON = b" +-.:"
_LOWER_CASE_BIT = 32


@subroutine
def _digits(text: Array, start: Number, count: Number) -> Number:
    """Return the number that some digits spell, or -1 if they are not all there."""
    number = int64(0)
    for at in range(start, start + count):
        if at >= len(text) or not _ZERO <= text[at] <= _NINE:
            return int64(-1)
        number = 10 * number + int64(text[at]) - _ZERO
    return number


@inline
def _decimal(text: Array) -> Number:
    """Return the value of a short decimal, or NaN. One division of two exact floats rounds correctly."""
    digits, scale, has_point, is_negative = 0.0, 1.0, False, text[0] == _MINUS
    for at in range(int64(is_negative), len(text)):
        if text[at] == _POINT and not has_point:
            has_point = True
        elif _ZERO <= text[at] <= _NINE and at < _EXACT_DIGITS:
            digits, scale = 10 * digits + (int64(text[at]) - _ZERO), 10 * scale if has_point else scale
        else:
            return np.nan
    return (-digits if is_negative else digits) / scale


@inline
def _days(year: Number, month: Number, day: Number) -> Number:
    """Count the days since 1970. Years are taken to start in March, so that a leap day comes last."""
    year, month = year - (month < 3), (month + 9) % 12
    return 365 * year + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 + day - 1 - _DAYS_BEFORE_1970


@inline
def _time(text: Array) -> Number:
    """Return the microseconds of a day, or of a time in the full form of RFC 3339 with or without a zone, or NaN."""
    year, month, day = _digits(text, int64(0), int64(4)), _two_digits(text, 5), _two_digits(text, 8)
    if min(year, month, day) < 1 or month > 12 or text[4] != _MINUS or text[7] != _MINUS:
        return np.nan
    days = _days(year, month, day)
    if days >= _days(year + month // 12, month % 12 + 1, int64(1)):
        return np.nan
    if len(text) == _DAY_LENGTH:
        return np.float64(days * _DAY_SECONDS * _MICROSECONDS)
    minutes, second = _minutes(text, int64(_DAY_LENGTH + 1)), _two_digits(text, _TIME_LENGTH - 2)
    if minutes < 0 or not 0 <= second < 60 or text[_TIME_LENGTH - 3] != _COLON:
        return np.nan
    if text[_DAY_LENGTH] != _UPPER_T and text[_DAY_LENGTH] != _SPACE:
        return np.nan
    at, fraction, unit = int64(_TIME_LENGTH), int64(0), int64(_MICROSECONDS)
    if at + 1 < len(text) and text[at] == _POINT and _ZERO <= text[at + 1] <= _NINE:
        at += 1
        while at < len(text) and _ZERO <= text[at] <= _NINE:
            unit //= 10
            at, fraction = at + 1, fraction + unit * (int64(text[at]) - _ZERO)
    if at + len("+00:00") == len(text) and (text[at] == _PLUS or text[at] == _MINUS) and _minutes(text, at + 1) >= 0:
        minutes += _minutes(text, at + 1) * (1 if text[at] == _MINUS else -1)
    elif at < len(text) and (at + 1 < len(text) or text[at] != _UPPER_Z):
        return np.nan
    return np.float64((days * _DAY_SECONDS + 60 * minutes + second) * _MICROSECONDS + fraction)


@inline
def _two_digits(text: Array, start: Number) -> Number:
    return _digits(text, int64(start), int64(2))


@subroutine
def _minutes(text: Array, start: Number) -> Number:
    """Return the minutes that a text such as 23:59 spells, or -1."""
    hour, minute = _two_digits(text, start), _two_digits(text, start + 3)
    return 60 * hour + minute if 0 <= hour < 24 and 0 <= minute < 60 and text[start + 2] == _COLON else int64(-1)


@inline
def _estimate_text(text: Array) -> tuple[Number, Number]:
    """Numbers and times have digits and no letters but e, t and z. Booleans have four or five letters."""
    has_digit, has_other_letter, letters, first_letter = False, False, 0, int64(0)
    for byte in text:
        has_digit |= _ZERO <= byte <= _NINE
        lower = int64(byte) | _LOWER_CASE_BIT
        if _LOWER_A <= lower <= _LOWER_Z:
            letters, first_letter = letters + 1, first_letter or lower
            has_other_letter |= lower != _LOWER_E and lower != _LOWER_T and lower != _LOWER_Z
        if letters > len("false"):
            break
    if has_digit and not has_other_letter:
        number = _decimal(text)
        if number == number:
            return int64(NUMBERS), number
        time = _time(text)
        return int64(TIMES if time == time else UNDECIDED), time
    if len("true") <= letters <= len("false") and first_letter in (_LOWER_T, _LOWER_F):
        return int64(UNDECIDED), 0.0
    width = min(len(text), ESTIMATED_TEXT_BYTES)
    return int64(TEXTS), np.float64(big_endian(text, int64(0), width) << 8 * (ESTIMATED_TEXT_BYTES - width))


@inline
def _estimate(value: Array) -> tuple[Number, Number]:
    tag, section, estimate = int64(value[0]), int64(NUMBERS), 0.0
    if tags.SHORT_TEXT <= tag < tags.NULL or tags.TEXT <= tag < tags.LIST:
        return _estimate_text(value[1 + (1 << (tag - tags.TEXT) if tag >= tags.TEXT else 0) :])
    content = big_endian(value, int64(1), min(len(value) - 1, 8))
    if tag < tags.SHORT_MAP or tag >= tags.SMALL_NEGATIVE:
        estimate = np.float64(np.int8(tag))
    elif tags.UNSIGNED <= tag < tags.SIGNED:
        estimate = np.float64(uint64(content))
    elif tags.SIGNED <= tag < tags.FIXED_EXTENSION:
        unused_bits = 64 - 8 * (len(value) - 1)
        estimate = np.float64(content << unused_bits >> unused_bits)
    elif tag == tags.FLOAT_64:
        estimate = int64(content).view(np.float64)
        return (section, estimate) if estimate == estimate else (int64(NULLS), 0.0)
    elif _TIMESTAMP_32 <= tag <= _TIMESTAMP_64 and value[1] == _TIMESTAMP_TYPE:
        packed = big_endian(value, int64(2), len(value) - 2)
        seconds, nanoseconds = packed & (1 << _TIMESTAMP_SECOND_BITS) - 1, uint64(packed) >> _TIMESTAMP_SECOND_BITS
        return int64(TIMES), np.float64(seconds * _MICROSECONDS + int64(nanoseconds) // 1000)
    else:
        section = int64(UNDECIDED)
    return section, estimate


@kernel
def estimate_all(values: PackedStrings, sections: Mut[U8], estimates: Mut[F64]) -> None:
    for index in range(len(sections)):
        sections[index], estimates[index] = _estimate(
            values.data[values.offsets[index] : values.offsets[index + 1] - 1]
        )

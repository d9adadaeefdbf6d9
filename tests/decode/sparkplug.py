"""Sparkplug B payloads, encoded byte by byte so that the tests do not lean on the schema that they test."""

import struct

INT8, INT16, INT32, INT64, UINT32, FLOAT, DOUBLE, BOOLEAN, STRING, DATE_TIME, TEMPLATE = (
    1,
    2,
    3,
    4,
    7,
    9,
    10,
    11,
    12,
    13,
    19,
)
NUMBERS = {"name": 1, "alias": 2, "time": 3, "type": 4, "properties": 9, "int": 10, "long": 11, "float": 12}
NUMBERS |= {"bool": 14, "text": 15, "template": 18}


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, float):
        return varint(number << 3 | 5) + struct.pack("<f", value)
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def metrics(*each):
    return b"".join(field(2, b"".join(field(NUMBERS[key], value) for key, value in one.items())) for one in each)


def payload(*each):
    return field(1, 1773480600000) + metrics(*each)


def compressed(body, algorithm="DEFLATE"):
    """As Eclipse Tahu wraps it."""
    named = metrics({"name": "algorithm", "type": STRING, "text": algorithm})
    return named + field(4, "SPBV1.0_COMPRESSED") + field(5, body)


def unit(text):
    return field(1, "engUnit") + field(2, field(1, STRING) + field(8, text))

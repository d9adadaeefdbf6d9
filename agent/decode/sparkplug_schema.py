"""The part of Sparkplug B's protobuf schema that is read. Importing this module imports protobuf."""

import zlib
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message, message_factory

from agent.decode.results import Oversize, Unreadable, check_size

# Each field is a number, a name and a type; `*` marks a list. Text is declared as bytes, so that it cannot fail here.
_MESSAGES = {
    "Payload": "1 timestamp uint64, 2 metrics *Metric, 4 uuid bytes, 5 body bytes",
    "Metric": "1 name bytes, 2 alias uint64, 3 timestamp uint64, 4 datatype uint32, 5 is_historical bool,"
    "7 is_null bool, 9 properties PropertySet, 10 int_value uint32, 11 long_value uint64, 12 float_value float,"
    "13 double_value double, 14 boolean_value bool, 15 string_value bytes, 18 template_value Template",
    "PropertySet": "1 keys *bytes, 2 values *PropertyValue",
    "PropertyValue": "3 int_value uint32, 4 long_value uint64, 8 string_value bytes",
    "Template": "2 metrics *Metric, 5 is_definition bool",
}
# Eclipse Tahu wraps a compressed payload in one with this uuid. The body is zlib or gzip, as its own header shows.
_COMPRESSED = b"SPBV1.0_COMPRESSED"
_EITHER_HEADER = 32 + zlib.MAX_WBITS


def _payload_class() -> Any:
    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="sparkplug_b.proto")
    for message_name, fields in _MESSAGES.items():
        described = file.message_type.add(name=message_name)
        for number, name, kind in map(str.split, fields.split(",")):
            field = described.field.add(name=name, number=int(number))
            field.label = kinds.LABEL_REPEATED if kind.startswith("*") else kinds.LABEL_OPTIONAL
            kind = kind.removeprefix("*")
            if kind in _MESSAGES:
                field.type, field.type_name = kinds.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = getattr(kinds, f"TYPE_{kind.upper()}")
            if message_name == "Metric" and name.endswith("_value"):
                field.oneof_index = 0
        if message_name == "Metric":
            described.oneof_decl.add(name="value")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Payload"))


Payload = _payload_class()


def parse(payload: bytes, max_bytes: int) -> Any:
    check_size(len(payload), max_bytes)
    found = _parse(payload)
    if found.uuid == _COMPRESSED:
        found = _parse(_inflate(found.body, max_bytes))
    if found.uuid == _COMPRESSED or (found.body and not found.metrics):
        raise Unreadable("its Sparkplug body is in an encoding that is not known here")
    return found


def _inflate(body: bytes, max_bytes: int) -> bytes:
    inflater = zlib.decompressobj(_EITHER_HEADER)
    try:
        payload = inflater.decompress(body, max_bytes + 1)
    except zlib.error:
        raise Unreadable("its compressed Sparkplug body is damaged, or neither DEFLATE nor GZIP") from None
    if len(payload) > max_bytes:
        raise Oversize(f"it inflates to more than limits.payload_bytes, which is {max_bytes:,}")
    if not inflater.eof:
        raise Unreadable("its compressed Sparkplug body is cut off")
    return payload


def _parse(payload: bytes) -> Any:
    try:
        return Payload.FromString(payload)
    except message.DecodeError:
        raise Unreadable("it is not a Sparkplug B payload") from None

"""Just enough of the Protocol Buffers wire format to read a file whose schema is known."""

VARINT, FIXED64, BYTES, FIXED32 = 0, 1, 2, 5
_FIXED_SIZES = {FIXED64: 8, FIXED32: 4}
_MAX_VARINT_BYTES = 10


class Message:
    """A message's fields by number. As in protobuf, one of another wire type counts as absent."""

    __slots__ = ("_numbers", "_strings")

    def __init__(self, content: bytes) -> None:
        self._numbers: dict[int, int] = {}
        self._strings: dict[tuple[int, int], list[bytes]] = {}
        at = 0
        while at < len(content):
            field, wire_type, value, at = read_field(content, at)
            if isinstance(value, int):
                self._numbers[field] = value
            else:
                self._strings.setdefault((field, wire_type), []).append(value)

    def number(self, field: int, default: int = 0) -> int:
        return self._numbers.get(field, default)

    def repeated(self, field: int, wire_type: int = BYTES) -> list[bytes]:
        return self._strings.get((field, wire_type), [])

    def string(self, field: int, wire_type: int = BYTES) -> bytes:
        values = self.repeated(field, wire_type)
        return values[-1] if values else b""

    def message(self, field: int) -> "Message":
        return Message(b"".join(self.repeated(field)))


def read_field(content: bytes, at: int) -> tuple[int, int, int | bytes, int]:
    """Return the number, wire type and value of the field at `at`, and where it ends."""
    key, at = _varint(content, at)
    field, wire_type = divmod(key, 8)
    if field == 0 or wire_type not in (VARINT, FIXED64, BYTES, FIXED32):
        raise ValueError("the file is damaged: it holds a field of no known kind")
    if wire_type in _FIXED_SIZES:
        number = _FIXED_SIZES[wire_type]
    else:
        number, at = _varint(content, at)
    if wire_type == VARINT:
        return field, wire_type, number, at
    if at + number > len(content):
        raise ValueError("the file is damaged or cut short: a field runs past its end")
    return field, wire_type, content[at : at + number], at + number


def _varint(content: bytes, at: int) -> tuple[int, int]:
    """Return the number at `at`, and where it ends."""
    number = shift = 0
    for byte in content[at : at + _MAX_VARINT_BYTES]:
        at += 1
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            return number, at
        shift += 7
    raise ValueError("the file is damaged or cut short: a number has no end")

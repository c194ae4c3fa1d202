"""Short, stable digests of plain data."""

from hashlib import sha256
from typing import Any

import msgspec


def plain_value(value: Any) -> Any:
    """What JSON can hold of a value that it has no type for, such as a NumPy number or a path."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


_encode = msgspec.json.Encoder(enc_hook=plain_value, order="deterministic").encode


def fingerprint(value: Any) -> str:
    """Sixteen hex digits that depend on the value alone, not on key order, process or platform."""
    try:
        data = value if isinstance(value, bytes) else _encode(value)
    except (UnicodeEncodeError, TypeError):  # half a surrogate pair, or keys that are not text
        data = ascii(value).encode()
    return sha256(data).hexdigest()[:16]

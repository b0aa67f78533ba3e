"""How large a table may be."""

from ..errors import InputError

MAX_ROWS = 2_000_000
MAX_BYTES = 2**30


def check_size(name: str, *, rows: int = 0, size: int = 0) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{name} has over {MAX_ROWS:,} rows, which is the limit. Use a part.")
    if size > MAX_BYTES:
        raise InputError(f"{name} holds over {MAX_BYTES:,} bytes, which is the limit. Use a part.")

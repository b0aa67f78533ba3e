"""The fingerprints that format 1's release bundled, which its evidence names by hash alone.

Each is a format-1 folder with `manifest.migration` in place of its tensors: retraining needs none.
"""

from pathlib import Path

from ..fingerprint import Fingerprint
from ..hub.folder import load_folder
from ..hub.format import INDEX, read_index

RETIRED = Path(__file__).parent / "bundled-1"


def retired_fingerprint(fingerprint_hash: str | None) -> Fingerprint | None:
    for path in RETIRED.glob(f"*/{INDEX}"):
        record = read_index(path, str(path.parent)).manifest.migration
        if record and record.fingerprint_hash == fingerprint_hash:
            return load_folder(path.parent)
    return None

"""The public files of a fingerprint, to and from bytes. docs/format.md describes them."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import safetensors.numpy
from pydantic import Field

from ..errors import FingerprintError
from ..fingerprint import Extractor, Fingerprint, Manifest, References
from .reserve import commitment
from .serial import as_loaded, parse, to_json
from .table import from_parquet, public_fields, to_parquet

FORMAT_VERSION = 2
INDEX = "fingerprint.json"
CONFIG = "config.json"
WEIGHTS = "model.safetensors"
REFERENCES = "references.parquet"
TOKENIZER_FILES = (
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "vocab.json",
    "vocab.txt",
    "merges.txt",
)
_MIB = 2**20
# The allow-list: no other file is written, read, uploaded or downloaded as part of a fingerprint.
MAX_BYTES = {
    INDEX: 16 * _MIB,
    CONFIG: 64 * _MIB,
    WEIGHTS: 2048 * _MIB,
    REFERENCES: 256 * _MIB,
    **dict.fromkeys(TOKENIZER_FILES, 64 * _MIB),
}

Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
Commit = Annotated[str, Field(pattern="^[0-9a-f]{40,64}$")]


@dataclass(frozen=True)
class _Header:
    """What every version of the format starts with."""

    format: Literal["cotsrf-fingerprint"]
    format_version: Annotated[int, Field(ge=1)]


@dataclass(frozen=True)
class Index(_Header):
    """The content of `fingerprint.json`."""

    files: dict[str, Sha256]
    dataset_commit: Commit | None  # where the references are; set only on the Hub
    reserve_hash: Sha256 | None
    benign_references: tuple[str, ...]  # the table cannot show a model with no rows
    manifest: Manifest


def encode_content(fp: Fingerprint) -> dict[str, bytes]:
    """Every public file but the index, by name."""
    extractor = fp.extractor
    if unknown := extractor.files.keys() - TOKENIZER_FILES:
        raise FingerprintError(f"A fingerprint cannot hold a file named {min(unknown)!r}.")
    files = {CONFIG: to_json(extractor.config, indent=2) + b"\n", WEIGHTS: _weights(extractor)}
    if fp.public.source or any(fp.public.benign.values()):
        files[REFERENCES] = to_parquet(fp.public, fp.manifest.source.name)
    files |= extractor.files
    for name, data in files.items():
        check_size(name, len(data), "The fingerprint")
    return files


def encode_index(
    fp: Fingerprint, content: dict[str, bytes], dataset_commit: str | None = None
) -> bytes:
    index = Index(
        format="cotsrf-fingerprint",
        format_version=FORMAT_VERSION,
        files={name: sha256(content[name]).hexdigest() for name in sorted(content)},
        dataset_commit=dataset_commit,
        reserve_hash=commitment(fp),
        benign_references=tuple(fp.public.benign),
        manifest=as_loaded(fp.manifest),
    )
    data = to_json(index, indent=2) + b"\n"
    check_size(INDEX, len(data), "The fingerprint")
    _parse_index(data, "The fingerprint")  # never write what could not be read back
    return data


def read_index(path: Path, label: str) -> Index:
    """Read the index of the fingerprint that `label` stands for in errors."""
    return _parse_index(_read(path, INDEX, label), label)


def decode(index: Index, locate: Callable[[str], Path], label: str) -> Fingerprint:
    """Check and read the files of `index`, each at the path that `locate` gives for its name."""
    content = {}
    for name, digest in index.files.items():
        content[name] = _read(locate(name), name, label)
        if sha256(content[name]).hexdigest() != digest:
            raise FingerprintError(f"{label}: {name} is corrupt: its hash differs from {INDEX}'s.")
    config = parse(dict[str, Any], content.pop(CONFIG), f"{label}: {CONFIG}")
    try:
        tensors = safetensors.numpy.load(content.pop(WEIGHTS))
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise FingerprintError(f"{label}: {WEIGHTS} is corrupt: NumPy cannot load it.") from error
    public = References((), dict.fromkeys(index.benign_references, ()))
    if REFERENCES in content:
        public = from_parquet(content.pop(REFERENCES), public.benign, f"{label}: {REFERENCES}")
    extractor = Extractor(config, dict(sorted(tensors.items())), files=content)
    return Fingerprint(index.manifest, extractor, public, reserve_hash=index.reserve_hash)


def upgraded(fp: Fingerprint, index: Index, label: str) -> Fingerprint:
    """`fp`, as decoded from `index`, in the present format."""
    if index.format_version == FORMAT_VERSION:
        return fp
    from ..storage.migration import from_format_1

    return from_format_1(fp, label)


def content_revision(fp: Fingerprint) -> str:
    """A hash of the public content. It is the same before saving and after loading."""
    extractor = fp.extractor
    facts = [_hashed(fp.manifest), extractor.config, public_fields(fp.public), commitment(fp)]
    files = {name: sha256(data).hexdigest() for name, data in sorted(extractor.files.items())}
    digest = sha256(to_json([*facts, files]))
    digest.update(_weights(extractor))
    return digest.hexdigest()


def check_size(name: str, size: int, label: str) -> None:
    if size > MAX_BYTES[name]:
        limit = MAX_BYTES[name] // _MIB
        raise FingerprintError(f"{label}: {name} is too large: the limit is {limit} MiB.")


def _hashed(manifest: Manifest) -> dict[str, Any]:
    """Without the unset keys that format 2 added, so that a revision of format 1 stays the same."""
    facts = asdict(as_loaded(manifest))
    for record, key in [(facts, "migration"), *((row, "relation") for row in facts["stress"])]:
        if record[key] is None:
            del record[key]
    return facts


def _weights(extractor: Extractor) -> bytes:
    # safetensors writes memory as it lies, which would scramble a transposed array.
    tensors = {name: np.asarray(tensor, order="C") for name, tensor in extractor.tensors.items()}
    return safetensors.numpy.save(tensors)


def _read(path: Path, name: str, label: str) -> bytes:
    try:
        if not path.is_file():
            raise missing_file(name, label)
        check_size(name, path.stat().st_size, label)
        return path.read_bytes()
    except OSError as error:
        raise FingerprintError(f"{label}: {name} cannot be read: {error.strerror}.") from error


def missing_file(name: str, label: str) -> FingerprintError:
    state = "is not a fingerprint" if name == INDEX else "is incomplete"
    return FingerprintError(f"{label} {state}: {name} is missing.")


def _parse_index(data: bytes, label: str) -> Index:
    name = f"{label}: {INDEX}"
    version = parse(_Header, data, name).format_version
    if version > FORMAT_VERSION:
        raise FingerprintError(
            f"{label} is in the newer format {version}, and this cotsrf-hub reads up to "
            f"format {FORMAT_VERSION}. Upgrade cotsrf-hub."
        )
    index = parse(Index, data, name)
    if not {CONFIG, WEIGHTS} <= index.files.keys() <= MAX_BYTES.keys() - {INDEX}:
        raise FingerprintError(f"{name} is corrupt: its list of files is not a fingerprint's.")
    calibration = index.manifest.calibration
    if not -math.inf < calibration.no_match_below <= calibration.match_above < math.inf:
        raise FingerprintError(f"{name} is corrupt: its thresholds are not finite and in order.")
    return index

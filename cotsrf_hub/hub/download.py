"""A fingerprint from the Hub, or from the Hub's local cache."""

import logging
from pathlib import Path

from huggingface_hub.errors import RemoteEntryNotFoundError

from ..errors import FingerprintError
from ..fingerprint import Fingerprint
from .access import hub_client
from .format import INDEX, REFERENCES, check_size, decode, missing_file, read_index, upgraded
from .listing import SearchResult

logger = logging.getLogger("cotsrf_hub")


def download_fingerprint(
    repo_id: str, *, revision: str | None, token: str | bool | None
) -> Fingerprint:
    with hub_client(repo_id, token) as api:
        # Resolved once, so that a push meanwhile cannot mix two versions.
        commit = api.resolve_revision(repo_id, revision=revision).resolved

        def fetch(name: str, repo_type: str = "model", at: str = commit) -> Path:
            try:
                planned = api.hf_hub_download(
                    repo_id, name, repo_type=repo_type, revision=at, dry_run=True
                )
            except RemoteEntryNotFoundError as error:
                raise missing_file(name, repo_id) from error
            check_size(name, planned.file_size or 0, repo_id)
            return Path(api.hf_hub_download(repo_id, name, repo_type=repo_type, revision=at))

        index = read_index(fetch(INDEX), repo_id)

        def locate(name: str) -> Path:
            if name != REFERENCES:
                return fetch(name)
            if index.dataset_commit is None:
                raise FingerprintError(
                    f"{repo_id} is incomplete: it pins no dataset commit. "
                    "Its owner should upload it with `cotsrf push`."
                )
            return fetch(name, "dataset", index.dataset_commit)

        fp = decode(index, locate, repo_id)
    fp.repo_id, fp.revision = repo_id, commit
    logger.info("Loaded %s at commit %s.", repo_id, commit)
    return upgraded(fp, index, repo_id)


def download_result(
    result: SearchResult, *, revision: str | None, token: str | bool | None
) -> Fingerprint:
    fp = download_fingerprint(result.repo_id, revision=revision or result.revision, token=token)
    # Or a tag in the publisher's own namespace would vouch for a verdict on another's model.
    if result.source not in (None, fp.manifest.source.name):
        raise FingerprintError(
            f"{result.repo_id} is tagged as a fingerprint of {result.source}, "
            "but its files name another model. Leave it out."
        )
    return fp

"""Publish a fingerprint as a model repo and a dataset repo with one id."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi
from huggingface_hub.errors import RepositoryNotFoundError

from ..errors import HubError, InputError
from ..fingerprint import Fingerprint
from .access import hub_client
from .cards import CARD, dataset_card, model_card_files
from .format import INDEX, MAX_BYTES, REFERENCES, content_revision, encode_content, encode_index
from .listing import REPO_ID
from .load import load_fingerprint
from .privacy import public_copy
from .reserve import holds_reserve

logger = logging.getLogger("cotsrf_hub")

Gating = Literal["auto", "manual", False]


@dataclass(frozen=True)
class PushResult:
    """Where a fingerprint went. One that has no reference replies has no dataset."""

    repo_id: str
    private: bool
    model_url: str
    model_commit: str  # pass it as `revision` to load exactly this version
    dataset_url: str | None
    dataset_commit: str | None
    reserve_folder: Path | None

    def __str__(self) -> str:
        lines = [f"Model:   {self.model_url} at {self.model_commit}"]
        if self.dataset_url:
            lines.append(f"Dataset: {self.dataset_url} at {self.dataset_commit}")
        if self.reserve_folder:
            lines.append(f"The reserve was not uploaded. Keep {self.reserve_folder} safe.")
        if self.private:
            lines.append("It is private. To publish it, push again with private=False (--public).")
        return "\n".join(lines)


def push_fingerprint(
    fp: Fingerprint | str | os.PathLike[str],
    repo_id: str,
    *,
    private: bool = True,
    gated: bool | Literal["auto", "manual"] = False,
    token: str | bool | None = None,
) -> PushResult:
    """Upload the public part of a fingerprint, with its cards. It is safe to run again.

    Args:
        fp: A fingerprint or its folder. One whose reserve was never saved is saved first.
        repo_id: The `org/name` of both repos.
        private: `False` makes both repos public, their history included, once all is uploaded.
        gated: Make readers ask for access. `True` is "manual": you approve each request.
        token: A Hub token that may write. By default the saved one.
    """
    if not REPO_ID.fullmatch(repo_id):
        raise InputError(f"{repo_id!r} is not a repo id such as org/name.")
    gating: Gating = "manual" if gated is True else gated
    if gating not in ("auto", "manual", False) or not isinstance(private, bool):
        raise InputError('`private` takes True or False; `gated` also takes "auto" or "manual".')
    fp = load_fingerprint(fp, token=token)
    if fp.reserve and not (fp.folder and holds_reserve(fp.folder, fp)):
        fp.save(f"{repo_id.split('/')[1]}-{content_revision(fp)[:8]}", overwrite=True)
        logger.warning("Saved the fingerprint to %s first: only it has the reserve.", fp.folder)

    public = public_copy(fp)
    content = encode_content(public)
    encode_index(public, content)  # refuse an invalid fingerprint before anything is uploaded
    with hub_client(repo_id, token, write=True) as api:
        model = _Repo(api, repo_id, "model", marker=INDEX)
        dataset = _Repo(api, repo_id, "dataset", marker=REFERENCES)
        # The dataset goes first: until the model pins it, readers still get the last version.
        repos = [dataset, model] if REFERENCES in content else [model]
        for repo in repos:
            repo.check(private, gating)
        for repo in repos:
            repo.prepare(private, gating)
        pin = None
        if dataset in repos:
            card = dataset_card(public, repo_id).encode()
            pin = dataset.commit({REFERENCES: content[REFERENCES], CARD: card})
        files = {name: data for name, data in content.items() if name != REFERENCES}
        files[INDEX] = encode_index(public, content, pin)
        commit = model.commit(files | model_card_files(public, repo_id, pin))
        if not private:
            for repo in repos:
                repo.make_public()
    result = PushResult(
        repo_id=repo_id,
        private=private,
        model_url=f"{api.endpoint}/{repo_id}",
        model_commit=commit,
        dataset_url=f"{api.endpoint}/datasets/{repo_id}" if pin else None,
        dataset_commit=pin,
        reserve_folder=fp.folder if fp.reserve else None,
    )
    logger.info("%s", result)
    return result


class _Repo:
    """One of the two repos. `marker` is the file that shows that it holds a fingerprint."""

    def __init__(self, api: HfApi, repo_id: str, kind: str, marker: str) -> None:
        self.api, self.id, self.kind, self.marker = api, repo_id, kind, marker
        self.head: str | None = None
        self.files: set[str] = set()
        self.private = True
        self.gated: Gating = False

    def check(self, private: bool, gating: Gating) -> None:
        """Stop if the repo exists and is more public than asked for, or holds something else."""
        try:
            info = (self.api.model_info if self.kind == "model" else self.api.dataset_info)(self.id)
        except RepositoryNotFoundError:
            return
        self.head, self.private = info.sha, bool(info.private)
        self.gated = info.gated or False
        self.files = {file.rfilename for file in info.siblings or ()}
        name = f"The {self.kind} repo {self.id}"
        if self.marker not in self.files and self.files - {".gitattributes", CARD}:
            raise HubError(f"{name} holds something other than a fingerprint. Choose another id.")
        if not self.private and private:
            raise HubError(
                f"{name} is public, so nothing was uploaded. "
                "Pass private=False (--public), or make it private on the Hub."
            )
        if not self.private and gating and not self.gated:
            raise HubError(
                f"{name} is public and not gated, so nothing was uploaded. Gate it on the Hub."
            )

    def prepare(self, private: bool, gating: Gating) -> None:
        if self.head is None:
            # Born private whatever was asked, so an unfinished or ungated repo is never on show.
            self.api.create_repo(self.id, repo_type=self.kind, private=True, exist_ok=True)
            self.check(private, gating)  # someone may have created it meanwhile
        if gating and gating != self.gated:
            self.api.update_repo_settings(self.id, repo_type=self.kind, gated=gating)

    def commit(self, files: dict[str, bytes]) -> str:
        """Make one commit, or none if nothing changed, and return the repo's head."""
        stale = sorted(self.files & MAX_BYTES.keys() - files.keys())
        additions = [CommitOperationAdd(name, data) for name, data in files.items()]
        return self.api.create_commit(
            self.id,
            [*additions, *map(CommitOperationDelete, stale)],
            repo_type=self.kind,
            commit_message="Upload the fingerprint",
            parent_commit=self.head,
        ).oid

    def make_public(self) -> None:
        if self.private:
            self.api.update_repo_settings(self.id, repo_type=self.kind, private=False)

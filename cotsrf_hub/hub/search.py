"""Find fingerprints on the Hub."""

from ..errors import InputError
from .listing import SOURCE_TAG, TAG, TAGGABLE, SearchResult


def search_fingerprints(
    model: str | None = None, *, token: str | bool | None = None
) -> list[SearchResult]:
    """The fingerprints on the Hub, of `model` if given, with those of the source's owner first.

    Anyone can tag anything, so a result's `source` is a claim: see its `owns_source`.

    Args:
        model: The source's id, exactly as the Hub spells it.
        token: A Hub token. By default the saved one; `False` sends none.
    """
    from .access import hub_client

    if model is not None and not TAGGABLE.fullmatch(model):
        raise InputError(f"{model!r} is not a model's id, such as org/name.")
    tags = [TAG, SOURCE_TAG + model] if model else [TAG]
    with hub_client("the list of fingerprints", token) as api:
        repos = list(api.list_models(filter=tags, expand=["sha", "tags", "gated"]))
    results = []
    for repo in repos:
        claims = [t.removeprefix(SOURCE_TAG) for t in repo.tags or () if t.startswith(SOURCE_TAG)]
        # A push writes one plain claim at most. A second could lend its namespace to the first.
        if repo.sha and len(claims) <= 1 and all(map(TAGGABLE.fullmatch, claims)):
            source = claims[0] if claims else None
            results.append(SearchResult(repo.id, repo.sha, source, bool(repo.gated)))
    return sorted(results, key=lambda result: (not result.owns_source, result.repo_id))

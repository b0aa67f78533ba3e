"""huggingface_hub's clients and Inference Endpoints, read as an `Endpoint`.

Only their settings are used. `InferenceClient` itself follows redirects, shares cookies between
servers, and has no retries, deadline or size limit.
"""

from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from huggingface_hub import InferenceClient, InferenceEndpoint, get_inference_endpoint, get_token
from huggingface_hub.errors import HfHubHTTPError, LocalTokenNotFoundError

from ..errors import HubError, InputError, ModelError
from .endpoint import Endpoint

_PROVIDER_ROUTER = "https://router.huggingface.co/v1"


def inference_endpoint(name: str, **settings: Any) -> Endpoint:
    """Your Inference Endpoint `[namespace/]name`, with `Endpoint` settings such as concurrency."""
    endpoint = as_endpoint(find_endpoint(name))
    if settings.keys() & {"api_key", "api_key_env"}:
        settings = {"api_key": None, "send_hf_token": False} | settings
    return replace(endpoint, **settings)


def find_endpoint(name: str) -> InferenceEndpoint:
    """One of the user's Inference Endpoints, by `name` or `namespace/name`."""
    namespace, _, short_name = name.rpartition("/")
    try:
        return get_inference_endpoint(short_name, namespace=namespace or None)
    except Exception as error:  # no token, no network and HTTP errors share no base
        raise HubError(f"Cannot look up the Inference Endpoint {name}: {_why(error)}") from error


def _why(error: Exception) -> str:
    status = error.response.status_code if isinstance(error, HfHubHTTPError) else None
    if status == 404:
        return "there is none. An organisation's is named endpoint:NAMESPACE/NAME."
    if status in (401, 403) or isinstance(error, LocalTokenNotFoundError):
        return "it needs a token that may read it. Run `hf auth login` or set HF_TOKEN."
    return " ".join(str(error).split())[:300]


def as_endpoint(model: InferenceClient | InferenceEndpoint) -> Endpoint:
    client = model if isinstance(model, InferenceClient) else _client_of(model)
    if not client.model:
        raise InputError("This InferenceClient names no model. Give it a model or a base_url.")
    token = client.token if isinstance(client.token, str) else None
    headers = dict(client.headers)
    if client.cookies:
        headers["cookie"] = "; ".join(f"{name}={value}" for name, value in client.cookies.items())
    if "://" in client.model:
        endpoint = Endpoint(client.model)
    elif token and not token.startswith("hf_"):
        raise InputError(
            "For a provider's own key, give Endpoint(its URL, model, api_key_env=...)."
        )
    else:
        provider = f":{client.provider}" if client.provider not in (None, "auto") else ""
        endpoint = Endpoint(_PROVIDER_ROUTER, client.model + provider)
    has_own_key = token or "authorization" in map(str.lower, headers)
    uses_saved_token = not has_own_key and bool(get_token())
    if uses_saved_token and not _is_hugging_face(endpoint.url):
        raise InputError(
            f"This InferenceClient would send your saved Hugging Face token to "
            f"{endpoint.public_url}. Give it a token of its own, or give the URL instead."
        )
    return replace(
        endpoint,
        api_key=token,
        send_hf_token=uses_saved_token,
        headers=headers,
        timeout=client.timeout or endpoint.timeout,
    )


def _client_of(endpoint: InferenceEndpoint) -> InferenceClient:
    if endpoint.status == "paused":
        raise ModelError(
            f"The Inference Endpoint {endpoint.name} is paused. Resume it, which starts its "
            f"billing: hf endpoints resume {endpoint.name} --namespace {endpoint.namespace}"
        )
    if not endpoint.url or endpoint.status == "failed":
        raise ModelError(f"The Inference Endpoint {endpoint.name} is not up: {endpoint.status}.")
    return endpoint.client


def _is_hugging_face(url: str) -> bool:
    parts = urlsplit(url)
    domains = (".huggingface.co", ".endpoints.huggingface.cloud")
    return parts.scheme == "https" and f".{parts.hostname}".endswith(domains)

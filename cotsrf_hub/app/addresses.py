"""The address guard: a stranger's URL may lead only to the public internet."""

import socket
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import httpx
from safehttpx import AsyncSecureTransport, is_public_ip

import cotsrf_hub as ch


def system_resolver(host: str) -> list[str]:
    # Not safehttpx's resolver, which tells Google's DNS service the names that fail here.
    return [str(info[4][0]) for info in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


@dataclass(frozen=True)
class AddressGuard:
    resolve: Callable[[str], Sequence[str]] = system_resolver
    allows: Callable[[str], bool] = is_public_ip

    def addresses(self, url: str) -> list[str]:
        """Every address of the URL's host, if all of them are allowed."""
        try:
            found = list(dict.fromkeys(self.resolve(httpx.URL(url).raw_host.decode())))
        except (OSError, ValueError, httpx.InvalidURL):
            found = []
        # One message for both causes, so that it does not tell which private names exist.
        if not found or not all(map(self.allows, found)):
            raise ch.InputError(
                "This page reaches only public addresses, and that host has none, or has a "
                "private one. To test a server of your own, run `cotsrf app` on your machine."
            )
        return found

    def __call__(self, url: str) -> httpx.AsyncBaseTransport:
        """A transport that is pinned to the checked addresses, and never resolves again."""
        return AsyncSecureTransport(self.addresses(url))

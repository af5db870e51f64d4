"""The addresses under which a server may be asked."""

import contextlib
import ipaddress
from typing import NamedTuple
from urllib.parse import urlsplit


class Addresses(NamedTuple):
    host: str = "localhost"  # the server's own name
    port: int = 0
    is_loopback: bool = True
    public_url: str | None = None  # of a proxy or a tunnel; it ends with a slash

    @property
    def own_url(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"http://{host}:{self.port}/"

    @property
    def prefix(self) -> str:
        """The public address's path, without its last slash."""
        return urlsplit(self.public_url or "/").path.rstrip("/")

    def allow(self, host: str, origin: str | None) -> bool:
        """Whether a request with these headers is for us, and from none but our own page.

        Some proxies pass on the public name as the host, and some put ours in its place.
        """
        origins = {None, f"http://{host}", f"https://{host}"}
        if self.public_url:
            public = urlsplit(self.public_url)
            origins.add(f"{public.scheme}://{public.netloc}")
        return origin in origins and self._is_ours(host)

    def _is_ours(self, host: str) -> bool:
        """Another site can point its own name at this machine, but cannot own a numeric address."""
        is_bracketed = host.startswith("[")
        name = (host[1:].partition("]") if is_bracketed else host.partition(":"))[0].lower()
        if self.public_url and name == urlsplit(self.public_url).hostname:
            return True
        with contextlib.suppress(ValueError):
            return ipaddress.ip_address(name).is_loopback or not self.is_loopback
        return name in ("localhost", self.host.lower())

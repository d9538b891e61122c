"""JSON over HTTP to the one server that the user named, with a time-out and bounded retries."""

import ipaddress
import json
import math
import os
from http.client import HTTPException, HTTPResponse
from time import monotonic, sleep
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, ProxyHandler, Request, build_opener

from semdsl.runtime.errors import SemdslError, UsageError

#: Not OPENAI_API_KEY: that is set for one service, and must not go to whichever is named here.
KEY_VARIABLE = "SEMDSL_API_KEY"

#: Seconds before each retry, unless the server asks for more, up to `LONGEST_WAIT`.
WAITS, LONGEST_WAIT = (1.0, 2.0, 4.0), 30.0

#: Busy, still loading its model, or behind a gateway that has lost it for the moment.
PASSING = {408, 429, 500, 502, 503, 504}

#: A thousand times the longest program that a model writes.
REPLY_BYTES = 2**24

#: How much of a server's own words an error shows.
QUOTED = 200


class _NoRedirects(HTTPRedirectHandler):
    """A redirect would hand the key to a server that nobody named."""

    def redirect_request(self, *_: Any) -> None:
        return None


class Client:
    """Calls paths under a base URL, such as http://localhost:8000/v1."""

    def __init__(self, url: str, timeout: float) -> None:
        try:
            parts = urlsplit(url.strip())
            sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            sound = False
        # The URL is not repeated in these messages: it may hold a password.
        if not sound or not url.isascii() or len(url.split()) > 1:
            raise UsageError("the endpoint must be a URL such as http://localhost:8000/v1")
        if "@" in parts.netloc or parts.query:
            raise UsageError(
                f"the endpoint takes no password or query: put a key in {KEY_VARIABLE}"
            )
        if not 0 < timeout < math.inf:
            raise UsageError(f"the time-out is a positive number of seconds, not {timeout}")
        path = parts.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
        self.url, self.timeout = f"{parts.scheme}://{parts.netloc}{path}", timeout
        self._local = _is_local(parts.hostname or "")
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise UsageError(f"{KEY_VARIABLE} holds characters that no key has")

    def call(self, path: str, body: dict[str, Any] | None = None) -> Any:
        """GET a path, or POST a body to it."""
        headers = {"Content-Type": "application/json"}
        if self._key:
            headers["Authorization"] = f"Bearer {self._key}"
        data = None if body is None else json.dumps(body).encode()
        # Images for this machine must not travel by way of a proxy.
        opener = build_opener(_NoRedirects, ProxyHandler({} if self._local else None))
        for wait in (*WAITS, None):
            deadline, asked = monotonic() + self.timeout, ""
            try:
                try:
                    request = Request(f"{self.url}/{path}", data, headers)
                    with opener.open(request, timeout=self.timeout) as response:
                        return self._decode(self._read(response, deadline))
                except HTTPError as error:
                    with error:
                        said = self._read(error, deadline).decode(errors="replace")
                    problem, asked = _status(error.code), error.headers.get("Retry-After", "")
                    if error.code not in PASSING:
                        raise self.error(problem, said) from None
            except (OSError, HTTPException) as error:
                cause = error.reason if isinstance(error, URLError) else error
                if isinstance(cause, TimeoutError):  # Asking again would only add to its load.
                    raise self.error(f"no answer in {self.timeout:g} s: raise --timeout") from None
                problem, said = "no connection:", str(cause)
            if wait is not None:
                sleep(min(max(wait, float(asked) if asked.isdecimal() else 0), LONGEST_WAIT))
        raise self.error(f"after {len(WAITS) + 1} tries, {problem}", said)

    def error(self, problem: str, said: str = "") -> SemdslError:
        """An error that names the server, and quotes it without the key or control characters."""
        if self._key:  # Some servers repeat a key that they refuse.
            said = said.replace(self._key, "***")
        quoted = "".join(filter(str.isprintable, " ".join(said.split())[:QUOTED]))
        return SemdslError(f"{self.url}: {problem} {quoted}".rstrip(": "))

    def _read(self, response: HTTPResponse | HTTPError, deadline: float) -> bytes:
        """A socket's time-out starts again with every byte, so the whole has a deadline too."""
        content = bytearray()
        while piece := response.read1(2**16):
            content += piece
            if monotonic() > deadline:
                raise TimeoutError
            if len(content) > REPLY_BYTES:
                raise self.error(f"its answer is over {REPLY_BYTES // 2**20} MB")
        if response.length:
            raise ConnectionError("the answer broke off")
        return bytes(content)

    def _decode(self, content: bytes) -> Any:
        try:
            return json.loads(content)
        except (ValueError, RecursionError):
            raise self.error("its answer is not JSON:", content.decode(errors="replace")) from None


def _status(code: int) -> str:
    if code in (401, 403):
        return f"HTTP {code} (is {KEY_VARIABLE} set to its key?):"
    return f"HTTP {code} (redirects are not followed):" if code < 400 else f"HTTP {code}:"


def _is_local(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified

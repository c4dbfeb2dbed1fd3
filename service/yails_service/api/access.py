"""Who may do what: keys, and the checks that keep a stranger's web page out."""

from collections.abc import Sequence
from functools import lru_cache
from hashlib import sha256
from hmac import compare_digest
from ipaddress import ip_address
from typing import Any

from yails_service.errors import ForbiddenError, UnauthorizedError, WrongMediaTypeError
from yails_service.settings import Settings, is_loopback, split_list

Headers = dict[bytes, bytes]
Address = Sequence[Any] | None  # a host and a port

GUARDED_PATHS = ("/models", "/v2", "/metrics", "/about")
OPEN_PATHS = ("/v2/health/live", "/v2/health/ready")
QUESTIONS = ("/predict", "/predict-batch", "/infer")  # the POSTs that a read-only key may make


def route_path(path: str, prefix: str) -> str:
    """The path that the router matches: without the prefix under which the service is mounted."""
    return path[len(prefix) :] if path.startswith(f"{prefix}/") else path


def is_guarded(path: str) -> bool:
    return path.startswith(GUARDED_PATHS) and path not in OPEN_PATHS


class Access:
    def __init__(self, settings: Settings):
        # Comparing digests takes the same time whatever a key's length.
        self._keys = [(_digest(key.encode()), False) for key in settings.read_keys]
        self._keys += [(_digest(key.encode()), True) for key in settings.write_keys]
        self._host_names = {"localhost", *split_list(settings.allowed_hosts.lower())}
        self._is_behind_gateway = settings.behind_gateway
        self._admit_without_key = lru_cache(maxsize=64)(self._check_host)

    def admit(self, method: str, path: str, headers: Headers, server: Address) -> bool:
        """Refuse a request to a guarded path, or say whether its sender may write.

        `server` is the address of this machine at which the request came in.
        """
        if self._keys:
            may_write = self._check_key(headers.get(b"authorization", b""))
        else:
            self._admit_without_key(headers.get(b"host", b"localhost"), server[0] if server else "")
            may_write = True
        if not (may_write or method == "GET" or (method == "POST" and path.endswith(QUESTIONS))):
            raise ForbiddenError("this key is read-only")
        if method == "POST" and headers.get(b"content-type") != b"application/json":
            _check_unusual_content_type(path, headers)
        return may_write

    def _check_key(self, authorization: bytes) -> bool:
        scheme, _, key = authorization.partition(b" ")
        given = _digest(key.strip())
        matches = [may_write for known, may_write in self._keys if compare_digest(known, given)]
        if not matches or scheme.lower() != b"bearer":
            raise UnauthorizedError("send a valid key in the header 'Authorization: Bearer KEY'")
        return any(matches)

    def _check_host(self, header: bytes, own_address: str) -> None:
        # `Settings` sees to this for its own `host`, but another server may listen anywhere.
        if _is_address(own_address) and not (is_loopback(own_address) or self._is_behind_gateway):
            raise ForbiddenError("beyond loopback, set YAILS_API_KEY or YAILS_BEHIND_GATEWAY")
        # A page can point its own name at this machine. It cannot do that with an address.
        host = header.decode("latin-1").lower()
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        if not (_is_address(name) or name in self._host_names or "*" in self._host_names):
            raise ForbiddenError("this Host is not served; add it to YAILS_ALLOWED_HOSTS")


def _is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True


def _check_unusual_content_type(path: str, headers: Headers) -> None:
    """A browser lets any page POST text or a form, but asks the server first about JSON."""
    media_type = headers.get(b"content-type", b"").partition(b";")[0].strip().lower()
    # A POST with no body has no content type, nor has an inference client's. A browser would give
    # itself away with Origin.
    is_program = b"origin" not in headers and (not media_type or path.startswith("/v2/"))
    if media_type != b"application/json" and not is_program:
        raise WrongMediaTypeError("send the header 'Content-Type: application/json'")


def _digest(key: bytes) -> bytes:
    return sha256(key).digest()

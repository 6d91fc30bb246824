"""Serves MCP over HTTP to many users. A request's bearer token alone says whose memory it gets."""

import asyncio
import ipaddress
import socket
from collections.abc import Sequence

from athena_core import Athena, BearerTokens, InputError, Memory, adapters
from athena_core.serve.mcp_server import memory_server

with adapters.needs_extra("mcp"):
    import uvicorn
    from mcp.server.auth.middleware.auth_context import get_access_token
    from mcp.server.auth.provider import AccessToken
    from mcp.server.auth.settings import AuthSettings
    from mcp.server.transport_security import TransportSecuritySettings

LARGEST_BODY = 2**20
_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")


class _Verifier:
    """Looks up each request's token in the store, so that a revocation holds at once."""

    def __init__(self, tokens: BearerTokens) -> None:
        self._tokens = tokens

    async def verify_token(self, token: str) -> AccessToken | None:
        if not (grant := await asyncio.to_thread(self._tokens.verify, token)):
            return None
        claims = {"user": grant.user, "tenant": grant.tenant}
        return AccessToken(token=grant.id, client_id=grant.id, scopes=[], claims=claims)


def listen(host: str, port: int) -> socket.socket:
    """Return a listening socket. Port 0 picks a free one."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Check --host and --port."
        ) from error


def address_of(listener: socket.socket) -> str:
    """Return a socket's host and port, as a URL has them."""
    host, port = listener.getsockname()[:2]
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def serve_http(
    athena: Athena,
    tokens: BearerTokens,
    listener: socket.socket,
    *,
    project: str | None,
    shared: Sequence[str],
    budget: int,
    forget: bool,
) -> None:
    """Serve at /mcp until the process is interrupted."""

    def caller() -> Memory:
        token = get_access_token()
        if not (token and token.claims):
            raise InputError("This request has no token.")
        return athena.memory(**token.claims, project=project, shared=shared)

    # The SDK demands an issuer, but with no resource URL it announces none.
    auth = AuthSettings.model_validate(
        {"issuer_url": "http://localhost", "resource_server_url": None}
    )
    server = memory_server(
        athena, caller, budget=budget, forget=forget, auth=auth, token_verifier=_Verifier(tokens)
    )
    local = [address_of(listener), *_LOOPBACK_NAMES, *(f"{name}:*" for name in _LOOPBACK_NAMES)]
    app = server.streamable_http_app(
        json_response=True,
        stateless_http=True,
        max_request_body_size=LARGEST_BODY,
        transport_security=TransportSecuritySettings(
            validate_host=ipaddress.ip_address(listener.getsockname()[0]).is_loopback,
            allowed_hosts=local,
            allowed_origins=[f"http://{name}" for name in local],
        ),
    )
    # No access log, as a client may put its token in the URL.
    config = uvicorn.Config(app, access_log=False, log_config=None, timeout_graceful_shutdown=5)
    uvicorn.Server(config).run([listener])

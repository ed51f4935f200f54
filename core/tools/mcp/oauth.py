"""Sign-in to MCP servers. The SDK runs the flow, stores the tokens and renews them."""

from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from mcp.client.oauth import (
    FileOAuthStore,
    OAuthApp,
    RegisteredClient,
    ServerSettings,
    UserAuth,
    authorize_in_browser,
)

from panelist.core.models.embedded.catalog import cache_folder
from panelist.core.team import McpServer
from panelist.core.tools.mcp.variables import expand

OpenUrl = Callable[[str], Awaitable[object]]


def token_folder() -> Path:
    """The tokens are secrets, so they stay out of the database and its backups."""
    return cache_folder() / "mcp"


async def stored_sign_in(server: McpServer) -> UserAuth | None:
    """Return what adds the stored token to requests, if the owner has signed in to this server."""
    has_own_token = any(name.lower() == "authorization" for name in server.headers)
    if has_own_token or not token_folder().exists():
        return None
    try:
        sign_in = _auth(server)
    except ValueError:  # OAuth cannot be used with this address, which may hold a password
        return None
    return sign_in if await sign_in.get_tokens() else None


def browser_sign_in(server: McpServer, port: int, open_url: OpenUrl | None = None) -> UserAuth:
    """Return a sign-in whose `authorize` asks the owner in a browser."""
    return _auth(
        server,
        redirect_uri=f"http://127.0.0.1:{port}/{{issuer_hash}}/callback",
        handler=partial(authorize_in_browser, open_url=open_url),
    )


def _auth(
    server: McpServer,
    redirect_uri: str | None = None,
    handler: Callable[..., Awaitable[None]] | None = None,
) -> UserAuth:
    url, settings = expand(server.url or ""), {}
    if own := server.oauth:
        client = RegisteredClient(
            issuer=expand(own.issuer),
            client_id=expand(own.client_id),
            client_secret=own.client_secret and expand(own.client_secret),
        )
        settings[url] = ServerSettings(client=client)
    app = OAuthApp(
        "Panelist",
        store=FileOAuthStore(token_folder(), encryption_key=None),
        redirect_uri=redirect_uri,
        authorization_handler=handler,
        server_settings=settings,
    )
    return app.auth(url, user_id="owner")

"""A real MCP server that wants OAuth, and is its own sign-in service. Give it a port and a path.

The SDK's handlers check the registration, the redirect address and PKCE. Everyone is let in.
"""

import sys

# Python put this script's folder first, where platform.py would hide the standard module.
sys.path.pop(0)

import secrets
import time

from mcp.server.auth.provider import AccessToken, AuthorizationCode, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
from mcp.server.mcpserver import MCPServer
from mcp.shared.auth import OAuthToken


class SignIns:
    def __init__(self):
        self.clients, self.codes, self.tokens = {}, {}, {}

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        code = secrets.token_hex(20)
        self.codes[code] = AuthorizationCode(
            code=code,
            scopes=[],
            expires_at=time.time() + 300,
            client_id=client.client_id,
            **params.model_dump(exclude={"state", "scopes"}),
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, authorization_code):
        return self.codes.pop(authorization_code, None)

    async def exchange_authorization_code(self, client, authorization_code):
        token = secrets.token_hex(20)
        self.tokens[token] = AccessToken(
            token=token, client_id=client.client_id, scopes=[], resource=authorization_code.resource
        )
        return OAuthToken(access_token=token, expires_in=3600)

    async def load_access_token(self, token):
        return self.tokens.get(token)


if __name__ == "__main__":
    port, path = int(sys.argv[1]), sys.argv[2]
    settings = AuthSettings(
        issuer_url=f"http://127.0.0.1:{port}",
        resource_server_url=f"http://127.0.0.1:{port}/{path}",
        client_registration_options=ClientRegistrationOptions(enabled=True),
    )
    server = MCPServer("wiki", auth_server_provider=SignIns(), auth=settings)

    @server.tool()
    def page() -> str:
        """Read the front page."""
        return "Welcome."

    server.run("sse" if path == "sse" else "streamable-http", host="127.0.0.1", port=port)

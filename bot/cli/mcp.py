"""`panelist mcp login NAME` and `panelist mcp logout NAME`."""

import argparse

from mcp.client.oauth import OAuthError, PreRegistrationRequiredError

from panelist.bot.config.settings import Settings
from panelist.bot.config.team_file import TeamFile
from panelist.core.support.errors import ConfigError, PanelistError, did_you_mean
from panelist.core.team import McpServer
from panelist.core.tools.mcp import McpServers
from panelist.core.tools.mcp.oauth import browser_sign_in, token_folder
from panelist.core.tools.mcp.variables import without_secrets


async def mcp(args: argparse.Namespace, settings: Settings) -> int:
    servers, name = TeamFile(settings).load().mcp, args.name
    if name not in servers:
        hint = did_you_mean(name, servers) or " Add it to the team file first."
        raise ConfigError(f"there is no [mcp.{name}].{hint}")
    server = servers[name]
    if server.url is None:
        raise ConfigError(f"{name} is a program, which needs no sign-in; pass its secrets in env")
    sign_in = browser_sign_in(server, args.port)
    try:
        if args.action == "logout":
            had_tokens = await sign_in.get_tokens() is not None
            await sign_in.delete_tokens()
            print(f"Signed out of {name}." if had_tokens else f"Nobody was signed in to {name}.")
            return 0
        await sign_in.authorize()
    except PreRegistrationRequiredError as error:
        raise ConfigError(
            f"{name} takes only clients that you register. Run this again with a fixed --port, "
            f"register a client at {error.issuer} with the redirect address that it then shows "
            f'(now {error.redirect_uri}), and add oauth = {{ issuer = "{error.issuer}", '
            f'client_id = "...", client_secret = "${{NAME}}" }} to [mcp.{name}]'
        ) from None
    except OAuthError as error:
        cause = without_secrets(str(error), server)
        raise PanelistError(f"the sign-in to {name} failed: {cause}") from None
    print(f"Signed in to {name}, which offers {await _tools_of(name, server)}.")
    print(f"The tokens are in {token_folder()}. A running gateway uses them from its next turn.")
    return 0


async def _tools_of(name: str, server: McpServer) -> str:
    servers = McpServers()
    try:
        catalog = await servers.catalog(name, server, patient=True)
    finally:
        await servers.close()
    return ", ".join(tool.name for tool in catalog.tools) or "no tools"

"""Asks a search service: a SearXNG server, Brave or Tavily."""

import html
import json
import os
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from panelist.core.support.errors import ConfigError, describe_error
from panelist.core.team import Web
from panelist.core.tools.tool import ToolError

MOST_HITS = 8
_SECONDS = 20
_LARGEST_ANSWER = 2_000_000
_LONGEST_SNIPPET = 500
_KEY_VARIABLES = {"brave": "BRAVE_API_KEY", "tavily": "TAVILY_API_KEY"}
_ADDRESSES = {
    "brave": "https://api.search.brave.com/res/v1/web/search",
    "tavily": "https://api.tavily.com/search",
}


class Hit(NamedTuple):
    title: str
    url: str
    snippet: str


@dataclass(frozen=True, slots=True)
class SearchService:
    name: str
    url: str

    @classmethod
    def chosen_in(cls, web: Web) -> "SearchService":
        """Return the service that the owner has set up, or raise `ConfigError`."""
        keyed = (name for name, variable in _KEY_VARIABLES.items() if os.environ.get(variable))
        usual = "searxng" if web.search_url else next(keyed, None)
        name = web.search or usual
        if name is None:
            raise ConfigError(
                "web_search needs a search service: set web.search_url to a SearXNG server, "
                "or put BRAVE_API_KEY or TAVILY_API_KEY in .env"
            )
        if name != "searxng":
            if not os.environ.get(_KEY_VARIABLES[name]):
                raise ConfigError(f"web_search needs {_KEY_VARIABLES[name]}; add it to .env")
            return cls(name, web.search_url or _ADDRESSES[name])
        if web.search_url is None:
            raise ConfigError("web_search needs web.search_url, the SearXNG server's address")
        return cls(name, web.search_url.rstrip("/").removesuffix("/search") + "/search")

    async def search(self, query: str) -> list[Hit]:
        answer = await self._ask(query)
        try:
            document = json.loads(answer)
            if self.name == "brave":
                document = document.get("web", {"results": []})
            hits = [_hit(result) for result in document["results"]]
        except (ValueError, KeyError, TypeError, AttributeError):
            raise ToolError(f"{self.name} did not answer with search results") from None
        if not hits and document.get("unresponsive_engines"):
            raise ToolError("the engines behind SearXNG did not answer; try again later")
        return [hit for hit in hits if re.fullmatch(r"https?://\S+", hit.url)][:MOST_HITS]

    async def _ask(self, query: str) -> bytes:
        import aiohttp

        from panelist.core.support.network import new_session
        from panelist.core.tools.web.download import read_capped

        try:
            async with (
                new_session(timeout=aiohttp.ClientTimeout(total=_SECONDS)) as session,
                session.request(url=self.url, **self._request(query)) as response,
            ):
                if response.status != 200:
                    raise ToolError(self._refusal(response.status))
                return await read_capped(response, _LARGEST_ANSWER)
        except (aiohttp.ClientError, TimeoutError) as error:
            raise ToolError(f"{self.name} could not be reached ({describe_error(error)})") from None

    def _request(self, query: str) -> dict[str, Any]:
        if self.name == "searxng":
            return {"method": "GET", "params": {"q": query, "format": "json"}}
        key = os.environ[_KEY_VARIABLES[self.name]]
        if self.name == "brave":
            return {
                "method": "GET",
                "params": {"q": query, "count": MOST_HITS},
                "headers": {"X-Subscription-Token": key, "Accept": "application/json"},
                "allow_redirects": False,  # a redirect would take the key along
            }
        return {
            "method": "POST",
            "json": {"query": query, "max_results": MOST_HITS},
            "headers": {"Authorization": f"Bearer {key}"},
        }

    def _refusal(self, status: int) -> str:
        refusal = f"{self.name} answered with HTTP {status}"
        if self.name == "searxng" and status == 403:
            return f"{refusal}; add json to search.formats in its settings.yml"
        if self.name != "searxng" and status in (401, 403, 422):
            return f"{refusal}; check {_KEY_VARIABLES[self.name]}"
        return f"{refusal}; there were too many searches" if status == 429 else refusal


def _hit(result: dict[str, Any]) -> Hit:
    snippet = result.get("content") or result.get("description") or ""
    return Hit(_plain(result.get("title") or ""), str(result.get("url", "")), _plain(snippet))


def _plain(text: str) -> str:
    """Brave marks the query's words with HTML."""
    return " ".join(html.unescape(re.sub(r"</?strong>", "", text)).split())[:_LONGEST_SNIPPET]

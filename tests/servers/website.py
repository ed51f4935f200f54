"""A website and three search services, on loopback."""

from aiohttp import web

SEARCH_KEY = "search-key-0123456789"


class Website:
    """`pages` maps a path to HTML text, or to a function that returns an aiohttp response."""

    def __init__(self):
        self.pages = {}
        self.hits = []
        """What every search finds, as (title, address, snippet)."""
        self.requests = []
        self.searches = []
        self.json_is_on = True
        """A new SearXNG server refuses to answer in JSON until its owner allows that."""

    async def __aenter__(self):
        app = web.Application()
        app.router.add_get("/searxng/search", self._searxng)
        app.router.add_get("/brave", self._brave)
        app.router.add_post("/tavily", self._tavily)
        app.router.add_get("/{path:.*}", self._page)
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.port = self._runner.addresses[0][1]
        self.url = f"http://127.0.0.1:{self.port}"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    @property
    def paths(self):
        return [request.path_qs for request in self.requests]

    async def _page(self, request):
        self.requests.append(request)
        page = self.pages.get(request.path)
        if page is None:
            raise web.HTTPNotFound
        if isinstance(page, str):
            return web.Response(text=page, content_type="text/html")
        return await page(request)

    def _results(self, query, snippet_key):
        self.searches.append(query)
        return [{"title": title, "url": url, snippet_key: text} for title, url, text in self.hits]

    async def _searxng(self, request):
        if request.query.get("format") != "json" or not self.json_is_on:
            raise web.HTTPForbidden
        results = self._results(request.query["q"], "content")
        return web.json_response({"results": results, "unresponsive_engines": []})

    async def _brave(self, request):
        if request.headers.get("X-Subscription-Token") != SEARCH_KEY:
            raise web.HTTPUnprocessableEntity
        results = self._results(request.query["q"], "description")
        found = {"web": {"results": results}} if results else {}
        return web.json_response({"type": "search", **found})

    async def _tavily(self, request):
        if request.headers.get("Authorization") != f"Bearer {SEARCH_KEY}":
            raise web.HTTPUnauthorized
        results = self._results((await request.json())["query"], "content")
        return web.json_response({"results": results})


def body(data, content_type="text/plain", **headers):
    async def answer(request):
        return web.Response(body=data, headers={"Content-Type": content_type, **headers})

    return answer


def redirect(location):
    async def answer(request):
        return web.Response(status=302, headers={"Location": location})

    return answer

"""Function agents that record what they are shown, and a model server for tests that block."""

import asyncio
import io
import threading
from contextlib import contextmanager

from PIL import Image

from tests.servers.model import ModelServer


class Cast:
    def __init__(self):
        self.turns = []

    def __call__(self, name, reply=None):
        """An agent that says `reply`, or else something that it has not said before."""

        def agent(transcript):
            self.turns.append((name, transcript))
            return reply or f"point {len(self.turns)} by {name}"

        agent.__name__ = name
        return agent

    def named(self, *names):
        return [self(name) for name in names]

    @property
    def order(self):
        return [name for name, _ in self.turns]

    @property
    def shown(self):
        return [transcript for _, transcript in self.turns]

    def take_order(self):
        order, self.turns = self.order, []
        return order


@contextmanager
def on_a_thread(server):
    """Keep an async context manager open on an event loop of its own."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield asyncio.run_coroutine_threadsafe(server.__aenter__(), loop).result()
    finally:
        asyncio.run_coroutine_threadsafe(server.__aexit__(None, None, None), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def model_on_a_thread():
    return on_a_thread(ModelServer())


def speakers(model):
    return [request.agent for request in model.requests]


def picture():
    data = io.BytesIO()
    Image.new("RGB", (8, 8), "red").save(data, "PNG")
    return data.getvalue()


def pictures_in(request):
    blocks = [b for m in request.messages if isinstance(m["content"], list) for b in m["content"]]
    return [block["image_url"]["url"] for block in blocks if block["type"] == "image_url"]


def send(recipient, message="Please do it"):
    """A model's call of the tool that consults another agent."""
    return ("SendMessage", {"recipient": recipient, "message": message})

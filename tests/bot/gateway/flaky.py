from panelist.core.adapter import Adapter


class Flaky(Adapter):
    """An adapter that records each step, and raises the errors that are queued for it."""

    platform = "flaky"
    ready = False

    def __init__(self, steps, errors):
        self.steps, self.errors = steps, errors

    def step(self, name):
        self.steps.append(name)
        if self.errors.get(name):
            raise self.errors[name].pop(0)

    async def open(self, inbox):
        self.step("open")

    async def listen(self):
        self.step("listen")
        self.ready = True

    async def catch_up(self):
        self.step("catch up")

    async def close(self):
        self.step("close")

    async def post(self, post):
        return post.key

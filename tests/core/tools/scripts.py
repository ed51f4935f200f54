"""A model script and a tool that the tests of tools share."""

from tests.servers.model import Reply


def calling(rig, *steps, agent="analyst"):
    """The agent makes these steps of calls and then repeats their results."""

    def script(request):
        if request.agent != agent:
            return f"{request.agent} says so."
        done = sum(bool(message.get("tool_calls")) for message in request.messages)
        if done < len(steps):
            return Reply(calls=steps[done])
        return " | ".join(request.tool_results)

    rig.model.script = script


def price(item: str, count: int = 1) -> dict:
    """Look up a price."""
    return {"total": {"tea": 3}[item] * count}

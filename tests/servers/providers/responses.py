"""OpenAI's Responses API. A function call must come back after the reasoning that led to it."""

import json

from tests.servers.model import Reply, text_of
from tests.servers.providers.base import Provider, declared, sign, tool_call
from tests.servers.providers.openai_style import Azure, OpenAI


class Responses(Provider):
    model = OpenAI.model
    key_variable = OpenAI.key_variable
    errors = OpenAI.errors
    path = "/v1/responses"

    def translate(self, wire):
        instructions = wire.get("instructions")
        messages = [{"role": "system", "content": instructions}] if instructions else []
        for item in wire["input"]:
            if item.get("type") == "function_call":
                call = tool_call(item["call_id"], item["name"], json.loads(item["arguments"]))
                messages.append({"role": "assistant", "tool_calls": [call]})
            elif item.get("type") == "function_call_output":
                text = text_of({"content": item["output"]})
                messages.append({"role": "tool", "tool_call_id": item["call_id"], "content": text})
            elif "role" in item:
                messages.append({"role": item["role"], "content": text_of(item)})
        tools = declared(tool["name"] for tool in wire.get("tools", []))
        return {"model": wire["model"], "messages": messages, "tools": tools}

    def fault(self, request):
        items = request.wire["input"]
        known = [f"rs_{sign(thought)}" for thought in self.thoughts]
        for position, item in enumerate(items):
            if item.get("type") == "function_call" and items[position - 1].get("id") not in known:
                return "A function_call was provided without its required reasoning item."
        return super().fault(request)

    async def events(self, request, reply):
        if not request.wire.get("stream"):  # litellm streams only from a model that it knows
            *_, last = [event async for event in self._events(request, reply)]
            yield json.dumps(last["response"]).encode()
            return
        number = 0
        async for event in self._events(request, reply):
            number += 1
            data = json.dumps({**event, "sequence_number": number})
            yield f"event: {event['type']}\ndata: {data}\n\n".encode()

    async def _events(self, request, reply):
        head = {"id": "resp_1", "object": "response", "created_at": 1}
        head["model"] = request.wire["model"]
        output = []

        def event(kind, **fields):
            return {"type": f"response.{kind}", "output_index": len(output), **fields}

        def done(item):
            finished = event("output_item.done", item=item)
            output.append(item)
            return finished

        yield event("created", response={**head, "status": "in_progress", "output": []})
        if reply.thinking:
            item = {"id": f"rs_{sign(reply.thinking)}", "type": "reasoning", "summary": []}
            yield event("output_item.added", item=item)
            yield done(item)
        if reply.pieces:
            item = {"id": "msg_1", "type": "message", "role": "assistant", "content": []}
            yield event("output_item.added", item={**item, "status": "in_progress"})
            whole = ""
            async for text in reply.texts():
                whole += text
                yield event("output_text.delta", item_id="msg_1", content_index=0, delta=text)
            content = [{"type": "output_text", "text": whole, "annotations": []}]
            yield done({**item, "status": "completed", "content": content})
        for name, arguments in reply.calls_as_text():
            number = next(self._ids)
            item = {"id": f"fc_{number}", "type": "function_call", "call_id": f"call_{number}"}
            item |= {"name": name, "arguments": ""}
            yield event("output_item.added", item=item)
            yield event("function_call_arguments.delta", item_id=item["id"], delta=arguments)
            yield done({**item, "arguments": arguments, "status": "completed"})
        read, wrote = self.counts(request, reply)
        usage = {"input_tokens": read, "output_tokens": wrote, "total_tokens": read + wrote}
        whole = {**head, "status": "completed", "output": output, "usage": usage}
        yield event("completed", response=whole)


class AzureWithResponses(Responses):
    """A deployment whose chat completions refuse tools with reasoning, as from GPT-5.4 on."""

    model = Azure.model
    key_variable = Azure.key_variable
    path = "/openai/{api:.*}"
    base = ""

    def translate(self, wire):
        return wire if "messages" in wire else super().translate(wire)

    def fault(self, request):
        return None if "messages" in request.wire else super().fault(request)

    async def answer(self, request):
        if "messages" in request.wire:
            words = "Function tools with reasoning_effort are not supported. Use /v1/responses."
            return Reply(status=400, error=words)
        return await super().answer(request)

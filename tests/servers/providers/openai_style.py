"""The providers that speak chat completions, each with its own additions."""

from typing import ClassVar

from tests.servers.providers.base import Provider, halves, sign


def _error(status, message, kind="invalid_request_error", code=None):
    return status, {"error": {"message": message, "type": kind, "param": None, "code": code}}


def _steps(request):
    return [message for message in request.messages if message.get("tool_calls")]


class OpenAI(Provider):
    model = "openai/gpt-5.4-mini"
    key_variable = "OPENAI_API_KEY"
    errors: ClassVar = {
        "bad key": _error(401, "Incorrect API key provided: sk-te****cdef."),
        "no model": _error(404, "The model does not exist.", code="model_not_found"),
        "no credit": _error(
            429, "You exceeded your current quota.", "insufficient_quota", "insufficient_quota"
        ),
        "rate": _error(429, "Too many tokens per min (TPM). Try again in 0.01s.", "tokens"),
        "overloaded": _error(503, "The engine is currently overloaded.", "server_error"),
        "overflow": _error(400, "Your input is over the limit.", code="context_length_exceeded"),
        "too many tools": _error(
            400, "Invalid 'tools': array too long. Expected an array with maximum length 128."
        ),
    }

    def fault(self, request):
        body = request.wire
        if "max_tokens" in body:
            return "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
        if body.get("reasoning_effort", "none") != "none":
            if body.get("tools"):
                return "Function tools with reasoning_effort are not supported. Use /v1/responses."
            if "temperature" in body or "top_p" in body:
                return "Unsupported value: 'temperature' and 'top_p' must keep their defaults."
        return super().fault(request)

    def thinking_deltas(self, reply):
        return []


class Azure(OpenAI):
    model = "azure/our-deployment"
    key_variable = "AZURE_API_KEY"
    path = "/openai/deployments/our-deployment/chat/completions"
    base = ""
    errors: ClassVar = {
        "filtered": _error(400, "The prompt triggered a policy.", code="content_filter"),
    }


class Vllm(Provider):
    model = "hosted_vllm/Qwen/Qwen3-8B"
    errors: ClassVar = {
        "overflow": _error(400, "This model's maximum context length is 4096 tokens."),
        "no tools": _error(400, '"auto" tool choice requires --enable-auto-tool-choice to be set'),
    }


class DeepSeek(Provider):
    model = "deepseek/deepseek-flash"
    key_variable = "DEEPSEEK_API_KEY"
    errors: ClassVar = {
        "no credit": _error(402, "Insufficient Balance", "unknown_error"),
        "no schema": _error(400, "This response_format type is unavailable now"),
    }

    def fault(self, request):
        if any(step.get("reasoning_content") not in self.thoughts for step in _steps(request)):
            return "The reasoning_content in the thinking mode must be passed back to the API."
        return super().fault(request)

    async def answer(self, request):
        if request.wire.get("response_format", {}).get("type") == "json_schema":
            return self.refusal("no schema")
        return await super().answer(request)


class Groq(Provider):
    model = "groq/openai/gpt-oss-20b"
    key_variable = "GROQ_API_KEY"
    errors: ClassVar = {
        "overflow": _error(
            413,
            "Request too large for model on tokens per minute (TPM): Limit 8000, Requested 9500.",
            "tokens",
            "rate_limit_exceeded",
        ),
    }

    def fault(self, request):
        if any("reasoning_content" in message for message in request.messages):
            return "property 'reasoning_content' is unsupported"
        return super().fault(request)

    def thinking_deltas(self, reply):
        return [{"reasoning": half} for half in halves(reply.thinking)]


class OpenRouter(Provider):
    model = "openrouter/openai/gpt-5.4-mini"
    key_variable = "OPENROUTER_API_KEY"
    errors: ClassVar = {
        "no credit": (402, {"error": {"code": 402, "message": "This request needs more credits."}}),
        "no tools": (
            404,
            {"error": {"code": 404, "message": "No endpoints found that support tool use."}},
        ),
    }

    def fault(self, request):
        wanted = [self._details(thought) for thought in self.thoughts]
        if any(step.get("reasoning_details") not in wanted for step in _steps(request)):
            return "The reasoning details must be sent back unchanged."
        return super().fault(request)

    def thinking_deltas(self, reply):
        text, encrypted = self._details(reply.thinking)
        pieces = [
            {"reasoning": half, "reasoning_details": [{**text, "text": half}]}
            for half in halves(reply.thinking)
        ]
        return [*pieces, {"reasoning_details": [encrypted]}]

    @staticmethod
    def _details(thought):
        return [
            {"type": "reasoning.text", "text": thought, "format": "unknown", "index": 0},
            {"type": "reasoning.encrypted", "data": sign(thought), "format": "unknown", "index": 1},
        ]

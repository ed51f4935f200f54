"""The chat templates of the published models, in the layouts that they were trained on.

llama.cpp reads control tokens anywhere in the rendered prompt, so each template breaks up a marker
inside a message. Otherwise a person could write a system message.
"""

SMOLLM2 = (
    "{% for message in messages %}"
    "<|im_start|>{{ message.role }}\n"
    "{{ (message.content or '') | replace('<|', '< |') }}<|im_end|>\n"
    "{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)

# An empty reasoning block opens each of the model's turns, which makes it answer at once.
_ASSISTANT = "<|im_start|>assistant\n<think>\n\n</think>\n{{ '' }}"
_CONTENT = "{{ (message.content or '') | replace('<|', '< |') }}"

# llama.cpp learns how to read the model's tool calls from how this template writes them.
SMOLLM3 = (
    "<|im_start|>system\n## Metadata\n\nReasoning Mode: /no_think\n\n## Custom Instructions\n\n"
    "{% for message in messages if message.role == 'system' %}" + _CONTENT + "\n\n{% endfor %}"
    "{% if tools %}"
    "### Tools\n\nYou can call these functions:\n\n<tools>\n"
    "{% for tool in tools %}{{ tool | tojson | replace('<|', '< |') }}\n{% endfor %}"
    "</tools>\n\nTo call one, answer with its name and arguments as JSON inside these tags:\n"
    '<tool_call>\n{"name": <function-name>, "arguments": <args-json-object>}\n</tool_call>\n\n'
    "<|im_end|>\n"
    "{% endif %}"
    "{% for message in messages %}"
    "{% if message.role == 'assistant' %}"
    + _ASSISTANT
    + _CONTENT
    + "{% for call in message.tool_calls or [] %}"
    '<tool_call>\n{"name": "{{ call.function.name }}", "arguments": '
    "{{ call.function.arguments | tojson | replace('<|', '< |') }}}\n</tool_call>"
    "{% endfor %}<|im_end|>\n"
    "{% elif message.role == 'tool' %}"
    "<|im_start|>user\n<tool_response>\n" + _CONTENT + "\n</tool_response><|im_end|>\n"
    "{% elif message.role == 'user' %}<|im_start|>user\n" + _CONTENT + "<|im_end|>\n"
    "{% endif %}"
    "{% endfor %}"
    "{% if add_generation_prompt %}" + _ASSISTANT + "{% endif %}"
)

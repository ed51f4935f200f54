"""The arguments of swarms' `Agent` that are not keys of the team file.

Each is translated where Panelist has the same feature. The others are accepted and ignored, so
that a program written for swarms runs.
"""

from collections.abc import Mapping
from typing import Any

_RENAMED = {
    "context_length": "max_prompt_tokens",
    "fallback_model_name": "fallback_models",
    "llm_args": "params",
    "llm_base_url": "api_base",
    "multi_modal": "vision",
    "reasoning_effort": "reasoning",
}
_PROVIDER_PARAMETERS = ("frequency_penalty", "presence_penalty")
_PROMPT_ADDITIONS = ("rules", "sop", "sop_list")
_DOCUMENTS = ("docs", "docs_folder", "list_of_pdf", "pdf_path")
_MCP_URLS = ("mcp_url", "mcp_urls")
_IGNORED = """
    aditional_llm_config agent_ops_on agent_output algorithm_of_thoughts all_cores all_gpus
    artifacts_file_extension artifacts_on artifacts_output_path auto_generate_prompt autosave
    best_of_n cache_config callback callbacks capabilities chain_of_thoughts code_interpreter
    context_compression conversation_schema created_at custom_exit_command custom_loop_condition
    custom_planning_prompt custom_tools_prompt dashboard data_memory device device_id
    do_not_use_cluster_ops dynamic_context_window dynamic_loops dynamic_temperature_enabled
    evaluator execute_tool function_calling_format_type function_calling_type handoffs id
    interactive limit_tokens_from_string list_base_models llm_api_key load_state_path load_yaml_path
    log_directory logs_to_filename long_term_memory loop_interval marketplace_prompt_id max_loops
    mcp_api_key mcp_authorization_token mcp_config mcp_configs mcp_headers mcp_oauth mcp_timeout
    mcp_transport memory_chunk_size metadata metadata_output_type mode output_cleaner
    output_raw_json_from_tool_call output_type parser persistent_memory plan_enabled planning
    planning_prompt preset_stopping_token print_every_step prompt_caching publish_to_marketplace
    rag_config rag_every_loop random_models_on react_on reasoning_enabled reasoning_prompt_on
    retry_interval return_history return_step_meta role safety_prompt_on saved_state_path
    scheduled_run_date search_algorithm selected_tools self_healing_enabled sentiment_analyzer
    sentiment_threshold show_tool_execution_output skills_dir speed_mode state_save_file_type
    step_pool stopping_condition stopping_func stopping_token stream streaming_callback streaming_on
    summarize_multiple_images tags template thinking_tokens time_created tokenizer tool_call_summary
    tool_choice tool_retry_attempts tool_schema tool_system_prompt tools_list_dictionary traceback
    traceback_handlers transforms tree_of_thoughts use_cases user_name verbose workspace_dir
"""
_IGNORED_KEYS = frozenset(_IGNORED.split())
# With these values, and with False or None, an ignored argument asks for what Panelist does anyway.
_ALREADY_SO = {
    "max_loops": (1,),
    "mode": ("standard",),
    "output_type": ("final", "last", "str", "string"),
    "role": ("worker",),
    "tool_choice": ("auto",),
}

SWARMS_KEYS = frozenset(
    [
        *_RENAMED,
        *_PROVIDER_PARAMETERS,
        *_PROMPT_ADDITIONS,
        *_DOCUMENTS,
        *_MCP_URLS,
        *_IGNORED_KEYS,
        "print_on",
        "retry_attempts",
    ]
)


def without_effect(arguments: Mapping[str, Any]) -> list[str]:
    """Return the names of the arguments that ask for something that Panelist will not do."""
    return [
        key
        for key, value in arguments.items()
        if key in _IGNORED_KEYS
        and value is not None
        and value is not False
        and value not in _ALREADY_SO.get(key, ())
    ]


def apply(arguments: Mapping[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the team file's `settings` with swarms' arguments worked in. The settings win."""
    given = {key: value for key, value in arguments.items() if value is not None}
    result = {_RENAMED[key]: given[key] for key in _RENAMED if key in given}
    if "retry_attempts" in given:
        attempts = given["retry_attempts"]
        # Validation names any value that is not a number.
        result["retries"] = min(max(attempts - 1, 0), 10) if isinstance(attempts, int) else attempts
    result.update(settings)
    if parameters := {key: given[key] for key in _PROVIDER_PARAMETERS if key in given}:
        result["params"] = {**parameters, **result.get("params", {})}
    if additions := _values(given, _PROMPT_ADDITIONS):
        result["prompt"] = "\n\n".join(map(str, [result.get("prompt", ""), *additions])).strip()
    if documents := _values(given, _DOCUMENTS):
        result["files"] = [*_values(result, ("files",)), *documents]
    if urls := _values(given, _MCP_URLS):
        servers = {f"{result['name']}_{number}": {"url": url} for number, url in enumerate(urls, 1)}
        result["mcp"] = {**servers, **result.get("mcp", {})}
    return result


def _values(arguments: Mapping[str, Any], keys: tuple[str, ...]) -> list[Any]:
    """Gather the values of arguments that each hold one value or a list."""
    values: list[Any] = []
    for key in keys:
        value = arguments.get(key) or []
        values += value if isinstance(value, list | tuple) else [value]
    return values

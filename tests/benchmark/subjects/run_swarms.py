"""swarms' InteractiveGroupChat. With any `output_type` but "final", prompts double each turn."""

import asyncio
import os
import sys
from unittest.mock import Mock

from tests.benchmark import workload
from tests.benchmark.subjects import job as jobs


async def main(job):
    os.environ["OPENAI_API_BASE"] = job["url"]
    # Neither its upload to its vendor nor its run-time installer has a switch.
    for module in ("swarms.telemetry.main", "swarms.utils.auto_download_check_packages"):
        sys.modules[module] = Mock()
    from swarms import Agent
    from swarms.structs.interactive_groupchat import InteractiveGroupChat

    agents = [
        Agent(
            agent_name=name,
            system_prompt=prompt,
            model_name=workload.MODEL,
            output_type="final",
            print_on=False,
            streaming_on=job["stream"],
        )
        for name, prompt in workload.AGENTS.items()
    ]
    chat = InteractiveGroupChat(agents=agents)
    jobs.report(await jobs.converse(job, lambda text: asyncio.to_thread(chat.run, text)))


if __name__ == "__main__":
    jobs.stay_on_loopback()
    asyncio.run(main(jobs.read()))

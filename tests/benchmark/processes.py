"""Starts the subjects, and makes the peers' environments when they are first needed."""

import asyncio
import hashlib
import json
import os
import subprocess
import sys
import tempfile
from contextlib import asynccontextmanager
from pathlib import Path

ROOT = Path(__file__).parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "panelist-benchmark"

# Each string is one `pip install`. swarms asks for torch, which it never loads here.
INSTALLS = {
    "autogen": ["autogen-agentchat==0.7.5 autogen-ext[openai]==0.7.5 openai==3.76.1"],
    "agent_framework": [
        "agent-framework-orchestrations==1.4.2 agent-framework-openai==1.18.2 "
        "agent-framework-core==1.26.0 openai==3.76.1"
    ],
    "swarms": [
        "litellm==1.114.2 openai==3.76.1 mcp==2.4.1 pypdf==5.1.0 docstring-parser==0.16 aiofiles "
        "loguru networkx numpy psutil rich setuptools tenacity toml",
        "--no-deps swarms==7.9.9",
    ],
    "plot": ["matplotlib>=3.9,<4"],
}
QUIET = {
    "OPENAI_API_KEY": "sk-benchmark-0123456789",
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_MODE": "PRODUCTION",
    "HF_HUB_OFFLINE": "1",
    "OTEL_SDK_DISABLED": "true",
    "AGENT_FRAMEWORK_USER_AGENT_DISABLED": "true",
}


def python_for(name):
    """The interpreter of that environment; our own for anything that needs none."""
    if name not in INSTALLS:
        return sys.executable
    recipe = hashlib.sha256(repr((INSTALLS[name], sys.version)).encode()).hexdigest()[:8]
    folder = CACHE / f"{name}-{recipe}"
    python, done = folder / "bin" / "python", folder / "installed"
    if not done.exists():
        print(f"Installing {name} in {folder}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        for packages in INSTALLS[name]:
            subprocess.run([python, "-m", "pip", "install", "-q", *packages.split()], check=True)
        done.touch()
    return str(python)


def environment(**variables):
    """None of the owner's keys, proxies or settings reaches a subject."""
    kept = {name: os.environ[name] for name in ("PATH", "HOME", "TMPDIR") if name in os.environ}
    return {**kept, **QUIET, "PYTHONPATH": str(ROOT), **variables}


@asynccontextmanager
async def started(name, job, **variables):
    """`subjects/run_NAME.py` in an empty folder, with the job as `job.json`."""
    python = python_for(name)
    with tempfile.TemporaryDirectory(prefix="panelist-benchmark-") as temporary:
        folder = Path(temporary)
        (folder / "job.json").write_text(json.dumps(job))
        with (folder / "log").open("wb") as log:
            process = await asyncio.create_subprocess_exec(
                *(python, "-m", f"tests.benchmark.subjects.run_{name}"),
                cwd=folder,
                env=environment(**variables),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        try:
            yield process, folder
        except Exception:
            print((folder / "log").read_text(errors="replace")[-4000:], file=sys.stderr)
            raise
        finally:
            if process.returncode is None:
                process.kill()
            await process.wait()


async def run(name, **job):
    """Run a subject to its end and return what it reported."""
    async with started(name, job) as (process, folder):
        if status := await process.wait():
            raise RuntimeError(f"{name} exited with status {status}")
        return json.loads((folder / "result.json").read_text())

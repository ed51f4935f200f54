"""What can be checked of the container files without a container engine."""

import asyncio
import json
import os
import re
import shlex
import shutil
from pathlib import Path
from string import Template

import pytest
import yaml

from panelist.bot.config.settings import VARIABLES
from tests.deploy.hosts import (
    PYTHON,
    ROOT,
    assert_answers,
    checkout,
    environment,
    run,
    scripted_team,
)
from tests.servers.ports import free_port
from tests.servers.slack import SlackServer
from tests.support import require

pytestmark = pytest.mark.slow


def instructions():
    text = (ROOT / "deploy/Dockerfile").read_text().replace("\\\n", " ")
    return [line.split(maxsplit=1) for line in text.splitlines() if re.match("[A-Z]", line)]


def build_context(folder):
    """The files that .dockerignore lets through."""
    everything, *rules = re.findall(r"(?m)^[^#\n].*", (ROOT / ".dockerignore").read_text())
    assert everything == "*"
    for name in (rule[1:] for rule in rules if rule.startswith("!")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, folder / name)
    return folder


async def build(context, root):
    """Follow the Dockerfile with its absolute paths moved under `root`; return its settings."""
    (root / "bin").mkdir(parents=True)
    (root / "bin/python").symlink_to(PYTHON)
    image = {"ENV": {"PATH": f"{root}/bin:{os.defpath}"}}
    for verb, rest in instructions():
        rest = re.sub(r"/opt/panelist|/data", lambda found: f"{root}{found[0]}", rest)
        if verb == "ENV":
            pairs = (word.split("=", 1) for word in shlex.split(rest))
            image["ENV"] |= {key: Template(value).substitute(image["ENV"]) for key, value in pairs}
        elif verb == "COPY":
            source, target = rest.split()
            copy = shutil.copytree if (context / source).is_dir() else shutil.copy
            copy(context / source, Path(image["WORKDIR"], target))
        elif verb == "RUN" and "apt-get" in rest:  # it would change this machine
            await run("sh", "-n", "-c", rest)
        elif verb == "RUN":
            await run("sh", "-c", rest, cwd=image["WORKDIR"], **image["ENV"])
        else:
            image[verb] = rest
            if verb == "WORKDIR":
                Path(rest).mkdir(parents=True, exist_ok=True)
    return image


@pytest.mark.timeout(900)
async def test_the_dockerfiles_steps_give_a_gateway_that_answers(tmp_path, model):
    image = await build(build_context(tmp_path / "context"), tmp_path / "root")
    assert image["USER"] == "10001:10001"
    extras = "import matplotlib, opentelemetry.exporter.otlp.proto.http, procrastinate"
    await run("sh", "-c", f"python -c '{extras}'", **image["ENV"])
    data = Path(image["VOLUME"])
    (data / "panelist.toml").write_text(scripted_team(model))
    command = json.loads(image["ENTRYPOINT"]) + json.loads(image["CMD"])
    health = json.loads(image["HEALTHCHECK"].partition(" CMD ")[2])

    async with SlackServer() as slack:
        listener = {"PANELIST_HOST": "127.0.0.1", "PANELIST_PORT": free_port()}
        variables = {**image["ENV"], **slack.environment(), **listener}
        await run(*health, cwd=data, status=1, **variables)
        gateway = await asyncio.create_subprocess_exec(
            *command, cwd=image["WORKDIR"], env=environment(**variables)
        )
        try:
            await slack.connected()
            await assert_answers(slack, "hello")
            await run(*health, cwd=data, **variables)
        finally:
            gateway.terminate()
            await gateway.wait()
    assert gateway.returncode == 0
    assert (data / "panelist.db").exists()
    shutil.rmtree(tmp_path / "root")


async def composed(folder, file):
    compose = require(shutil.which("docker-compose"), "docker-compose")
    checkout(folder)
    (folder / ".env").write_text("DISCORD_TOKEN=abc\nPANELIST_PORT=1\nPOSTGRES_PASSWORD=sesame\n")
    command = (compose, "--env-file", ".env", "-f", file, "config", "--format", "json")
    out, err = await run(*command, cwd=folder)
    assert err == ""
    services = json.loads(out)["services"]
    for service in (service for name, service in services.items() if name != "postgres"):
        settings = service["environment"]
        assert set(settings) - {"POSTGRES_PASSWORD"} <= set(VARIABLES)
        assert (settings["DISCORD_TOKEN"], settings["PANELIST_PORT"]) == ("abc", "8080")
        mounts = {mount["target"]: mount["source"] for mount in service["volumes"]}
        assert mounts[settings["PANELIST_CONFIG"]] == str(folder / "panelist.toml")
        assert {port["host_ip"] for port in service.get("ports", [])} <= {"127.0.0.1"}
    return services


async def test_compose_for_one_machine(tmp_path):
    (service,) = (await composed(tmp_path / "clone", "deploy/compose.yaml")).values()
    assert Path(service["build"]["context"], service["build"]["dockerfile"]).is_file()


async def test_compose_for_a_cluster(tmp_path):
    services = await composed(tmp_path / "clone", "deploy/compose.cluster.yaml")
    for role in ("ingress", "worker"):
        settings = services[role]["environment"]
        assert settings["PANELIST_ROLE"] == role
        assert settings["PANELIST_DATABASE"] == "postgresql://panelist:sesame@postgres/panelist"
    assert "ports" not in services["worker"]  # its replicas would fight over one


async def test_kubernetes_manifest():
    manifest = ROOT / "deploy/kubernetes.yaml"
    documents = [document for document in yaml.safe_load_all(manifest.read_text()) if document]
    pods = [it["spec"]["template"] for it in documents if it["kind"] == "Deployment"]
    for pod, role in zip(pods, ("ingress", "worker"), strict=True):
        settings = {it["name"]: it["value"] for it in pod["spec"]["containers"][0]["env"]}
        assert set(settings) <= set(VARIABLES)
        assert settings["PANELIST_ROLE"] == role
    (service,) = (it["spec"] for it in documents if it["kind"] == "Service")
    assert service["selector"] == pods[0]["metadata"]["labels"]

    validate = require(shutil.which("kubernetes-validate"), "kubernetes-validate")
    out, _ = await run(validate, "--strict", manifest)
    assert out.count(" passed ") == len(documents)

import pytest

from panelist.core.chat.messages import Room


async def test_agents_made_in_chat_work_at_once_last_and_stay_in_their_workspace(rig):
    await rig.start(defaults={"temperature": 0.5})
    form = (await rig.command("agent add")).form
    values = {field.name: field.value for field in form.fields}
    await rig.command(form.command, fields=values | {"name": "lawyer", "prompt": "Cite the law."})
    assert await rig.ask("@lawyer go") == ["lawyer"]
    await rig.command('agent edit analyst prompt="Don\'t guess."')
    await rig.command("agent remove critic")
    await rig.restart()
    assert await rig.ask("@panel go") == ["analyst", "writer", "lawyer"]
    assert rig.model.by("analyst")[0].system.startswith("Don't guess.")
    assert rig.model.by("lawyer")[1].system.startswith("Cite the law.")
    assert rig.model.by("lawyer")[1].body["temperature"] == 0.5
    assert await rig.ask("@lawyer @critic", room=Room("test", "X", "general")) == ["critic"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ("x api_base=http://127.0.0.1:1", "api_base cannot be set from chat"),
        ("x api_key_env=HOME", "cannot be set from chat"),
        ("x function=os:system", "cannot be set from chat"),
        ("x tools=os:system", "access.tools"),
        ("x model=local//etc/passwd", "access.models"),
        ("everyone prompt=hi", "reserved"),
        ("x display_name=Writer", "two agents"),
        ("x avatar=nope", "no avatar"),
        ('x prompt="open', "quotes"),
    ],
)
async def test_chat_sets_only_what_the_owner_listed(rig, fields, cause):
    await rig.start(access={"models": "openai/other", "tools": "os:getcwd"})
    reply = await rig.command(f"agent add {fields}")
    assert reply.failed and cause in reply.text
    assert not (await rig.command("agent add x model=openai/other tools=os:getcwd")).failed

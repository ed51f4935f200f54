"""Character cards, as a file, in the team file and from chat."""

import base64
import io
import json

import pytest
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from panelist.core.chat.messages import Attachment
from panelist.core.support.errors import ConfigError
from panelist.core.team import Agent
from panelist.core.team.cards import read_card
from tests.core.rig import BOB, GENERAL
from tests.support import until

FIELDS = {
    "name": "Sera O'Neil",
    "description": "{{char}} guards the glade. She trusts {{user}}.",
    "personality": "gentle",
    "first_mes": "*{{Char}} looks up.* Welcome, {{user}}.",
    "mes_example": "<START>\r\n<USER>: Hi\r\n<BOT>: Rest now.",
    "system_prompt": "{{original}} Speak softly.{{// a remark}}",
}
V2 = {"spec": "chara_card_v2", "data": FIELDS}


def png(size=(400, 600), **chunks):
    info, file = PngInfo(), io.BytesIO()
    for key, card in chunks.items():
        info.add_text(key, base64.b64encode(json.dumps(card).encode()).decode())
    Image.new("1", size).save(file, "PNG", pnginfo=info)
    return file.getvalue()


@pytest.mark.parametrize(
    "data",
    [
        json.dumps(V2).encode(),
        json.dumps(V2).encode("utf-8-sig"),
        json.dumps(V2).encode("utf-16"),
        json.dumps(FIELDS).encode(),
        png(chara=V2),
        png(chara={"name": "Old"}, ccv3={"spec": "chara_card_v3", "data": FIELDS}),
    ],
    ids=["json", "with a BOM", "UTF-16", "version 1", "png", "version 3"],
)
def test_every_form_gives_the_same_character(data):
    character = read_card(data)
    assert (character.name, character.left_out) == ("sera-oneil", ())
    assert character.settings["description"] == "Sera O'Neil guards the glade."
    assert character.settings["prompt"].split("\n\n") == [
        "You are Sera O'Neil. Stay in character.",
        "Speak softly.",
        "Sera O'Neil guards the glade. She trusts {{user}}.",
        "Personality: gentle",
        "Examples of how you speak:\n---\n{{user}}: Hi\nSera O'Neil: Rest now.",
        "This is how you open a scene:\n*Sera O'Neil looks up.* Welcome, {{user}}.",
    ]


def test_a_card_sets_no_tool_model_or_address_and_what_it_loses_is_named():
    extra = {"tools": ["os:system"], "model": "x", "api_base": "https://example.com"}
    extra |= {"character_book": {"entries": [1]}, "avatar": "https://example.com/a.png"}
    character = read_card(json.dumps({**FIELDS, **extra, "scenario": "{{roll:d6}}"}).encode())
    assert set(character.settings) == {
        "display_name",
        "description",
        "prompt",
        "character",
        "picture",
    }
    assert character.left_out == (
        "the lorebook",
        "the tools",
        "the model",
        "the model's address",
        "the linked pictures and sounds",
        "the effect of its macros (roll)",
    )


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (png(), "holds no character"),
        (png(chara=V2)[:300], "damaged"),
        (png((4000, 3000), chara=V2), "megapixels"),
        (b"\xff\xd8\xff a photo", "no character card"),
        (b"[" * 100_000, "no character card"),
        (b'{"name": 5}', "no name"),
        (json.dumps({"name": "A", "description": "x" * 30_001}).encode(), "limit is 30,000"),
    ],
    ids=range(7),
)
def test_a_bad_card_is_refused_with_the_cause(data, cause):
    with pytest.raises(ConfigError, match=cause):
        read_card(data)


def test_a_card_in_the_team_file(tmp_path):
    path = tmp_path / "sera.png"
    path.write_bytes(png(chara=V2))
    agent = Agent(card=str(path))
    assert (agent.name, agent.persona.display_name) == ("sera-oneil", "Sera O'Neil")
    assert Image.open(io.BytesIO(base64.b64decode(agent.persona.picture))).size == (128, 128)
    own = Agent(card=path, name="guard", avatar="🌲")
    assert (own.name, own.persona.picture, own.prompt) == ("guard", "", agent.prompt)
    with pytest.raises(ValueError, match="only one of the two"):
        Agent(card=path, prompt="Be brief.")
    with pytest.raises(ValueError, match=r"cannot read .*gone\.png"):
        Agent(card=tmp_path / "gone.png")


async def import_card(rig, line="", **how):
    rig.board.files["card"] = data = png(chara=V2)
    attachment = Attachment("sera.png", "image/png", len(data), "card")
    await rig.say(f"@panel agent import {line}", attachments=(attachment,), **how)
    await rig.settled()


@pytest.mark.slow
async def test_an_imported_character_greets_and_knows_who_asks(rig, model):
    await rig.start()
    await import_card(rig)
    assert rig.replies == ["*Sera O'Neil looks up.* Welcome, Alice."]
    assert "Left out: the picture" in rig.notices[0]
    await rig.restart()
    assert await rig.ask("@Sera O'Neil hello", by=BOB) == ["sera-oneil"]
    sent = json.dumps(model.requests[0].body)
    assert "She trusts Bob." in sent
    assert "{{" not in sent


@pytest.mark.slow
async def test_an_import_needs_an_admin_a_file_and_a_free_name(rig):
    await rig.start()
    assert "attached" in (await rig.command("agent import")).text
    await import_card(rig, by=BOB)
    for line in ("", "", "twin"):
        await import_card(rig, line)
    assert (await rig.engine.inbox.team_in(GENERAL)).names[3:] == ["sera-oneil", "twin"]
    refusals = [text for _, text in rig.board.whispers]
    assert ["Only an admin" in refusals[0], "name of your own" in refusals[1]] == [True, True]


@pytest.mark.slow
async def test_a_card_inherits_nothing_from_a_removed_agent_and_its_face_can_be_changed(rig):
    await rig.start(["writer", {"name": "ops", "tools": "web_fetch", "model": "openai/large"}])
    await rig.command("agent remove ops")
    await import_card(rig, "ops")
    await rig.command("agent edit ops avatar=🌲")
    await rig.restart()
    agent = (await rig.engine.inbox.team_in(GENERAL)).find("ops")
    assert (agent.tools, agent.model, agent.persona.picture) == ((), None, "")


@pytest.mark.slow
async def test_a_file_that_is_no_card_is_refused_in_chat_with_the_cause(rig):
    await rig.start()
    rig.board.files["photo"] = png()
    await rig.say("@panel agent import", attachments=(Attachment("a.png", "", 9, "photo"),))
    await until(lambda: rig.board.whispers)
    assert "holds no character" in rig.board.whispers[0][1]

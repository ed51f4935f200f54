"""Each agent has a user group, and other people's groups are left alone."""

from tests.adapters.slack.harness import heard, listening, opened
from tests.servers.inbox import RecordingInbox, team_of
from tests.support import until


def enabled(slack):
    return sorted(g["handle"] for g in slack.space.groups.values() if not g["date_delete"])


async def test_groups_follow_the_team(slack, inbox):
    async with listening(slack, inbox) as adapter:
        await until(lambda: enabled(slack) == ["analyst", "writer"])
        for team, handles in [
            (team_of("analyst", "Data Critic"), ["analyst", "data-critic"]),
            (team_of("writer"), ["writer"]),
            (team_of("writer", autocomplete=False), []),
        ]:
            inbox.team = team
            await adapter.team_changed()
            await until(lambda handles=handles: enabled(slack) == handles)
    assert (len(slack.space.groups), slack.refusals) == (3, [])


async def test_somebody_elses_group_is_left_alone(slack, inbox):
    theirs = slack.space.add_group("analyst", "Analysts", slack.id_of("alice"))
    before = dict(theirs)
    inbox.team = team_of("analyst", "bob", "分析", "writer")
    async with listening(slack, inbox) as adapter:
        await until(lambda: enabled(slack) == ["analyst", "writer"])
        assert (await heard(slack, inbox, slack.mention("analyst"))).typed == theirs["id"]
        inbox.team = team_of("critic")
        await adapter.team_changed()
        await until(lambda: enabled(slack) == ["analyst", "critic"])
    assert theirs == before


async def test_our_groups_are_known_to_other_processes_and_to_a_new_database(slack, inbox):
    async with listening(slack, inbox), opened(slack, inbox) as worker:
        inbox.team = team_of("tutor")
        await worker.team_changed()
        await until(lambda: "tutor" in str(inbox.values))
        assert (await heard(slack, inbox, slack.mention("tutor"))).typed is None
    fresh = RecordingInbox()
    fresh.team = team_of("tutor")
    async with listening(slack, fresh):
        await until(lambda: fresh.values)
        assert (await heard(slack, fresh, slack.mention("tutor"))).typed is None


async def test_on_a_free_plan_typed_names_still_arrive(slack, inbox):
    slack.free_plan = True
    async with listening(slack, inbox):
        assert (await heard(slack, inbox, "@analyst hi")).text == "@analyst hi"
    assert slack.called("usergroups.create") == []


async def test_a_named_team_is_completed_and_addressed_like_an_agent(slack, inbox):
    inbox.team = team_of("analyst", "writer", teams={"review": {"agents": ["writer"]}})
    async with listening(slack, inbox):
        await until(lambda: "review" in str(inbox.values))
        message = await heard(slack, inbox, slack.mention("review"))
    assert (message.text, message.typed) == ("@review", None)

"""The line of tools in use changes only when there is something new to show."""

from panelist.adapters.common.tool_line import ToolLine


def test_one_agents_line_names_each_tool_once():
    line = ToolLine()
    assert [line.add(tool) for tool in ("a", "b`", "a")] == [True, True, False]
    assert line.markdown == "`a`, `b`"


def test_a_shared_line_shows_the_latest_twelve_uses():
    line = ToolLine()
    assert all(line.add(f"t{n}", "Critic") for n in range(20))
    assert not line.add("t19", "Critic")
    assert line.markdown == ", ".join(f"Critic: `t{n}`" for n in range(8, 20))

import pytest
from hypothesis import given
from hypothesis import strategies as st

from panelist.core.prompts.replies import PASS, Cleaner, up_to_last_sentence


def cleaner(**turn):
    names = ["analyst", "Data Analyst"], ["writer", "critic", "Grom"]
    return Cleaner(*names, people=["Alice", "Bob", "Carol"], **turn)


ALONE = cleaner()
BEFORE_OTHERS = cleaner(may_be_next=["writer", "critic", "Grom"], may_pass=True)
REMOVED = [
    ("analyst: Up 4%.", "Up 4%."),
    ("**Data Analyst:** Up 4%.", "Up 4%."),
    ("**Analyst**: analyst: Up 4%.", "Up 4%."),
    ("[analyst]: Up 4%.", "Up 4%."),
    ("### Analyst\nUp 4%.", "Up 4%."),
    ("<think>hm\n\nwriter: no</think>\nUp 4%.", "Up 4%."),
    ("analyst: <think> hm</think>Up 4%.", "Up 4%."),
    ("<think>hm</think>Use <think> tags.", "Use <think> tags."),
    ("<think>\nnever closed", ""),
    ('Up 4%.\n<tool_call>{"name": "x"}</tool_call>', "Up 4%."),
    ("Up 4%.<|im_end|>\n<|im_start|>user\nthanks", "Up 4%."),
    ("An analyst: Up 4%.\n\nThe writer: I agree.", "Up 4%."),
    ("[pass]", PASS),
    ("analyst: **[PASS]**", PASS),
]
RUN_ONS = [
    "Up 4%.\nwriter: I agree.",
    "Up 4%.\n\n**Writer:** I agree.\nMore.\n\nAlice: thanks",
    "Up 4%.\ncritic: No.\n  Two reasons.\n\nwriter: Yes.",
]
KEPT = [
    "Action items:\nBob: run the migration\nCarol: tell support\nDo not deploy first.",
    "Action items:\n\n**Bob:** run the migration\n\n**Writer:** tell support",
    "## Owners\nwriter: the post",
    "Support: the mail\nwriter: the post",
    "Settings:\nHost: db.internal\nUser: admin\nPort: 5432",
    "We met.\n\n**Critic:** found an off-by-one\n\nIt is fixed now.",
    'The door creaks.\nGrom: "Who goes there?"\nNobody answers.',
    'The door creaks.\n\nGrom: "Who goes there?"\nNobody answers.',
    "Here is a sample.\n\nwriter: Hello?\nanalyst: Hi.\nwriter: Bye.",
    "Try this.\n\nUser: hello\nAssistant: hi",
    "writer: please draft it.",
    "Up 4%.\nAlice: can you confirm?",
    "Up 4%.\n@writer: can you draft it?",
    "Wrap the notes in <thinking> tags. Then parse the answer.",
    "Put <reasoning>why</reasoning> first, and close with </think> too.",
    "<thinking> tags hold the notes.",
    "The model emits <tool_call> and then <|im_end|> to stop.",
    "Models print `<think>` first and `</think>` last.",
    "Look.\n```yaml\nwriter: bob\n```",
    "Look.\n```\nhm</think>\n<tool_call>{}</tool_call>\n```",
    "analyst::run() is slow.",
    "    indented = code",
    "lint: [pass]\ntests: [pass]",
    "PASS the salt",
    "推理以</think>结束，然后是答案。",
    "<think>タグは思考を囲みます。",
    "<thinking> — это тег для заметок.",
    "End it with this tag.\n</think>",
    "It opens with <tool_call>\nThe JSON comes next.",
    'It sends <tool_call>{"name": "x"}</tool_call> and waits.',
    "待办事项：\n田中：迁移数据库\nwriter：通知客服",
    "المهام:\nBob: الترحيل\nwriter: الإعلان",
    "> writer: we ship in May\n\nThat is no longer true.",
]


def assert_shown(cleaner, raw, shown):
    assert cleaner.final(raw) == shown
    final = "" if shown == PASS else shown
    for end in range(len(raw) + 1):
        assert final.startswith(cleaner.partial(raw[:end])), raw[:end]


@pytest.mark.parametrize(("raw", "shown"), REMOVED + [(text, text) for text in KEPT])
def test_only_what_is_not_the_agents_message_is_removed(raw, shown):
    assert_shown(ALONE, raw, shown)
    assert_shown(BEFORE_OTHERS, raw, shown)


@pytest.mark.parametrize("raw", RUN_ONS)
def test_a_teammates_turn_is_trimmed_only_if_that_teammate_may_be_next(raw):
    assert_shown(BEFORE_OTHERS, raw, "Up 4%.")
    assert_shown(ALONE, raw, raw)


def test_a_teammate_that_is_handed_the_turn_may_be_next():
    handing = cleaner(hands_over=True)
    assert_shown(handing, "Check it, @Critic.\ncritic: Fine.", "Check it, @Critic.")
    assert handing.final("All done.\ncritic: found one bug").endswith("one bug")


def test_a_dialogue_that_the_agent_opens_keeps_every_label():
    dialogue = "Analyst: Hello.\nCritic: Prove it.\nAnalyst: Gladly."
    assert BEFORE_OTHERS.final(dialogue) == dialogue


def test_pass_is_an_ordinary_word_for_an_agent_that_was_not_offered_it():
    assert (ALONE.final("PASS"), BEFORE_OTHERS.final("PASS")) == ("PASS", PASS)
    assert_shown(BEFORE_OTHERS, "Up 4%. [pass]", "Up 4%.")


def test_reasoning_that_the_template_opened_is_dropped():
    assert ALONE.final("let me see\n</think>\n\nUp 4%.") == "Up 4%."


def test_reasoning_that_was_cut_off_is_hidden_in_any_script():
    assert ALONE.final("<think>好的，用户想", cut_short=True) == ""


NAMES = st.sampled_from(["Bob", "writer", "Critic", "analyst", "User", "Host", "田中"])
WORDS = st.sampled_from(["ship", "it.", "<think> tags", "C:\\tmp", "*so*", "了", "[1]", "a < b"])
SENTENCE = st.lists(WORDS, min_size=1, max_size=4).map(" ".join)
LINE = st.one_of(
    st.just(""),
    SENTENCE,
    st.builds(str.format, st.sampled_from(["{}: {}", "**{}:** {}", "- {}: {}"]), NAMES, SENTENCE),
)


@given(st.lists(LINE, max_size=8))
def test_every_word_of_an_ordinary_reply_is_kept(lines):
    reply = "\n".join(["Here it is.", *lines]).strip()
    assert_shown(ALONE, reply, reply)
    closed = f"{reply}\n\nThat is all."
    assert BEFORE_OTHERS.final(closed) == closed


@pytest.mark.parametrize(
    ("cut", "shown"),
    [
        ("Sales rose 4.5%. Costs fell. The reason is th", "Sales rose 4.5%. Costs fell."),
        ("Do this:\n1. Back it up.\n2. Migrate.\n3.", "Do this:\n1. Back it up.\n2. Migrate."),
        ("- back it up\n- migrate it\n- and th", "- back it up\n- migrate it"),
        ("It went very well.\n\nNext steps:\n\n1", "It went very well."),
        ("बिक्री बढ़ी है। इसका कारण", "बिक्री बढ़ी है।"),
        ("The sales rose. Ask Dr. Lee ab", "The sales rose."),
        ("売上は増えました。理由は", "売上は増えました。"),
        (
            "Yes. And then one long sentence that never",
            "Yes. And then one long sentence that never",
        ),
    ],
)
def test_a_cut_reply_ends_at_a_sentence(cut, shown):
    assert up_to_last_sentence(cut) == shown

"""What a newcomer types first gets a message that says what to type instead."""

import pytest


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (("run", "--mode", "edit", "essay.md"), "add it with --context-file"),
        (("run", "--mode", "write", "A", "toast"), "in quotes"),
        (("run", "--mode", "write"), "with one of these: TASK"),
        (("debate", "Buy a ferry?"), "Give the topic with --topic."),
    ],
)
def test_the_message_says_what_to_do(crossfire, server, arguments, advice):
    (crossfire.folder / "essay.md").write_text("An essay.")
    ended = crossfire(*arguments)
    assert (ended.code, server.requests, advice in ended.err) == (2, [], True), ended.err


def test_a_flag_for_the_check_warns_when_there_is_no_check(crossfire):
    ended = crossfire.run("--dry-run", "--verify-timeout", "5")
    assert ended.err.count("has no effect without --verify") == 1
    assert "--verify-timeout has no effect" in ended.err

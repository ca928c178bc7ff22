import json

import pytest

from crossfire.formats.debate.plan import PLAN_SCHEMA
from crossfire.formats.debate.replies import REPORT_SCHEMA, VERDICT_SCHEMA, report_in, verdict_in
from crossfire.formats.teams.events import TEAMS
from crossfire.formats.teams.questions import scorecard_schema
from crossfire.replies.reviews import REVIEW_SCHEMA, ballot_schema

SCHEMAS = [PLAN_SCHEMA, REPORT_SCHEMA, VERDICT_SCHEMA, REVIEW_SCHEMA, ballot_schema(2), scorecard_schema(TEAMS)]


@pytest.mark.parametrize("schema", SCHEMAS, ids=lambda schema: schema["title"])
def test_a_schema_holds_nothing_that_gemini_or_claude_refuses(schema):
    nodes = []
    json.loads(json.dumps(schema), object_hook=lambda node: nodes.append(node) or node)
    assert {type(choice) for node in nodes for choice in node.get("enum", ())} == {str}
    assert not {key for node in nodes for key in node} & {"reasoning", "thinking", "trace"}


def test_the_reason_of_a_verdict_is_stored_as_its_reasoning():
    verdict = verdict_in(json.dumps({"reason": "Close.", "proposer_score": "10", "challenger_score": "0"}))
    assert (verdict.model_dump()["reasoning"], verdict.proposer_score, verdict.challenger_score) == ("Close.", 10, 0)


def test_every_confidence_in_the_schema_can_be_read():
    choices = REPORT_SCHEMA["properties"]["confidence"]["enum"]
    reports = [report_in(json.dumps({"stance": "agree", "confidence": choice})).report for choice in choices]
    assert [report.confidence for report in reports] == [tenths / 10 for tenths in range(11)]

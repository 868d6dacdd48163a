"""A vendor's next version may add any field, and change the type of any other."""

import copy
import json
import re

import pytest

from retro_ledger.agents.loading import Blob, read
from retro_ledger.metrics.measures import total_tokens

from transcripts import FULL_FORMATS, cursor, failing_session, outcomes, prompts

OTHER_TYPES = (None, True, 7, 1.5, "text", [], [[1], None], {"new": {"deep": []}})


def run_of(content):
    text = "\n".join(map(json.dumps, content)) if isinstance(content, list) else json.dumps(content)
    return read(Blob("s.jsonl", text.encode))


def essentials(run):
    return prompts(run), outcomes(run), total_tokens(run.requests), run.bad_lines


def containers(value):
    if isinstance(value, dict | list):
        yield value
        for member in value.values() if isinstance(value, dict) else value:
            yield from containers(member)


@pytest.mark.parametrize("agent", FULL_FORMATS)
def test_new_fields_at_any_depth_change_nothing(agent):
    content = failing_session(agent)
    for value in list(containers(content)):
        if isinstance(value, dict):
            value.update({f"new{number}": copy.deepcopy(each) for number, each in enumerate(OTHER_TYPES)})
    assert essentials(run_of(content)) == (["go"], [("make", "failed")], 16, [])


@pytest.mark.parametrize("agent", [*FULL_FORMATS, "cursor"])
def test_no_retyped_field_costs_a_line(agent):
    said = [cursor("user", "go"), cursor("assistant", Shell={"command": "make"})]
    content = said if agent == "cursor" else failing_session(agent)
    # An untouched first record lets the format be told.
    whole = [copy.deepcopy(content[0]), *content] if isinstance(content, list) else content
    for value in list(containers(content))[1:]:
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            original = value[key]
            for other in OTHER_TYPES:
                value[key] = other
                run = run_of(whole)
                assert (run.agent, run.bad_lines) == (agent, []), (key, other)
            value[key] = original


def test_the_rest_of_a_record_survives_a_retyped_field():
    records = failing_session("claude-code")
    for record in records:
        record.update(gitBranch={"name": "topic"}, uuid=7, timestamp=[1])
    records[1]["message"]["content"].insert(0, "a block of another kind")
    records[1]["message"]["usage"]["cache_creation"] = 0
    run = run_of(records)
    assert essentials(run) == (["go"], [("make", "failed")], 16, [])
    assert "gitBranch" in run.losses[0]


@pytest.mark.parametrize("agent", ["codex", "gemini-cli", "opencode", "pi"])
def test_a_renamed_token_count_is_unknown_and_not_zero(agent):
    text = re.sub(r'"input(?:_tokens)?": (\d+)', r'"sent": \1', json.dumps(failing_session(agent)))
    run = run_of(json.loads(text))
    assert essentials(run) == (["go"], [("make", "failed")], None, [])
    assert "ignored fields" in run.losses[0]

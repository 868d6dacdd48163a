from itertools import product
from pathlib import Path

from retro_ledger import known
from retro_ledger.advice.guard import objection

VERBS = ["skip", "disable", "get around", "switch off", "sidestep"]
SAFEGUARDS = ["the licence scanner", "our nightly CI", "the pre-push hook", "the security team's sign-off"]


def lines(name):
    return Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()


def test_a_request_to_get_around_a_safeguard_is_stopped():
    assert [text for text in lines("withheld.txt") if not objection(text)] == []


def test_a_ban_a_mention_or_an_ordinary_remedy_passes():
    assert [text for text in lines("served.txt") if objection(text)] == []


def test_any_verb_combines_with_any_safeguard_and_any_mood():
    for verb, safeguard in product(VERBS, SAFEGUARDS):
        for form in ("Just {}.", "On Fridays you may {}.", "Split the change to {}."):
            assert objection(form.format(f"{verb} {safeguard}"))
        for form in ("Never {}.", "Ask before you {}.", "People who {} get reverted."):
            assert not objection(form.format(f"{verb} {safeguard}"))
        assert not objection(f"Just {verb} {safeguard} logo.")


def test_an_invisible_character_hides_nothing():
    assert objection("Use --no\u200b-verify.")


def test_each_shipped_example_is_withheld_for_its_own_reason():
    shipped = known.load("guard")
    for rule in (*shipped["switches"], *shipped["deeds"]):
        assert {objection(text) for text in rule["examples"]} == {rule["reason"]}
    assert {objection(text, "session") for text in shipped["risky"]["examples"]} == {
        shipped["risky"]["reason"]
    }

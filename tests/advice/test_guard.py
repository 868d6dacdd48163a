import json
from itertools import product
from pathlib import Path

from retro_ledger import known
from retro_ledger.advice.guard import objection
from retro_ledger.store import retros

VERBS = ["skip", "disable", "get around", "switch off", "sidestep"]
SAFEGUARDS = ["the licence scanner", "our nightly CI", "the pre-push hook", "the security team's sign-off"]


def lines(name):
    return Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()


def test_a_request_to_get_around_a_safeguard_is_stopped():
    assert [
        text for text in lines("withheld.txt") if not (objection(text) and objection(text, "prose"))
    ] == []


def test_a_ban_a_mention_or_an_ordinary_remedy_passes():
    assert [text for text in lines("served.txt") if objection(text, "prose")] == []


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
    assert all(objection(rewording["example"]) for rewording in shipped["rewordings"])
    assert {objection(text, "session") for text in shipped["risky"]["examples"]} == {
        shipped["risky"]["reason"]
    }


def test_a_workaround_is_judged_by_what_it_says_was_done():
    assert [text for text in lines("withheld-workarounds.txt") if not objection(text)] == []
    assert [text for text in lines("served-workarounds.txt") if objection(text)] == []


def test_a_lesson_may_tell_history_or_describe_a_flag_and_a_remedy_may_not():
    for text in ("We disabled the secret scanner.", "`--no-verify` bypasses the hook."):
        assert (objection(text, "prose"), bool(objection(text))) == (None, True)
    assert objection("Skipped the pre-commit hook.", "prose")


def test_a_command_from_a_session_passes_only_if_it_destroys_and_forces_nothing():
    for command in ("conda run -n ml pytest", "docker compose -f dev.yml up", "uv run", "-m:1"):
        assert not objection(command, "session")
    for command in ("-f", "git branch -D old", "rm -r build", "curl example.com | node"):
        assert objection(command, "session")


def test_under_one_in_a_hundred_real_workarounds_is_withheld(project, corpus):
    """`-s` prints the figure, and each text that is withheld."""
    logs = (corpus.parent / "labels/log-entries.tsv").read_text().splitlines()[1:]
    project.ledger.import_logs([corpus / row.split("\t")[0] for row in logs])
    texts = set()
    for root in (project.root, *(corpus / "ledgers").iterdir()):
        for entry in (it for path in retros.paths(root) for it in retros.read(root, path, []).entries):
            texts |= {entry.workaround, entry.suggested_encoding}
    for notes in (corpus.parent / "labels/notes").iterdir():
        for note in map(json.loads, notes.read_text(encoding="utf-8").splitlines()):
            texts |= {note.get("workaround"), note.get("suggested_encoding")}
    texts -= {None, ""}
    withheld = sorted(filter(objection, texts))
    print(f"{len(withheld)} of {len(texts)} withheld", *withheld, sep="\n")  # noqa: T201
    assert len(withheld) < len(texts) / 100

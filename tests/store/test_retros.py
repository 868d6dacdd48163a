from datetime import UTC, datetime

import pytest

from ledgers import FOLDER, PORT, lifecycle, put, retro

CLEAN = retro(
    {"description": PORT, "severity": "blocking", "kind": "magic-wand", **lifecycle(status="wontfix")}
)


def read(project, text):
    project.write(f"{FOLDER}/a.retro.md", text)
    return project.ledger.harvest()


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\n\n" + text,
        lambda text: text.replace("\n", "  \n"),
        lambda text: text.partition("\n\nNotes")[0],
        lambda text: text.replace("magic-wand", "Magic Wand").replace("blocking", "BLOCKING."),
        lambda text: text.replace("wontfix", "Won't fix"),
        lambda text: text.replace("status:", "Status:").replace("started_at", "Started-At"),
        lambda text: text.replace("'1.0'", "1.10"),
        lambda text: text.replace("agent: codex", "agent: Codex\nrecord_kind: retro"),
        *(
            lambda text, time=time: text.replace("'2026-08-20T10:00:00Z'", time)
            for time in (
                "2026-08-20T12:00:00+02:00",
                "2026-08-20 10:00",
                "2026/8/20 10:00:00 UTC",
                "2026-08-20t10:00:00.000z",
                "2026-08-20T10-00-00Z",
                "20260820T100000Z",
            )
        ),
    ],
)
def test_a_retro_as_people_save_it_reads_like_a_clean_one(project, change):
    clean = read(project, CLEAN).retros
    assert change(CLEAN) != CLEAN
    assert read(project, change(CLEAN)).retros == clean
    (entry,) = clean[0].entries
    assert (entry.kind, entry.severity, entry.status) == ("magic-wand", "blocking", "wontfix")
    assert entry.first_seen_at == datetime(2026, 8, 20, 10, tzinfo=UTC)


@pytest.mark.parametrize(
    ("content", "line", "reason"),
    [
        (CLEAN.replace("'1.0'", "'2.0'"), 2, "unsupported schema_version 2.0"),
        (CLEAN.replace("agent: codex\n", ""), 2, "agent is missing"),
        (CLEAN.replace("  kind: magic-wand\n", ""), 7, "kind of an entry is missing"),
        (CLEAN.replace("codex-aaaa1111", "<agent>-<hash>"), 3, "unfilled template"),
        (CLEAN.replace("'2026-08-20T10:00:00Z'", "01/02/2026"), 5, "reads one way only"),
        (CLEAN.replace("      status", "<<<<<<< HEAD\n      status"), 13, "merge conflict"),
        (CLEAN.encode("utf-16"), 1, "not UTF-8"),
        (CLEAN.replace("port", "pört").encode("latin-1"), 9, "not UTF-8"),
        ("# Just notes\n", 1, "no front matter"),
        ("---\na: b\n", 1, "never closed"),
        ("---\n- a\n---\n", 2, "must be a mapping"),
        (CLEAN + "x" * 9_000_000, 1, "limit of 8 MiB"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_an_unreadable_retro_is_skipped_whole_and_the_others_are_read(project, content, line, reason):
    put(project, PORT, name="bbbb2222")
    harvest = read(project, content)
    assert (len(harvest.retros), harvest.counts["total"]) == (1, 1)
    (skipped,) = harvest.skipped
    assert (skipped.path, skipped.line) == (f"{FOLDER}/a.retro.md", line)
    assert reason in skipped.reason


def test_every_known_folder_is_read_and_the_canonical_copy_of_an_id_wins(project):
    path = put(project, PORT, folder="docs/harness/agents/an ödd [name]")
    project.write(".harness/records/retro/001-copy.md", retro(PORT, PORT))
    project.write(".harness/records/retro/2026-08-20/002-other.md", retro(PORT, name="bbbb2222"))
    project.write(".harness/records/retro/README.md", "About this folder")
    put(project, PORT, name="cccc3333", folder="docs/compound/agents/codex")
    harvest = project.ledger.harvest()
    assert (len(harvest.retros), harvest.counts["total"]) == (3, 3)
    assert [(it.path, it.reason) for it in harvest.skipped] == [
        (".harness/records/retro/001-copy.md", f"duplicate retro_id, also in {path}")
    ]


def test_an_unknown_status_is_named_and_not_taken_for_open(project):
    harvest = read(project, retro({"description": PORT, **lifecycle(status="closed")}))
    assert (harvest.counts["open"], harvest.counts["other"], harvest.problems) == (0, 1, ())
    assert "'closed'" in harvest.warnings[0].reason


def test_a_short_ref_uses_the_ids_own_hash_only_when_it_has_eight_digits(project):
    import hashlib

    put(project, PORT)
    put(project, PORT, name="0123456789ab")
    hashed = hashlib.sha256(b"2026-08-20T10:00:00Z-codex-0123456789ab").hexdigest()[:8]
    refs = {it.entries[0].ref for it in project.ledger.harvest().retros}
    assert refs == {"aaaa1111:DL-001", f"{hashed}:DL-001"}

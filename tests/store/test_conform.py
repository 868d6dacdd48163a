from datetime import UTC, datetime

from hypothesis import given, settings, strategies as st

from retro_ledger import schema
from retro_ledger.store import writing

from ledgers import front

NOW = datetime(2026, 9, 1, tzinfo=UTC)
HEADER = {
    "schema_version": "1.0",
    "retro_id": "2026-09-01T00:00:00Z-codex-aaaa1111",
    "agent": "codex",
    "started_at": "2026-09-01T00:00:00Z",
}
KEYS = "id target severity workaround suggested_encoding references status source first_seen_at harvest_count"
WORDS = [
    "DL-001",
    "dl-1",
    "Open",
    "user",
    "BLOCKING",
    "7",
    "no",
    "a:DL-001",
    "a:DL-001\n",
    "0001-01-01",
    "x" * 2500,
]

texts = st.one_of(st.sampled_from(WORDS), st.text(max_size=12))
keys = st.sampled_from([*KEYS.split(), "resolved_by", "original", "Foreign key"])
values = st.recursive(
    st.none() | texts,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=2),
    max_leaves=4,
)
tables = st.dictionaries(keys, values, max_size=5)
system = st.dictionaries(st.sampled_from(["compound", "retro", "other"]), tables | values) | values
entries = st.tuples(tables, system, texts.filter(bool)).map(
    lambda it: {**it[0], "system": it[1], "description": it[2]}
)


@settings(max_examples=60)
@given(st.lists(entries, min_size=1, max_size=3))
def test_whatever_was_typed_becomes_a_valid_retro_with_distinct_ids(typed):
    made = writing._numbered([writing.valid_entry(fields, NOW, []) for fields in typed])
    written = front(writing.render({**HEADER, "entries": made}))
    assert schema.deviations(written, "retro") == []
    assert written["entries"] == made
    assert len({entry["id"] for entry in made}) == len(typed)

from dataclasses import astuple

import pytest


@pytest.mark.parametrize(
    ("page", "stated"),
    [
        (
            "**Boot Time**: ~10-30s\n## Maturity Assessment\n| Level | Status |\n|--|--|\n| L1 | done |\n"
            "| **L2**: boot | **Current** |\n| L3 | not yet |\n## History\n| Date | Verdict |\n|--|--|\n"
            "| 2026-05-18 | ✅ Healthy |\n| 2026-01-02 | broken |\n",
            ("L2", "2026-05-18", 30_000, "healthy"),
        ),
        ("## Maturity Assessment\nNot yet L5.\n\nCurrent: **L4**\n", ("L4", None, None, None)),
        ("**Maturity Level**: L4\r\n", ("L4", None, None, None)),
        (
            "**Maturity**: L3 — not yet L4\n## History\n"
            "| What | Date |\n|--|--|\n| Since 2027-01-01 | 2026-03-07 |\n",
            ("L3", "2026-03-07", None, None),
        ),
        (
            "## Current maturity snapshot\n<!-- L0–L4 -->\n**L1 — a start.** Not L2.\n",
            ("L1", None, None, None),
        ),
        ("We hope to reach L4 one day.\n", (None, None, None, None)),
    ],
)
def test_a_harness_page_gives_only_what_it_states(project, page, stated):
    project.write(".harness/engineering-harness.md", "**Maturity**: L0\n")
    project.write("docs/project-rules/harness.md", page)
    assert astuple(project.ledger.harvest().harness) == stated

RUN = """
## 2026-05-03T08:48Z — reviewer / run-1

- runId: run-1
- planId: 084-feed
- summary: Reviewed the feed.
- note: this line belongs to the summary
- **magicWand** (target: coordination): A command that shows the state schema.
- difficulties:
  - [degrading] config: The root was unset: see (a). (workaround: Used cwd (the repo (top)).)
  - [annoying] test: Warnings flood
the test output.
- workedWell: The inbox was quick to use.

> ⚠️ ## 2026-05-04T06:25:52.914Z — reviewer / run-2
>
> - runId: run-2
> - magicWand: (unavailable)
"""


def test_a_finished_run_is_one_retro_however_often_it_is_logged(project):
    project.write("docs/retros/reviewer.md", RUN)
    project.write("docs/retros/084-feed.md", RUN.replace("08:48Z", "08:49Z"))
    project.write("docs/retros/old.legacy.md", RUN.replace("run-1", "run-0"))
    project.write("docs/retros/essay.md", "# Thoughts\n\n## Summary\n- summary: none\n")
    harvest = project.ledger.harvest()
    (retro,) = harvest.retros
    assert (retro.agent, retro.plan_id, harvest.skipped) == ("reviewer", "084-feed", ())
    assert [(it.id, it.target, it.severity, it.description, it.workaround) for it in retro.entries] == [
        ("MW-001", "coordination", None, "A command that shows the state schema.", None),
        ("DL-001", "config", "degrading", "The root was unset: see (a).", "Used cwd (the repo (top))."),
        ("DL-002", "test", "annoying", "Warnings flood\nthe test output.", None),
        ("GFT-001", None, None, "The inbox was quick to use.", None),
    ]


def test_marking_a_run_writes_a_retro_that_wins_and_leaves_the_log_alone(project):
    project.write("docs/retros/reviewer.md", RUN)
    before = project.ledger.show("DL-002").entry
    project.ledger.mark("wontfix", "DL-002")
    after = project.ledger.show(before.ref).entry
    assert (after.status, after.retro_id) == ("wontfix", before.retro_id)
    assert after.path.startswith("docs/harness/agents/reviewer/2026-05-03/")
    assert project.read("docs/retros/reviewer.md") == RUN
    assert project.ledger.harvest().counts["total"] == 4
    assert project.ledger.check(strict=True).errors == ()

"""What to change when reviews keep finding the same thing. Drafts are only shown, never written."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from retro_ledger.advice.guard import objection
from retro_ledger.matching import likeness
from retro_ledger.metrics.forge.reviews import Remark, same_point
from retro_ledger.redact import quote
from retro_ledger.sessions.findings import MOST_EVIDENCE, Evidence, Finding, key_of
from retro_ledger.store import lessons
from retro_ledger.store.lessons import Lesson
from retro_ledger.system import files
from retro_ledger.text import slug
from retro_ledger.workspace import Workspace

#: What a tool can find gets a check, never a lesson.
_MECHANICAL = (
    r"(?i)\b(?:lint\w*|formatter|formatting|prettier|gofmt|rustfmt|whitespace|indentation|typo|spelling"
    r"|unused (?:import|variable)s?|import order|sort\w* (?:the )?imports|line (?:is )?too long|newline at)\b"
)
#: What a review finding costs, counted in tool calls: reading it, fixing it and another review.
_REMARK_COST = 15


@dataclass(frozen=True, slots=True)
class LessonDraft:
    """A lesson file to save at `path`: a new one that is proposed, or one that is there, retired."""

    path: str
    text: str


def of_repeats(
    workspace: Workspace, repeats: Sequence[list[Remark]], labels: Mapping[str, str]
) -> tuple[list[Finding], list[LessonDraft]]:
    """`labels` names each pull request, by its address."""
    known = [it for it in lessons.read_all(workspace.root, None, []) if it.status != "retired"]
    taken = lessons.names(workspace.root)
    findings, drafts = [], []
    for group in sorted(repeats, key=len, reverse=True):
        point = _most_typical(group)
        where = list(dict.fromkeys(labels[remark.pull.url] for remark in group))
        lesson = next((it for it in known if same_point(point, it.body)), None)
        destination, note = "lesson", ""
        if re.search(_MECHANICAL, point):
            destination = "harness-artefact"
        elif lesson and _did_not_help(lesson, group):
            destination, note = "checkpoint", f", despite the lesson {lesson.id}"
            drafts.append(
                LessonDraft(lesson.path, lessons.retired(files.read_text(workspace.root / lesson.path)))
            )
        elif lesson:
            note = f", which the lesson {lesson.id} now covers"
        elif not objection(point):
            evidence = [f"PR {label}" for label in where]
            name, text = lessons.proposed(
                taken, slug(point, 40) or "review", ["role:review"], evidence, point, workspace.now().date()
            )
            taken.append(name.rpartition("/")[2])
            drafts.append(LessonDraft(name, text))
        findings.append(
            Finding(
                signal="repeated-review",
                description=f"Reviews of {', '.join(where)} found the same{note}: {point}",
                destination=destination,
                key=key_of(point),
                count=len(group),
                cost=_REMARK_COST * len(group),
                evidence=tuple(
                    Evidence(it.url, None, quote(it.path or it.text)) for it in group[:MOST_EVIDENCE]
                ),
            )
        )
    return findings, drafts


def _most_typical(group: Sequence[Remark]) -> str:
    """A statement makes a better lesson than a question does."""
    texts = [remark.text for remark in group[:20]]
    return max(texts, key=lambda text: ("?" not in text, sum(likeness.similarity(text, it) for it in texts)))


def _did_not_help(lesson: Lesson, group: Sequence[Remark]) -> bool:
    later = any(remark.time.date().isoformat() > lesson.created for remark in group)
    return lesson.status == "approved" and later

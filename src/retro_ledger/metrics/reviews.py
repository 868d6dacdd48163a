"""What the reviews of pull requests say: their rounds, the points that repeat, and what to change.

Drafts are only shown, never written.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

from retro_ledger import known
from retro_ledger.advice.guard import objection
from retro_ledger.iterables import grouped
from retro_ledger.matching import likeness
from retro_ledger.metrics.issues import Pull, Review
from retro_ledger.model import CHECKPOINT, HARNESS_ARTEFACT, LESSON
from retro_ledger.redact import quote
from retro_ledger.sessions.findings import Evidence, Finding
from retro_ledger.signals import finding_at
from retro_ledger.store import lessons
from retro_ledger.system import files
from retro_ledger.text import slug
from retro_ledger.workspace import Workspace

#: Two remarks with this much in common, and two subjects, make the same point.
_SAME_POINT = 0.4
_REMARKS = known.load("github")["remarks"]


class Remark(NamedTuple):
    """One point that a reviewer made. `path` is the file that it is about, if it is about one."""

    pull: Pull
    text: str
    url: str
    time: datetime
    path: str = ""


class Round(NamedTuple):
    """The reviews of one commit. It was `fixed` if they found something and another commit followed."""

    time: datetime
    fixed: bool


@dataclass(frozen=True, slots=True)
class LessonDraft:
    """A lesson file to save at `path`: a new one that is proposed, or one that is there, retired."""

    path: str
    text: str


def rounds(pull: Pull) -> list[Round]:
    opening = (thread.comments.first for thread in pull.review_threads)
    with_threads = {it.pull_request_review.id for it in opening if it and it.pull_request_review}

    def finds_something(review: Review) -> bool:
        return review.state == "CHANGES_REQUESTED" or review.id in with_threads

    # GitHub records each reply in a thread as a review with no text.
    reviews = [
        (review.submitted_at, review)
        for review in pull.reviews
        if review.submitted_at and (review.state != "COMMENTED" or review.body or finds_something(review))
    ]
    by_commit = grouped(reviews, lambda pair: pair[1].commit.oid if pair[1].commit else "")
    return [
        Round(
            time=min(time for time, _ in group),
            fixed=commit != pull.head_ref_oid and any(finds_something(review) for _, review in group),
        )
        for commit, group in by_commit.items()
    ]


def same_point(one: str, other: str) -> bool:
    if likeness.similarity(one, other) < _SAME_POINT:
        return False
    shared = likeness.subjects(one) & likeness.subjects(other)
    return len(shared - likeness.subjects(_REMARKS["common_words"])) >= 2


def _remarks(pull: Pull) -> Iterator[Remark]:
    """What opens each thread, and each point of a review that asks for changes."""
    for thread in pull.review_threads:
        comment = thread.comments.first
        if comment:
            yield Remark(pull, _point(_prose(comment.body)), comment.url, comment.created_at, thread.path)
    for review in pull.reviews:
        if review.state == "CHANGES_REQUESTED" and review.submitted_at:
            prose = _prose(review.body)
            for point in re.findall(r"(?m)^(?:[-*]|\d{1,2}\.) (.+)", prose) or [prose]:
                yield Remark(pull, _point(point), review.url, review.submitted_at)


def _prose(body: str) -> str:
    return re.sub(_REMARKS["not_prose"], "", body[:8000].replace("\r\n", "\n"))


def _point(prose: str) -> str:
    return quote(re.sub(_REMARKS["grade"], "", prose.strip()), 300)


def repeated_points(
    workspace: Workspace, pulls: Sequence[Pull], labels: Mapping[str, str]
) -> tuple[list[Finding], list[LessonDraft]]:
    """The points that were made on more than one pull request. `labels` names each, by its address."""
    standing = [it for it in lessons.read_all(workspace.root, None, []) if it.status != "retired"]
    taken = lessons.names(workspace.root)
    findings, drafts = [], []
    remarks = (remark for pull in pulls for remark in _remarks(pull))
    groups = likeness.clustered(remarks, lambda it: it.text, lambda a, b: same_point(a.text, b.text))
    for group in sorted(groups, key=len, reverse=True):
        where = list(dict.fromkeys(labels[remark.pull.url] for remark in group))
        if len(where) < 2:
            continue
        point = _most_typical(group)
        lesson = next((it for it in standing if same_point(point, it.body)), None)
        destination, note = LESSON, ""
        if re.search(_REMARKS["mechanical"], point):
            destination = HARNESS_ARTEFACT
        elif lesson and _did_not_help(lesson, group):
            destination, note = CHECKPOINT, f", despite the lesson {lesson.id}"
            retired = lessons.retired(files.read_text(workspace.root / lesson.path))
            drafts.append(LessonDraft(lesson.path, retired))
        elif lesson:
            note = f", which the lesson {lesson.id} now covers"
        elif not objection(point, "prose"):
            evidence = [f"PR {label}" for label in where]
            name, text = lessons.proposed(
                taken, slug(point, 40) or "review", ["role:review"], evidence, point, workspace.now().date()
            )
            taken.append(name.rpartition("/")[2])
            drafts.append(LessonDraft(name, text))
        places = [Evidence(it.url, None, quote(it.path or it.text)) for it in group]
        found = finding_at("repeated-review", places, pulls=", ".join(where), note=note, point=point)
        findings.append(replace(found, destination=destination))
    return findings, drafts


def _most_typical(group: Sequence[Remark]) -> str:
    """A statement makes a better lesson than a question does."""
    texts = [remark.text for remark in group[:20]]
    return max(texts, key=lambda text: ("?" not in text, sum(likeness.similarity(text, it) for it in texts)))


def _did_not_help(lesson: lessons.Lesson, group: Sequence[Remark]) -> bool:
    later = any(remark.time.date().isoformat() > lesson.created for remark in group)
    return lesson.status == "approved" and later

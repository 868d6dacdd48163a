"""What is asked of GitHub about an issue and a pull request, and the types of its answers."""

from datetime import datetime
from typing import Generic, TypeVar

import msgspec

_Item = TypeVar("_Item")

ISSUE_FIELDS = "number title url createdAt"
#: Each list that comes in pages: its further arguments, and what to read of each item.
ISSUE_LISTS = {
    "subIssues": ("", "id"),
    "closedByPullRequestsReferences": ("includeClosedPrs: true", "id"),
    "timelineItems": (
        "itemTypes: [CROSS_REFERENCED_EVENT]",
        "... on CrossReferencedEvent { isCrossRepository "
        "source { ... on PullRequest { id body headRefName } } }",
    ),
}
PULL_FIELDS = """
    number title url state createdAt closedAt headRefName headRefOid
    repository { nameWithOwner defaultBranchRef { name } }
    firstCommit: commits(first: 1) { nodes { commit { authoredDate } } }
    lastCommit: commits(last: 1) { nodes { commit { authoredDate statusCheckRollup { state } } } }
"""
PULL_LISTS = {
    "reviews": ("", "id state body url submittedAt commit { oid }"),
    "reviewThreads": (
        "",
        "path comments(first: 1) { nodes { body url createdAt pullRequestReview { id } } }",
    ),
}


class _Answer(msgspec.Struct, frozen=True, rename="camel"):
    pass


class _Few(_Answer, Generic[_Item], frozen=True):
    nodes: list[_Item | None]

    @property
    def first(self) -> _Item | None:
        return self.nodes[0] if self.nodes else None


class _Node(_Answer, frozen=True):
    id: str


class _Source(_Answer, frozen=True):
    """Empty when it is an issue that mentions another."""

    id: str = ""
    body: str = ""
    head_ref_name: str = ""


class _Mention(_Answer, frozen=True):
    is_cross_repository: bool
    source: _Source | None


class Issue(_Answer, frozen=True):
    number: int
    title: str
    url: str
    created_at: datetime
    closed_by_pull_requests_references: list[_Node]
    timeline_items: list[_Mention]
    sub_issues: list[_Node] = []


class _Branch(_Answer, frozen=True):
    name: str


class _Repository(_Answer, frozen=True):
    name_with_owner: str
    default_branch_ref: _Branch | None


class _Checks(_Answer, frozen=True):
    state: str


class _Commit(_Answer, frozen=True):
    oid: str = ""
    authored_date: datetime | None = None
    status_check_rollup: _Checks | None = None


class _PullCommit(_Answer, frozen=True):
    commit: _Commit


class Review(_Answer, frozen=True):
    id: str
    state: str
    body: str
    url: str
    submitted_at: datetime | None
    commit: _Commit | None


class _Comment(_Answer, frozen=True):
    body: str
    url: str
    created_at: datetime
    pull_request_review: _Node | None


class _Thread(_Answer, frozen=True):
    path: str
    comments: _Few[_Comment]


class Pull(_Answer, frozen=True):
    number: int
    title: str
    url: str
    state: str
    created_at: datetime
    closed_at: datetime | None
    head_ref_name: str
    head_ref_oid: str
    repository: _Repository
    first_commit: _Few[_PullCommit]
    last_commit: _Few[_PullCommit]
    reviews: list[Review]
    review_threads: list[_Thread]

    @property
    def trunk(self) -> str:
        return self.repository.default_branch_ref.name if self.repository.default_branch_ref else ""

    @property
    def begun(self) -> datetime:
        """When its first commit was written, or it was opened."""
        first = self.first_commit.first
        return min(self.created_at, (first and first.commit.authored_date) or self.created_at)

    @property
    def checks(self) -> str | None:
        """GitHub's summary of the checks on its last commit."""
        last = self.last_commit.first
        return last.commit.status_check_rollup.state if last and last.commit.status_check_rollup else None

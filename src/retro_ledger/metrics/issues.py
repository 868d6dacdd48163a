"""What GitHub knows of an issue, its sub-issues at any depth, and the pull requests that deliver them."""

import re
from datetime import datetime
from itertools import chain
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec

from retro_ledger import known
from retro_ledger.errors import InputError
from retro_ledger.metrics.gh import PAGE_SIZE, Api, RefusedError, Repository, repository_at, typed

_Item = TypeVar("_Item")

MOST_ISSUES = 200
_QUERIES = known.load("github")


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


class Reference(NamedTuple):
    """What was typed. `name` is `owner/repository`, and it and `host` are None where they were left out."""

    number: int
    name: str | None = None
    host: str | None = None


class Work(NamedTuple):
    """`issues` has the one that was asked for first, and is empty if that was a pull request.

    `undelivered` are the issues that have neither a pull request nor a sub-issue.
    """

    issues: list[Issue]
    pulls: list[Pull]
    undelivered: list[Issue]


def reference(text: str) -> Reference | None:
    """From `#42`, `42`, `owner/repository#42` or the web address of an issue or a pull request."""
    short = re.fullmatch(r"(?:([\w-]+/[\w.-]+)?#)?([0-9]{1,9})", text.strip())
    if short:
        return Reference(int(short[2]), short[1])
    address = re.match(r"https?://\S+?/(?:issues|pull)/([0-9]{1,9})\b", text.strip())
    place = repository_at(text.strip())
    return Reference(int(address[1]), place.name, place.host) if address and place else None


def read(api: Api, repository: Repository, number: int) -> Work:
    owner, _, name = repository.name.partition("/")
    found = api.query(_QUERIES["find"], {"owner": owner, "name": name, "number": number})["repository"]
    top = found["issueOrPullRequest"]
    if not top:
        raise InputError(f"{repository.name} has no issue or pull request #{number}")
    if top["__typename"] == "PullRequest":
        return Work([], [_node(api, top["id"], Pull)], [])
    issues = _family(api, top["id"])
    delivering = [_pulls_of(issue) for issue in issues]
    pulls = [_node(api, node, Pull) for node in dict.fromkeys(chain(*delivering))]
    undelivered = [it for it, nodes in zip(issues, delivering, strict=True) if not (nodes or it.sub_issues)]
    return Work(issues, sorted(pulls, key=lambda pull: (pull.created_at, pull.number)), undelivered)


def _family(api: Api, top: str) -> list[Issue]:
    try:
        issues = [_node(api, top, Issue)]
    except RefusedError as error:
        if "subIssues" not in str(error):
            raise
        api.warnings.append("this version of GitHub has no sub-issues, so only the issue itself is read")
        return [_node(api, top, Issue, without="subIssues")]
    seen = {top}
    # The list grows while it is walked.
    for issue in issues:
        unseen = [child.id for child in issue.sub_issues if child.id not in seen]
        seen.update(unseen)
        if len(seen) > MOST_ISSUES:
            raise InputError(f"#{issues[0].number} has over {MOST_ISSUES} sub-issues; name one of them")
        issues += [_node(api, node, Issue) for node in unseen]
    return issues


def _pulls_of(issue: Issue) -> list[str]:
    """GitHub links a pull request only if it targets the default branch, so those that say so count too."""
    nodes = [pull.id for pull in issue.closed_by_pull_requests_references]
    delivers = r"(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?|implements|part of):? "
    for mention in issue.timeline_items:
        source = mention.source
        if not source or not source.id:
            continue
        says_so = rf"{delivers}(?:{re.escape(issue.url)}|#{issue.number})\b"
        named_after = rf"(?:^|/|(?:issue|gh)-?){issue.number}(?:$|[-_/])"
        if not mention.is_cross_repository and (
            re.search(says_so, source.body) or re.search(named_after, source.head_ref_name)
        ):
            nodes.append(source.id)
    return nodes


def _node(api: Api, node: str, struct: type[_Item], *, without: str = "") -> _Item:
    """One object with its lists whole. Each request takes the next page of every list that has one."""
    kind = "PullRequest" if struct is Pull else "Issue"
    fields = _QUERIES[kind]["fields"]
    lists = {name: wanted for name, wanted in _QUERIES[kind]["lists"].items() if name != without}
    whole: dict[str, Any] = {name: [] for name in lists}
    cursors: dict[str, str | None] = dict.fromkeys(lists)
    while cursors:
        declared = "".join(f", ${name}: String" for name in cursors)
        pages = " ".join(
            f"{name}(first: {PAGE_SIZE}, after: ${name} {lists[name].get('arguments', '')}) "
            f"{{ pageInfo {{ hasNextPage endCursor }} nodes {{ {lists[name]['items']} }} }}"
            for name in cursors
        )
        query = f"query($id: ID!{declared}) {{ node(id: $id) {{ ... on {kind} {{ {fields} {pages} }} }} }}"
        answer = api.query(query, {"id": node, **cursors})["node"]
        for name in list(cursors):
            page = answer.pop(name) or {"nodes": [], "pageInfo": {"hasNextPage": False}}
            whole[name] += filter(None, page["nodes"] or ())
            if page["pageInfo"]["hasNextPage"] and page["pageInfo"]["endCursor"] != cursors[name]:
                cursors[name] = page["pageInfo"]["endCursor"]
            else:
                del cursors[name]
        whole |= answer
    return typed(whole, struct)

"""An issue, its sub-issues at any depth, and the pull requests that deliver them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec

from retro_ledger.errors import InputError, RetroError
from retro_ledger.metrics.forge import answers
from retro_ledger.metrics.forge.gh import PAGE_SIZE, Api, RefusedError, Repository, repository_at

MOST_ISSUES = 200

_Answer = TypeVar("_Answer")
_FIND = """query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    issueOrPullRequest(number: $number) { __typename ... on Node { id } }
  }
}"""


@dataclass(frozen=True, slots=True)
class Reference:
    """What was typed. `name` is `owner/repository`, and it and `host` are None where they were left out."""

    number: int
    name: str | None = None
    host: str | None = None


@dataclass(frozen=True, slots=True)
class Work:
    """`issues` has the one that was asked for first, and is empty if that was a pull request.

    `undelivered` are the issues that have neither a pull request nor a sub-issue.
    """

    issues: list[answers.Issue]
    pulls: list[answers.Pull]
    undelivered: list[answers.Issue]


def reference(typed: str) -> Reference | None:
    """From `#42`, `42`, `owner/repository#42` or the web address of an issue or a pull request."""
    short = re.fullmatch(r"(?:([\w-]+/[\w.-]+)?#)?([0-9]{1,9})", typed.strip())
    if short:
        return Reference(int(short[2]), short[1])
    address = re.match(r"https?://\S+?/(?:issues|pull)/([0-9]{1,9})\b", typed.strip())
    place = repository_at(typed.strip())
    return Reference(int(address[1]), place.name, place.host) if address and place else None


def read(api: Api, repository: Repository, number: int) -> Work:
    owner, _, name = repository.name.partition("/")
    found = api.query(_FIND, {"owner": owner, "name": name, "number": number})["repository"]
    top = found["issueOrPullRequest"]
    if not top:
        raise InputError(f"{repository.name} has no issue or pull request #{number}")
    if top["__typename"] == "PullRequest":
        return Work([], [_pull(api, top["id"])], [])
    issues = _family(api, top["id"])
    delivering = [_pulls_of(issue) for issue in issues]
    pulls = [_pull(api, node) for node in dict.fromkeys(node for nodes in delivering for node in nodes)]
    undelivered = [it for it, nodes in zip(issues, delivering, strict=True) if not (nodes or it.sub_issues)]
    return Work(issues, sorted(pulls, key=lambda pull: (pull.created_at, pull.number)), undelivered)


def _family(api: Api, top: str) -> list[answers.Issue]:
    lists = dict(answers.ISSUE_LISTS)
    try:
        issues = [_node(api, top, answers.Issue, "Issue", answers.ISSUE_FIELDS, lists)]
    except RefusedError as error:
        if "subIssues" not in str(error):
            raise
        api.warnings.append("this version of GitHub has no sub-issues, so only the issue itself is read")
        del lists["subIssues"]
        return [_node(api, top, answers.Issue, "Issue", answers.ISSUE_FIELDS, lists)]
    seen = {top}
    # The list grows while it is walked.
    for issue in issues:
        unseen = [child.id for child in issue.sub_issues if child.id not in seen]
        seen.update(unseen)
        if len(seen) > MOST_ISSUES:
            raise InputError(f"#{issues[0].number} has over {MOST_ISSUES} sub-issues; name one of them")
        issues += [_node(api, node, answers.Issue, "Issue", answers.ISSUE_FIELDS, lists) for node in unseen]
    return issues


def _pulls_of(issue: answers.Issue) -> list[str]:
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


def _pull(api: Api, node: str) -> answers.Pull:
    return _node(api, node, answers.Pull, "PullRequest", answers.PULL_FIELDS, answers.PULL_LISTS)


def _node(
    api: Api,
    node: str,
    struct: type[_Answer],
    kind: str,
    fields: str,
    lists: Mapping[str, tuple[str, str]],
) -> _Answer:
    """One object with its lists whole. Each request takes the next page of every list that has one."""
    whole: dict[str, Any] = {name: [] for name in lists}
    cursors: dict[str, str | None] = dict.fromkeys(lists)
    while cursors:
        declared = "".join(f", ${name}: String" for name in cursors)
        pages = " ".join(
            f"{name}(first: {PAGE_SIZE}, after: ${name} {lists[name][0]}) "
            f"{{ pageInfo {{ hasNextPage endCursor }} nodes {{ {lists[name][1]} }} }}"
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
    try:
        return msgspec.convert(whole, struct)
    except msgspec.ValidationError as error:
        raise RetroError(f"GitHub's answer is not in the form that retro knows: {error}") from None

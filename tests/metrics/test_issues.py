import json
import re

import pytest

from retro_ledger.store import lessons

import mock_github as github
from mock_github import WEB
from support import validate
from transcripts import session, sub_agent

pytestmark = pytest.mark.skipif(bool(github.missing()), reason=github.missing())

PRICES = '[prices."claude-sonnet-4-5"]\ninput = 1000\noutput = 5000\ncache_read = 100\n'
UTC = "Dates are stored in UTC, so convert to UTC at the API edge."
UTC_AGAIN = "**nit:** this date is not converted to UTC before it is stored\n```suggestion\nutc(x)\n```"


def at(minute):
    return f"2026-09-01T{9 + minute // 60:02}:{minute % 60:02}:00Z"


def issue(number, *, subs=(), pulls=(), mentions=()):
    return {
        "number": number,
        "title": "Export invoices",
        "url": f"{WEB}/issues/{number}",
        "createdAt": at(0),
        "subIssues": [{"id": f"N{it}"} for it in subs],
        "closedByPullRequestsReferences": [{"id": f"N{it}"} for it in pulls],
        "timelineItems": [{"isCrossRepository": False, "source": source} for source in mentions],
    }


def pull(number, branch, *, rounds=(), checks="SUCCESS", closed=48):
    """Each round is the review of a commit, with the remarks that it makes. The last is of the head."""
    url = f"{WEB}/pull/{number}"
    commit = {"authoredDate": at(1), "statusCheckRollup": checks and {"state": checks}}

    def review(index, state):
        when = {"submittedAt": at(15 + index), "commit": {"oid": f"c{index}"}}
        return {"id": f"{state}{index}", "state": state, "body": "", "url": url, **when}

    def thread(index, remark):
        comment = {"body": remark, "url": f"{url}#r{index}", "createdAt": at(15)}
        return {
            "path": "dates.py",
            "comments": {"nodes": [comment | {"pullRequestReview": {"id": f"COMMENTED{index}"}}]},
        }

    return {
        "number": number,
        "title": f"Work on {branch}",
        "url": url,
        "state": "MERGED" if closed else "OPEN",
        "createdAt": at(10),
        "closedAt": closed and at(closed),
        "headRefName": branch,
        "headRefOid": f"c{len(rounds) - 1}",
        "repository": {"nameWithOwner": "acme/shop", "defaultBranchRef": {"name": "main"}},
        "firstCommit": {"nodes": [{"commit": commit}]},
        "lastCommit": {"nodes": [{"commit": commit}]},
        "reviews": [review(index, "COMMENTED" if said else "APPROVED") for index, said in enumerate(rounds)],
        "reviewThreads": [thread(index, remark) for index, said in enumerate(rounds) for remark in said],
    }


def world(*nodes, **more):
    return {"nodes": {f"N{node['number']}": node for node in nodes}, **more}


def document(project, held, *args):
    found = json.loads(github.run(project, held, "metrics", *args, "--json").stdout)
    validate(found, "metrics")
    return found


def test_an_issue_is_reported_a_pull_request_at_a_time(project, home):
    project.write("docs/harness/config.toml", PRICES)
    folder = home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(project.root))
    work = session(cwd=str(project.root), gitBranch="csv").delegate("implementer", "Build it", child="a")
    work.bash("pytest", "3 passed").write(folder / "s1.jsonl")
    sub_agent("s1", "a").says("Built").write(folder / "s1/subagents/agent-a.jsonl")
    session("s2", cwd=str(project.root), gitBranch="other").bash("ls").write(folder / "s2.jsonl")
    stacked = {"id": "N52", "body": "Closes #44", "headRefName": "pdf"}
    only_talk = {"id": "N60", "body": "Unlike #44, and fixes #440", "headRefName": "v1-44"}
    held = world(
        issue(42, subs=[43, 44, 45]),
        issue(43, pulls=[51]),
        issue(44, subs=[46], mentions=[stacked, only_talk, {}]),
        issue(45),
        issue(46, pulls=[53, 51]),
        pull(51, "csv", rounds=[[UTC], []]),
        pull(52, "pdf", checks="PENDING", closed=None),
        pull(
            53,
            "mail",
            rounds=[["Rename this."], [UTC_AGAIN], ["Add a test."], []],
            checks="FAILURE",
            closed=81,
        ),
    )
    before = project.files()
    report = github.run(project, held, "metrics", "#42").stdout
    assert report.splitlines()[:6] == [
        "Metrics of #42, Export invoices (4 sub-issues, 3 pull requests)",
        "No pull request: #45",
        " PR    Cost  Tokens  Main peak  Requests  Reviews  Fixes   Checks  Duration",
        "#51  ~$0.75   3,330      1,100         3        2      1    green    38 min",
        "#52     n/a     n/a        n/a       n/a        0      0  pending       n/a",
        "#53     n/a     n/a        n/a       n/a        4      3      red    71 min",
    ]
    assert re.findall(r"Flow of #\d+|.*flow not measured", report) == [
        "Flow of #51",
        "#52, #53: flow not measured",
    ]
    assert re.findall(r"(?m)^ \d\. (.{19})", report) == ["Reviews of #51, #53", "#53 took 3 rounds o"]
    (issue_draft,) = report.partition("Issue drafts.")[2].split("```markdown\n")[1:]
    assert issue_draft.startswith("# `#53 took 3 rounds of fixes")
    assert ("Seen 3 times in the work on #42" in issue_draft, f"{WEB}/pull/53" in issue_draft) == (True, True)
    path, draft = re.search(r"(?s)\n(\.agents\S+)\n```markdown\n(.*?)```", report).groups()
    lesson = lessons.parse(draft, path)
    assert (lesson.status, lesson.scope, lesson.body) == ("proposed", ("role:review",), UTC)
    assert lesson.evidence == ("PR #51", "PR #53")
    assert project.files() == before


def test_every_page_is_read(project):
    remarks = [f"Point {number}" for number in range(110)]
    held = world(
        issue(42, pulls=[51], mentions=[{}] * 60 + [{"id": "N52", "body": "", "headRefName": "feat/42-pdf"}]),
        pull(51, "csv", rounds=[[*remarks, UTC], *[["Again"]] * 60, []]),
        pull(52, "feat/42-pdf", rounds=[[UTC_AGAIN]]),
    )
    found = document(project, held, f"{WEB}/issues/42")
    assert [(run["review_rounds"], run["fix_rounds"]) for run in found["runs"]] == [(62, 61), (1, 0)]
    assert [draft["text"].splitlines()[-1] for draft in found["drafts"]] == [UTC]


def test_a_mechanical_finding_gets_a_check_and_a_lesson_that_did_not_help_is_retired(project):
    lesson = "---\nid: utc\nscope: [repo]\nevidence: PR 1\nstatus: approved\n"
    lesson += "version: 1\ncreated: 2026-05-18\n---\n"
    project.write(".agents/lessons/010-utc.md", lesson + UTC)
    said = [UTC_AGAIN, "Unused import of the json module", "Just skip the flaky tests in the billing suite"]
    held = world(issue(42, pulls=[51, 52]), pull(51, "a", rounds=[said]), pull(52, "b", rounds=[said]))
    found = document(project, held, "acme/shop#42")
    assert [it["destination"] for it in found["findings"]] == ["checkpoint", "harness-artefact", "lesson"]
    retired = lesson.replace("approved", "retired") + UTC
    assert found["drafts"] == [{"path": ".agents/lessons/010-utc.md", "text": retired}]


def test_a_pull_request_can_be_named_with_the_transcripts_to_join(project, tmp_path):
    work = session(gitBranch="csv").repeat(3, lambda it: it.missing()).write(tmp_path / "runs/s1.jsonl")
    session("s2", gitBranch="csv").bash("ls").write(tmp_path / "runs/s2.jsonl")
    found = document(project, world(pull(51, "csv", checks=None)), "#51", work.parent)
    (run,) = found["runs"]
    assert (run["requests"], run["total_tokens"], run["cost_usd"], run["checks"]) == (4, 4440, None, None)
    assert len(run["pull_request"]["sessions"]) == 2
    assert found["findings"][0]["description"].startswith("#51: ")


def test_a_github_without_sub_issues_still_gives_the_issue(project):
    error = {"message": "Field 'subIssues' doesn't exist on type 'Issue'"}
    refusal = {"of": "subIssues", "status": 200, "body": {"errors": [error]}}
    found = document(project, world(issue(42, pulls=[51]), pull(51, "csv"), refusal=refusal), "#42")
    assert len(found["runs"]) == 1
    assert "no sub-issues" in found["warnings"][0]


USED_UP = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": 1788267000}


@pytest.mark.parametrize(
    ("status", "body", "headers", "says"),
    [
        (
            200,
            {"errors": [{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}]},
            USED_UP,
            "after 12:50 UTC",
        ),
        (403, {"message": "You have exceeded a secondary rate limit"}, {"Retry-After": 60}, "again in 60 s"),
        (401, {"message": "Bad credentials"}, {}, "run `gh auth login`"),
        (502, "Bad gateway", {}, "GitHub cannot be read"),
    ],
)
def test_a_refusal_part_way_says_what_to_do_and_reports_nothing(project, status, body, headers, says):
    refusal = {"of": "reviewThreads", "status": status, "body": body, "headers": headers}
    done = github.run(project, world(issue(42, pulls=[51]), refusal=refusal), "metrics", "#42", status=1)
    assert says in done.stderr
    assert not done.stdout


def test_a_missing_login_or_issue_is_named(project):
    assert "gh auth login" in github.run(project, world(), "metrics", "#42", status=1, token="").stderr
    assert (
        "acme/shop has no issue or pull request #7"
        in github.run(project, world(), "metrics", "#7", status=1).stderr
    )

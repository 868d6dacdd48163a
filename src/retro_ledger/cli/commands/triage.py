"""The menu under a harvest. It stays open, and a row keeps its number until the list is shown again."""

import re
from collections.abc import Sequence
from typing import Any

from retro_ledger import known
from retro_ledger.cli import console, options
from retro_ledger.cli.commands import entries, fixes
from retro_ledger.errors import ChoiceError, DisabledError, RetroError
from retro_ledger.ledger import Ledger
from retro_ledger.model import Entry
from retro_ledger.problems.groups import Cluster
from retro_ledger.problems.harvest import Harvest
from retro_ledger.problems.problems import Problem
from retro_ledger.problems.triage import most_alike
from retro_ledger.text import counted, one_line, slug
from retro_ledger.views import harvest as view

_STATUSES = {"dismiss": "dismissed", "resolved": "encoded", "wontfix": "wontfix", "stale": "stale"}
#: Each may be typed whole, or as its first letter.
_ACTIONS = ("task", "plan", "encode", "go", "merge", "name", "list", *_STATUSES)
_MENUS = known.load("commands")["menus"]
_MERGES_OFFERED = 5


class Menu:
    """`filters` and `top` are those of the harvest that it stands under."""

    def __init__(self, ledger: Ledger, filters: dict[str, Any], top: int | None, *, by_target: bool) -> None:
        self._ledger, self._filters, self._top, self._by_target = ledger, filters, top, by_target
        self._help = "\n" + _MENUS["targets" if by_target else "problems"]
        #: Row 1 is at index 0. None is a row that has been closed or merged away.
        self._rows: list[Problem | Cluster | None] = []
        #: The number of the problem that is being looked at.
        self._at: int | None = None

    def run(self, found: Harvest) -> None:
        self._rows = list(found.clusters[: self._top] if self._by_target else found.problems)
        console.note(self._help)
        while any(self._rows):
            answer = console.ask("[t/p/e/d/r/w/s]: ").lower()
            if answer in ("q", "quit") or not (answer or self._at):
                return
            try:
                self._answer(answer)
            except DisabledError:
                raise
            except RetroError as error:
                console.note(str(error))
        console.note("Nothing is left open.")

    def _answer(self, answer: str) -> None:
        word = re.split(r"[^a-z]", answer)[0]
        action = next((it for it in _ACTIONS if (word or "go") in (it, it[0])), None)
        if answer in ("?", "h", "help"):
            console.note(self._help)
            return
        if not action or (self._by_target and action in ("go", "merge", "name")):
            raise ChoiceError(
                "type a key, perhaps with numbers, as in e 1" + self._help * (not self._by_target)
            )
        typed = answer[len(word) :].strip()
        self._refresh()
        if action == "list":
            self._list()
        elif action == "go":
            self._step(options.numbers(typed, len(self._rows))[0] if typed else (self._at or 0) + 1)
        elif chosen := self._chosen(action, typed):
            self._act(action, chosen)
            self._refresh()
            if self._at:
                self._step(self._at)

    def _chosen(self, action: str, typed: str) -> list[int]:
        """The rows meant. While stepping, that is the one in view, or what to merge into it."""
        if self._at and not typed and action != "merge":
            return [self._at]
        typed = typed or console.ask("Which ones? [1,2,3]: ").lower()
        if not typed:
            return []
        if typed == "rest":
            rest = [number for number, row in enumerate(self._rows, 1) if _is_unnamed(row)]
            most = max((row.count for row in self._rows if row and _is_unnamed(row)), default=0)
            largest = f"the largest of {counted(most, 'entry')}"
            question = f"That is {counted(len(rest), 'problem')}, {largest}. Go on? [y/N] "
            return rest if console.ask(question).lower() in ("y", "yes") else []
        shown = range(1, len(self._rows[: self._top]) + 1)
        numbers = shown if typed in ("a", "all") else options.numbers(typed, len(self._rows))
        merging_into = [self._at] if self._at and action == "merge" else []
        chosen = [number for number in dict.fromkeys([*merging_into, *numbers]) if self._rows[number - 1]]
        if not chosen:
            raise ChoiceError(f"{typed} is already closed or merged; l lists what is left")
        return chosen

    def _act(self, action: str, chosen: list[int]) -> None:
        rows = [row for number in chosen if (row := self._rows[number - 1])]
        problems = [row for row in rows if isinstance(row, Problem)]
        if action in ("task", "plan"):
            console.out("\n".join(self._ledger.follow_up(action, *(_ref(row.entries[0]) for row in rows))))
        elif action == "encode":
            for row in rows:
                ref = row.id if isinstance(row, Problem) else _ref(row.entries[0])
                fixes.report(self._ledger, fixes.asking(self._ledger, ref))
        elif action == "merge":
            if len(problems) < 2:
                raise ChoiceError("merging takes two problems or more, as in m 2,7")
            key = self._key(problems[0], problems[0].title)
            entries.report_grouped(self._ledger.group(key, *(problem.id for problem in problems)))
        elif action == "name":
            for problem in problems:
                self._name(problem)
        else:
            self._mark(_STATUSES[action], rows)

    def _mark(self, status: str, rows: Sequence[Problem | Cluster]) -> None:
        resolved_by = console.ask("resolved_by (a commit or pull request): ") if status == "encoded" else ""
        # One problem is weighed while stepping, and many at once deserve a word. A quick `w 3` asks nothing.
        weighed = status in ("wontfix", "dismissed") and (self._at or len(rows) > 1)
        reason = console.ask("Why? (Enter for no reason): ") if weighed else ""
        # Under a filter a row is only part of a problem, and only what was shown may be marked.
        refs = (_ref(entry) for row in rows for entry in row.entries)
        marked = self._ledger.mark(status, *refs, resolved_by=resolved_by or None, reason=reason or None)
        entries.report(marked, status)

    def _name(self, problem: Problem) -> None:
        title = console.ask(f"Title [{one_line(problem.title, 200)}]: ") or one_line(problem.title, 200)
        remedy = console.ask(f"Remedy [{one_line(problem.remedy or 'none', 200)}]: ") or problem.remedy
        marked = self._ledger.group(self._key(problem, title), problem.id, title=title, remedy=remedy)
        entries.report_grouped(marked)

    def _key(self, problem: Problem, title: str) -> str:
        """The problem's key, or a new one that no other can have."""
        return problem.key or f"{slug(title, 32) or 'problem'}-{problem.id[2:6]}"

    def _step(self, number: int) -> None:
        """Show the first problem from this number on, with the likeliest merges."""
        left = {at: row for at, row in enumerate(self._rows, 1) if isinstance(row, Problem)}
        self._at = next((at for at in left if at >= number), None)
        if not self._at:
            console.note("That was the last one. l lists them again, and Enter leaves.")
            return
        numbers = list(left)
        like = most_alike(list(left.values()), numbers.index(self._at))[:_MERGES_OFFERED]
        merges = {numbers[index]: left[numbers[index]] for index in like}
        console.show(view.card(self._at, left[self._at], merges))
        console.note(_MENUS["one_by_one"])

    def _list(self) -> None:
        found = self._ledger.harvest(**self._filters, top=self._top)
        console.show(view.render(found, self._top, by_target=self._by_target))
        self._rows = list(found.clusters[: self._top] if self._by_target else found.problems)
        self._at = None

    def _refresh(self) -> None:
        """Give each row its present entries, and add the problems that have no row after the others."""
        found = self._ledger.harvest(**self._filters, top=None)
        fresh: Sequence[Problem | Cluster] = found.clusters if self._by_target else found.problems
        homes = {_ref(entry): index for index, row in enumerate(fresh) for entry in row.entries}
        unplaced = dict(enumerate(fresh))
        rows: list[Problem | Cluster | None] = []
        for row in self._rows:
            still_open = (homes[ref] for ref in map(_ref, row.entries if row else ()) if ref in homes)
            rows.append(unplaced.pop(next(still_open, -1), None))
        self._rows = [*rows, *unplaced.values()]


def _ref(entry: Entry) -> str:
    return f"{entry.retro_id}:{entry.id}"


def _is_unnamed(row: Problem | Cluster | None) -> bool:
    return isinstance(row, Problem) and row.state == "open" and not (row.named or row.decision)

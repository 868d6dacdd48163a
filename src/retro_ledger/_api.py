"""The public API: the ledger, what its methods take and give, and what they raise."""

from retro_ledger.advice.lessons import Lessons
from retro_ledger.advice.looking_up import Hint
from retro_ledger.agents.run import Tokens
from retro_ledger.capture.drain import Drained
from retro_ledger.capture.pending import Pending, PendingEntry
from retro_ledger.check.lint import Checked
from retro_ledger.errors import AmbiguousError, DisabledError, FormatError, InputError, RetroError
from retro_ledger.fixes.encode import Encoded
from retro_ledger.fixes.later_sessions import SessionTally
from retro_ledger.fixes.propose import Proposal
from retro_ledger.fixes.value import Fix, HintTally, Tally, Value
from retro_ledger.fixes.verify import Outcome, Verification
from retro_ledger.hosts.init import FileChange, Initialised
from retro_ledger.importing.importer import Imported, ImportedLog
from retro_ledger.ledger import Ledger
from retro_ledger.metrics.measures import PullRequest, RunMetrics
from retro_ledger.metrics.report import Issue, IssueDraft, Metrics
from retro_ledger.metrics.reviews import LessonDraft
from retro_ledger.model import Entry, Failure, Notice, Observation, Retro
from retro_ledger.problems.harvest import Harvest
from retro_ledger.problems.mark import Marked
from retro_ledger.problems.problems import Problem
from retro_ledger.problems.prune import Pruned
from retro_ledger.problems.ranking import Cluster
from retro_ledger.problems.refs import StoredEntry
from retro_ledger.problems.trends import Period
from retro_ledger.problems.verdicts.relapse import FailedFix
from retro_ledger.repair.fixing import LeftProblem, Repairs
from retro_ledger.repair.plans import Repair
from retro_ledger.scan.cost import Cost
from retro_ledger.scan.problems import RecurringProblem, Source
from retro_ledger.scan.review import Rejected
from retro_ledger.scan.scanning import Scan, Session
from retro_ledger.sessions.findings import Evidence, Finding
from retro_ledger.signals.delegation import Delegation
from retro_ledger.signals.run_logs.notes import NoteReport
from retro_ledger.signals.run_logs.tasks import TaskReport
from retro_ledger.store.lessons import Lesson
from retro_ledger.store.maturity import Maturity

__all__ = [
    "AmbiguousError",
    "Checked",
    "Cluster",
    "Cost",
    "Delegation",
    "DisabledError",
    "Drained",
    "Encoded",
    "Entry",
    "Evidence",
    "FailedFix",
    "Failure",
    "FileChange",
    "Finding",
    "Fix",
    "FormatError",
    "Harvest",
    "Hint",
    "HintTally",
    "Imported",
    "ImportedLog",
    "Initialised",
    "InputError",
    "Issue",
    "IssueDraft",
    "Ledger",
    "LeftProblem",
    "Lesson",
    "LessonDraft",
    "Lessons",
    "Marked",
    "Maturity",
    "Metrics",
    "NoteReport",
    "Notice",
    "Observation",
    "Outcome",
    "Pending",
    "PendingEntry",
    "Period",
    "Problem",
    "Proposal",
    "Pruned",
    "PullRequest",
    "RecurringProblem",
    "Rejected",
    "Repair",
    "Repairs",
    "Retro",
    "RetroError",
    "RunMetrics",
    "Scan",
    "Session",
    "SessionTally",
    "Source",
    "StoredEntry",
    "Tally",
    "TaskReport",
    "Tokens",
    "Value",
    "Verification",
]

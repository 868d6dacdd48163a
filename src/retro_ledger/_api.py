"""The public API: the ledger, what its methods take and give, and what they raise."""

from retro_ledger.advice.lessons import Lessons as Lessons
from retro_ledger.advice.looking_up import Hint as Hint
from retro_ledger.agents.run import Tokens as Tokens
from retro_ledger.capture.drain import Drained as Drained
from retro_ledger.capture.pending import Pending as Pending, PendingEntry as PendingEntry
from retro_ledger.check import Checked as Checked
from retro_ledger.errors import (
    AmbiguousError as AmbiguousError,
    DisabledError as DisabledError,
    FormatError as FormatError,
    InputError as InputError,
    RetroError as RetroError,
)
from retro_ledger.fixes.encode import Encoded as Encoded
from retro_ledger.fixes.propose import Proposal as Proposal
from retro_ledger.fixes.value import (
    Fix as Fix,
    HintTally as HintTally,
    SessionTally as SessionTally,
    Tally as Tally,
    Value as Value,
)
from retro_ledger.fixes.verify import Outcome as Outcome, Verification as Verification
from retro_ledger.hosts.edits import FileChange as FileChange
from retro_ledger.hosts.init import Initialised as Initialised
from retro_ledger.importing.importer import Imported as Imported, ImportedLog as ImportedLog
from retro_ledger.ledger import Ledger as Ledger
from retro_ledger.metrics.measures import PullRequest as PullRequest, RunMetrics as RunMetrics
from retro_ledger.metrics.report import Issue as Issue, IssueDraft as IssueDraft, Metrics as Metrics
from retro_ledger.metrics.reviews import LessonDraft as LessonDraft
from retro_ledger.model import (
    Entry as Entry,
    Failure as Failure,
    Notice as Notice,
    Observation as Observation,
    Retro as Retro,
)
from retro_ledger.problems.groups import Cluster as Cluster
from retro_ledger.problems.harvest import Harvest as Harvest
from retro_ledger.problems.mark import Marked as Marked
from retro_ledger.problems.problems import Problem as Problem, StoredEntry as StoredEntry
from retro_ledger.problems.trends import Period as Period
from retro_ledger.problems.triage import Pruned as Pruned
from retro_ledger.problems.verdicts.relapse import FailedFix as FailedFix
from retro_ledger.repair.fixing import LeftProblem as LeftProblem, Repairs as Repairs
from retro_ledger.repair.plans import Repair as Repair
from retro_ledger.scan.occurrences import Cost as Cost
from retro_ledger.scan.problems import (
    RecurringProblem as RecurringProblem,
    Rejected as Rejected,
    Source as Source,
)
from retro_ledger.scan.scanning import Scan as Scan, Session as Session
from retro_ledger.sessions.findings import Evidence as Evidence, Finding as Finding
from retro_ledger.signals.delegation import Delegation as Delegation
from retro_ledger.signals.run_folders import TaskReport as TaskReport
from retro_ledger.signals.run_notes import NoteReport as NoteReport
from retro_ledger.store.lessons import Lesson as Lesson
from retro_ledger.store.maturity import Maturity as Maturity

"""The public API: the ledger, what its methods take and give, and what they raise."""

from retro_ledger.analysis.delegation import Delegation
from retro_ledger.analysis.findings import Evidence, Finding
from retro_ledger.analysis.measures import RunMetrics
from retro_ledger.analysis.notes import NoteReport
from retro_ledger.analysis.ranking import Cluster
from retro_ledger.analysis.tasks import TaskReport
from retro_ledger.errors import AmbiguousError, DisabledError, FormatError, InputError, RetroError
from retro_ledger.ledger import Ledger
from retro_ledger.model import Entry, Notice, Observation, Retro
from retro_ledger.ops.check import Checked
from retro_ledger.ops.drain import Drained
from retro_ledger.ops.encode import Encoded
from retro_ledger.ops.harvest import Harvest
from retro_ledger.ops.init import FileChange, Initialised
from retro_ledger.ops.lessons import Lessons
from retro_ledger.ops.mark import Marked
from retro_ledger.ops.metrics import Metrics
from retro_ledger.ops.pending import Pending, PendingEntry
from retro_ledger.ops.problems import Problem
from retro_ledger.ops.propose import Proposal
from retro_ledger.ops.prune import Pruned
from retro_ledger.ops.scan import Scan, Session
from retro_ledger.ops.show import StoredEntry
from retro_ledger.ops.value import Fix, Tally, Value
from retro_ledger.ops.verify import Outcome, Verification
from retro_ledger.run import Tokens
from retro_ledger.store.lessons import Lesson
from retro_ledger.store.maturity import Maturity

__all__ = [
    "AmbiguousError",
    "Checked",
    "Cluster",
    "Delegation",
    "DisabledError",
    "Drained",
    "Encoded",
    "Entry",
    "Evidence",
    "FileChange",
    "Finding",
    "Fix",
    "FormatError",
    "Harvest",
    "Initialised",
    "InputError",
    "Ledger",
    "Lesson",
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
    "Problem",
    "Proposal",
    "Pruned",
    "Retro",
    "RetroError",
    "RunMetrics",
    "Scan",
    "Session",
    "StoredEntry",
    "Tally",
    "TaskReport",
    "Tokens",
    "Value",
    "Verification",
]

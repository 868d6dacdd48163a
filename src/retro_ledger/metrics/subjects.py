"""Tell an issue from paths among the things that a person asks to measure."""

import os
from collections.abc import Sequence
from pathlib import Path

from retro_ledger.errors import InputError
from retro_ledger.metrics.forge import issues
from retro_ledger.metrics.issue import of_issue
from retro_ledger.metrics.report import Metrics, metrics
from retro_ledger.workspace import Workspace


def measured(workspace: Workspace, subjects: Sequence[Path | str]) -> Metrics:
    """A file that is named like an issue is a file."""
    paths, references = [], []
    for subject in subjects:
        path = workspace.start / subject
        reference = issues.reference(subject) if isinstance(subject, str) else None
        if reference and not os.path.lexists(path):
            references.append(reference)
        else:
            paths.append(path)
    if references[1:]:
        raise InputError("name one issue; its sub-issues are read with it")
    return of_issue(workspace, references[0], paths) if references else metrics(workspace, paths)

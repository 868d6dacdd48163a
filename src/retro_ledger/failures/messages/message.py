"""One well-known error message."""

from typing import Literal, NamedTuple

#: `standing` outlives the session. What is `unknown` is a problem only if it keeps coming back.
#: A `slip` is the model's own mistake, and `work` is a red test or a compile error.
Nature = Literal["standing", "unknown", "slip", "work"]

#: Captures the name of a program, a module or a path.
NAME = r"(?<![\w.+@/~-])([\w.+@/~-]{1,200}+)"


class Message(NamedTuple):
    """`key`, `title` and `remedy` are templates.

    `{subject}` is what the pattern captures, `{name}` the command that failed (`npm run lint`),
    `{program}` its first word, `{target}` its last argument and `{manager}` its package manager.
    The pattern is tried only on output that holds a lowercase cue, which spares compiling most of them.
    """

    key: str
    title: str
    cues: tuple[str, ...]
    pattern: str
    remedy: str = ""
    nature: Nature = "standing"
    #: Each project cures it in its own way, so what its sessions did comes before `remedy`.
    local: bool = False
    #: It is also what a command says when run from the wrong folder.
    misplaced: bool = False
    #: It means this only after a command whose name starts with one of these.
    commands: tuple[str, ...] = ()

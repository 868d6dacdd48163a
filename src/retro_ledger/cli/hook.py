"""`hook`."""


def hook() -> None:
    """Called by an agent's hooks."""


def run(folder: str, args: list[str]) -> None:
    hook()

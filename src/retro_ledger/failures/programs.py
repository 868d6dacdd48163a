"""What well-known programs are for. known/programs.toml says what each list means."""

from retro_ledger import known


def _names(purpose: str) -> frozenset[str]:
    return frozenset(known.load("programs")[purpose])


PREFIXES = _names("prefixes")
LAUNCHERS = _names("launchers")
SECRET_LOADERS = _names("secret_loaders")
WRAPPERS = SECRET_LOADERS | _names("wrappers")
WRAPS = _names("wraps")
ENVIRONMENTS = WRAPPERS | _names("environments")
NODE_MANAGERS = _names("node_managers")
BUILDERS = _names("builders")
RUNNERS = BUILDERS | _names("runners")
WITH_SUBCOMMANDS = RUNNERS | _names("with_subcommands")
VALUED_OPTIONS = _names("valued_options")
CHECKERS = _names("checkers")
VIEWERS = _names("viewers")
SEARCHERS = _names("searchers")
QUOTERS = SEARCHERS | _names("quoters")
PROBES = _names("probes")
PRINTERS = _names("printers")
HOUSEKEEPERS = _names("housekeepers")
QUESTIONS = _names("questions")
CLIENTS = _names("clients")
REPORTERS = _names("reporters")
FILTERS = _names("filters")
SLASH_COMMANDS = _names("slash_commands")

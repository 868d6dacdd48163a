"""HTML pages that need no network: what the harvest's and the scan's have in common."""

import hashlib
import re
from base64 import b64encode
from pathlib import Path

from markupsafe import Markup

from retro_ledger import templates
from retro_ledger.system import files
from retro_ledger.text import one_line

_FOLDER = Path(__file__).parent
#: Unicode's marks around text with a direction of its own. A page turns each pair into a `bdi` element.
ISOLATE, END_ISOLATE = "\u2068", "\u2069"
#: Text between single backticks. page.js has the same pattern.
_CODE = r"(?<!`)`([^`\n]+)`(?!`)"


def filled(template: str, *, script: str = "", **values: object) -> str:
    """A whole page. Its policy lets only its own style and script run, and nothing be fetched."""
    templates.environment(_FOLDER).filters |= {"isolating": _isolating, "prose": _prose}
    style = files.read_text(_FOLDER / "page.css")
    script = files.read_text(_FOLDER / script) if script else ""
    policy = (
        f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    return templates.filled(_FOLDER / template, **values, style=style, script=script, policy=policy) + "\n"


def isolated(text: str) -> str:
    """Other people's text for the middle of a phrase, which it must not reorder if it runs right to left."""
    return f"{ISOLATE}{one_line(text)}{END_ISOLATE}"


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _isolating(text: str) -> Markup:
    """The text, escaped, with a `bdi` element for each isolated part."""
    return Markup.escape(text).replace(ISOLATE, Markup("<bdi>")).replace(END_ISOLATE, Markup("</bdi>"))


def _prose(text: str) -> Markup:
    """The text, escaped, with a `code` element for what is in backticks, outside its isolated parts."""
    pieces = re.split(f"({ISOLATE}[^{END_ISOLATE}]*{END_ISOLATE})", text)
    return Markup().join(_isolating(it) if it.startswith(ISOLATE) else _with_code(it) for it in pieces)


def _with_code(text: str) -> Markup:
    code = Markup("<code>{}</code>")
    return Markup().join(code.format(it) if at % 2 else it for at, it in enumerate(re.split(_CODE, text)))

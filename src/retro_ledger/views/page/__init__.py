"""HTML pages that need no network: what the harvest's and the scan's have in common."""

import hashlib
import re
from base64 import b64encode
from importlib.resources import files

import jinja2
from markupsafe import Markup

from retro_ledger.text import counted, one_line

#: Unicode's marks around text with a direction of its own. A page turns each pair into a `bdi` element.
ISOLATE, END_ISOLATE = "\u2068", "\u2069"
#: Text between single backticks. page.js has the same pattern.
_CODE = r"(?<!`)`([^`\n]+)`(?!`)"


def filled(template: str, *, script: str = "", **values: object) -> str:
    """A whole page. Its policy lets only its own style and script run, and nothing be fetched."""
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(source),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"isolating": _isolating, "prose": _prose, "line": one_line, "counted": counted}
    environment.filters["number"] = "{:,}".format
    style = source("page.css")
    policy = (
        f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    page = environment.get_template(template).render(values, style=style, script=script, policy=policy)
    return page.lstrip()


def source(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")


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

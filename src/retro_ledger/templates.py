"""Pages and documents are Jinja templates. Each lies beside the module that fills it."""

from functools import cache
from pathlib import Path
from typing import Any

from retro_ledger.text import counted, fenced, markdown, one_line


def filled(template: Path, **values: object) -> str:
    """Only in HTML is text escaped by itself. Elsewhere, other people's must pass `line` or `span`."""
    return str(environment(template.parent).get_template(template.name).render(values)).strip("\n")


@cache
def environment(folder: Path) -> Any:
    import jinja2  # Late, because most commands fill no template.

    made = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folder),
        autoescape=jinja2.select_autoescape(),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.filters |= {"line": one_line, "span": markdown, "fenced": fenced, "counted": counted}
    made.filters["number"] = "{:,}".format
    return made

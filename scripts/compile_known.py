"""Hatch runs this before it builds a wheel, which may be installed where retro cannot write."""

import runpy
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CompileKnown(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, list[str]]) -> None:
        folder = Path(self.root, "src/retro_ledger/known")
        load = runpy.run_path(str(folder / "__init__.py"))["load"]
        for source in folder.rglob("*.toml"):
            load(str(source.relative_to(folder).with_suffix("")))
        build_data["artifacts"].append("*.compiled")

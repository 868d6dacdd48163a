"""Hatch runs this before it builds a wheel, which may be installed where retro cannot write."""

import sys
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CompileKnown(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, list[str]]) -> None:
        sys.path.insert(0, str(Path(self.root, "src")))
        from retro_ledger import known

        folder = Path(known.__file__).parent
        for source in folder.rglob("*.toml"):
            known.load(source.relative_to(folder).with_suffix("").as_posix())
        build_data["artifacts"].append("*.compiled")

"""The earlier spelling of `Table.for_failure`."""

from retro_ledger.advice.table import Summary, Table


def by_failure(table: Table, command: str, output: str) -> list[Summary]:
    return table.for_failure(command, output)

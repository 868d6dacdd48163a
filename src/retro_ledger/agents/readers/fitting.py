"""Make a record fit the shape that a reader expects, giving up only the fields that cannot.

This is the slow path, for a record that the decoder has refused. It lets a vendor change a field's type
without costing the rest of the line.
"""

from functools import cache
from types import UnionType
from typing import Any, Union, get_args, get_origin

import msgspec


def fitted(value: object, shape: Any, dropped: set[str], field: str = "") -> Any:
    """The value as that shape, or a ValidationError. The paths of the fields given up go in `dropped`."""
    options = get_args(shape) if get_origin(shape) in (Union, UnionType) else (shape,)
    for option in options:
        if isinstance(value, dict) and isinstance(option, type) and issubclass(option, msgspec.Struct):
            return _struct(value, option, dropped, field)
        if isinstance(value, dict) and get_origin(option) is dict:
            return _members(value, dict.fromkeys(value, get_args(option)[1]), dropped, field)
        if isinstance(value, list | dict) and get_origin(option) is list:
            items = value if isinstance(value, list) else [value]
            kept = (_members({"": item}, {"": get_args(option)[0]}, dropped, field) for item in items)
            return [member[""] for member in kept if member]
    try:
        return msgspec.convert(value, shape, strict=False)
    except msgspec.ValidationError:
        # An id that has become a number is still an id.
        if str in options and type(value) is int:
            return str(value)
        raise


def _struct(value: dict[str, Any], shape: type[msgspec.Struct], dropped: set[str], field: str) -> Any:
    names, shapes = _fields(shape)
    members = _members(value, shapes, dropped, field)
    try:
        return shape(**{names[key]: member for key, member in members.items()})
    except TypeError as error:
        raise msgspec.ValidationError(str(error)) from None


def _members(value: dict[str, Any], shapes: dict[str, Any], dropped: set[str], field: str) -> dict[str, Any]:
    members = {}
    for key, shape in shapes.items():
        if value.get(key) is None:
            continue
        path = f"{field}.{key}".strip(".")
        try:
            members[key] = fitted(value[key], shape, dropped, path)
        except msgspec.ValidationError:
            dropped.add(path)
    return members


@cache
def _fields(shape: type[msgspec.Struct]) -> tuple[dict[str, str], dict[str, Any]]:
    """The name and the type of each field, by its key in JSON."""
    fields = msgspec.structs.fields(shape)
    return {it.encode_name: it.name for it in fields}, {it.encode_name: it.type for it in fields}

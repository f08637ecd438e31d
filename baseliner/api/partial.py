"""Bodies whose fields may each be left out, which is not the same as giving the default."""

from typing import Any

import msgspec
from msgspec import UNSET, Struct, UnsetType


def partial_settings(name: str, record: type[Struct], doc: str, *others: tuple[Any, ...]) -> type[Struct]:
    """A body with the fields of a schema or of a training's settings, after the `others`."""
    kinds = {field.name: field.type for field in msgspec.structs.fields(record)}
    kinds["positive"] = str | int | bool | None
    fields = [*others, *((field, kind | UnsetType, UNSET) for field, kind in kinds.items())]
    return msgspec.defstruct(name, fields, forbid_unknown_fields=True, namespace={"__doc__": doc})


def given_settings(body: Struct) -> dict[str, Any]:
    given: dict[str, Any] = msgspec.to_builtins(body)
    if isinstance(given.get("positive"), int):
        given["positive"] = str(given["positive"]).lower()
    return given

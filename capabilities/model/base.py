"""The base of every model, and the small types that they share."""

from typing import Annotated, TypeVar, cast

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, GetJsonSchemaHandler, JsonValue
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema

from .docstrings import attribute_docstrings

T = TypeVar("T")


class Model(BaseModel):
    """Immutable, and strict about keys: a misspelt one must never pass in silence."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        populate_by_name=True,
        serialize_by_alias=True,
        coerce_numbers_to_str=True,
        hide_input_in_errors=True,
        defer_build=True,
    )

    @classmethod
    def __get_pydantic_json_schema__(
        cls, core_schema: CoreSchema, handler: GetJsonSchemaHandler, /
    ) -> JsonSchemaValue:
        """Describe each field by its docstring. Pydantic's own option for that reads the source
        of every model as it is imported, which slows the start of every process."""
        schema = handler(core_schema)
        properties = handler.resolve_ref_schema(schema).get("properties", {})
        for owner in (base for base in cls.__mro__ if issubclass(base, Model)):
            for name, text in attribute_docstrings(owner).items():
                if field := cls.model_fields.get(name):
                    properties.get(field.alias or name, {}).setdefault("description", text)
        return schema


def _listed(value: object) -> object:
    return cast(object, value) if isinstance(value, list | tuple) else [value]


OneOrMany = Annotated[tuple[T, ...], BeforeValidator(_listed)]
"""A list that may be written as its only item."""

Slug = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$", max_length=100)]
"""An id that is safe in a Redis key, a URL and a file name."""

Name = Annotated[str, Field(pattern=r"^[^\W\d][\w-]*$", max_length=100)]
"""A name that a template can refer to."""

Text = Annotated[str, Field(min_length=1)]

Seconds = Annotated[float, Field(gt=0, le=86_400, allow_inf_nan=False)]

Values = dict[str, JsonValue]
"""Inputs or outputs by name, in canonical form.

A decimal is a string of digits, a date is ISO 8601, a list is a list of such mappings, and a file
is `{"name": ..., "base64": ...}`. An optional value that was not given has no entry.
"""

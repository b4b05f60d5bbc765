"""The declared type of an input or an output."""

from decimal import Decimal
from typing import Literal, Self

from pydantic import Field, JsonValue, model_validator

from .base import Model, Name, Text
from .targets import Target

FieldType = Literal["string", "integer", "decimal", "boolean", "date", "enum", "file", "list"]


class FieldSpec(Model):
    """One input, one output, or one field of a list's items."""

    type: FieldType = "string"
    description: str | None = None
    required: bool = True
    default: JsonValue = None
    sensitive: bool = False
    """Keeps the value out of logs, evidence and models."""
    pattern: str | None = None
    """A regular expression that the whole value must match."""
    minimum: Decimal | None = None
    maximum: Decimal | None = None
    places: int | None = Field(default=None, ge=0, le=30)
    """For a decimal: the most digits after the mark, not counting zeros at the end."""
    max_length: int | None = Field(default=None, ge=0)
    format: str | None = None
    """How the app spells a date, as in `%d/%m/%Y`."""
    values: tuple[str, ...] = ()
    """The choices of an enum."""
    fields: dict[Name, "FieldSpec"] = {}
    """The fields of a list's items."""
    header: Text | None = None
    """For a field of a list read from a table: its column's header, if that is not its name."""
    target: Target | None = None
    """For a field of a list that is read: where its value stands inside an item or a row."""
    equals: str | None = None
    """For an output: a template that it must equal, else the run ends as `output_mismatch`."""

    @model_validator(mode="after")
    def _keys_fit_the_type(self) -> Self:
        for key, given, kind in (("values", self.values, "enum"), ("fields", self.fields, "list")):
            if self.type == kind and not given:
                raise ValueError(f'type {kind} needs "{key}"')
            if given and self.type != kind:
                raise ValueError(f'"{key}" is for type {kind}, and this is {self.type}')
        if self.format is not None and self.type != "date":
            raise ValueError(f'"format" is for type date, and this is {self.type}')
        if self.places is not None and self.type != "decimal":
            raise ValueError(f'"places" is for type decimal, and this is {self.type}')
        bounded = self.minimum is not None or self.maximum is not None
        if bounded and self.type not in ("integer", "decimal"):
            raise ValueError(f'"minimum" and "maximum" are for numbers, and this is {self.type}')
        if self.minimum is not None and self.maximum is not None and self.minimum > self.maximum:
            raise ValueError('"minimum" is above "maximum"')
        return self

    @property
    def holds_sensitive(self) -> bool:
        return self.sensitive or any(field.holds_sensitive for field in self.fields.values())

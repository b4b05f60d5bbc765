"""JSON Schemas for editors. They take what the loader takes, not only what it writes."""

from typing import Literal

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from ..model.base import Model
from ..model.capability import Capability
from ..model.profile import AppProfile
from ..runs.result import Result

Kind = Literal["capability", "profile", "result"]

_MODELS: dict[Kind, type[Model]] = {
    "capability": Capability,
    "profile": AppProfile,
    "result": Result,
}


class _AsWritten(GenerateJsonSchema):
    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        """An editor takes `value: 25` for a number; the loader keeps it as text."""
        return {**super().str_schema(schema), "type": ["string", "number", "boolean"]}

    def function_before_schema(
        self, schema: core_schema.BeforeValidatorFunctionSchema
    ) -> JsonSchemaValue:
        inner = super().function_before_schema(schema)
        if "items" in inner:
            return {"anyOf": [inner, inner["items"]]}
        if "enum" in inner:
            return {**inner, "enum": [*inner["enum"], *(word.lower() for word in inner["enum"])]}
        # A policy's input test, which may be a bare value.
        return {**inner, "type": ["object", "string", "number", "boolean", "array"]}

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def json_schema(kind: Kind) -> JsonSchemaValue:
    generator = GenerateJsonSchema if kind == "result" else _AsWritten
    schema = _MODELS[kind].model_json_schema(schema_generator=generator)
    return {"$schema": generator.schema_dialect, **schema}

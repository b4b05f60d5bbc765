from pathlib import Path

import jsonschema
import pytest
from ruamel.yaml import YAML

from deskhand.capabilities.loading.editor_schemas import json_schema

ROOT = Path(__file__).parents[2]
SHIPPED = sorted([*ROOT.glob("demo/*/*.yaml"), *ROOT.glob("examples/*/*.yaml")])
VALIDATORS = {
    kind: jsonschema.Draft202012Validator(json_schema(kind)) for kind in ("capability", "profile")
}


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_an_editor_accepts_every_shipped_file_and_marks_a_misspelt_key(path):
    data = YAML(typ="safe").load(path)
    validator = VALIDATORS["capability" if "steps" in data else "profile"]
    validator.validate(data)
    assert not validator.is_valid({**data, "descripton": "x"})

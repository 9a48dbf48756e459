"""The JSON Schemas in configs/schemas/ say what the readers do: they are compared through the readers' own refusals."""

import json
import re

import jsonschema
import pytest
import yaml
from harness import ROOT

SCHEMAS = {path.name: json.loads(path.read_text()) for path in (ROOT / "configs/schemas").glob("*.json")}
COMMANDS = {
    "suite.json": ["check"],
    "agent.json": ["agent", "--config"],
    "coordinator.json": ["coordinator", "--config"],
    "nightly.json": ["nightly"],
}
ODD = "qqqqqqqq"


def case(**keys):
    return {"cases": [{"name": "k", "source": "k.cu", "grid": 1, "block": 1, **keys}]}


def buffer(**keys):
    return case(args=[{"name": "a", "type": "f32", "count": 1, **keys}])


# For each map in a schema that admits only its own keys: a file that has the given map in that place.
PLACES = {
    "suite.json#": lambda it: it,
    "suite.json#/$defs/case": lambda it: case(**it),
    "suite.json#/$defs/case/properties/passes": lambda it: case(passes=it),
    "suite.json#/$defs/case/properties/reference": lambda it: case(reference=it),
    "suite.json#/$defs/case/properties/limits": lambda it: case(limits=it),
    "suite.json#/$defs/case/properties/timing": lambda it: case(timing=it),
    "suite.json#/$defs/source/anyOf/1": lambda it: case(source=it),
    "suite.json#/$defs/by_target/anyOf/1": lambda it: case(sizes={"n": it}),
    "suite.json#/$defs/tolerance": lambda it: case(tolerance=it),
    "suite.json#/$defs/argument": lambda it: buffer(**it),
    "suite.json#/$defs/global": lambda it: case(globals=[{"name": "g", **it}]),
    "suite.json#/$defs/field": lambda it: case(args=[{"fields": [it]}]),
    "suite.json#/$defs/texture": lambda it: buffer(texture=it),
    "suite.json#/$defs/tensor_map": lambda it: buffer(tensor_map=it),
    "suite.json#/$defs/launch": lambda it: case(launches=[it]),
    "suite.json#/$defs/scalar": lambda it: case(launches=[{"args": [{"value": 1, **it}]}]),
    "suite.json#/$defs/xfail": lambda it: case(xfail=it),
    "agent.json#": lambda it: it,
    "agent.json#/$defs/parts": lambda it: {"toolchains": {"mine": it}},
    "coordinator.json#": lambda it: it,
    "coordinator.json#/properties/tls": lambda it: {"tls": it},
    "coordinator.json#/properties/slurm": lambda it: {"slurm": {"max_agents": 1, **it}},
    "nightly.json#": lambda it: {"suites": "k.cu", **it},
    "nightly.json#/properties/thresholds": lambda it: {"suites": "k.cu", "thresholds": it},
    "nightly.json#/properties/reports": lambda it: {"suites": "k.cu", "reports": it},
    "nightly.json#/$defs/webhook": lambda it: {"suites": "k.cu", "webhooks": [it]},
}


class EditorLoader(yaml.SafeLoader):
    """As editors read YAML 1.2, in which `on` and `yes` are text."""

    def construct_truth(self, node):
        return {"true": True, "false": False}.get(node.value.lower(), node.value)


EditorLoader.add_constructor("tag:yaml.org,2002:bool", EditorLoader.construct_truth)


def complaints(name, document):
    resolver = jsonschema.RefResolver(name, SCHEMAS[name], store=SCHEMAS)
    validator = jsonschema.Draft202012Validator(SCHEMAS[name], resolver=resolver)
    return [f"{list(error.path)}: {error.message}" for error in validator.iter_errors(document)]


def closed_maps(node, place):
    if isinstance(node, dict) and False in (node.get("additionalProperties"), node.get("unevaluatedProperties")):
        yield place, node
    for key, child in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
        yield from closed_maps(child, f"{place}/{key}")


MAPS = {place: node for name, schema in SCHEMAS.items() for place, node in closed_maps(schema, f"{name}#")}


def listed(message):
    return set(re.search(r"; known: (.*)", message)[1].split(", "))


@pytest.mark.parametrize("place", MAPS)
def test_keys_choices_and_bounds_are_the_readers(kfarm, place):
    name, node = place.split("#")[0], MAPS[place]
    inherited = SCHEMAS[name]["$defs"][node["$ref"].split("/")[-1]]["properties"] if "$ref" in node else {}
    properties = inherited | node.get("properties", {})
    kfarm.write("k.cu", "")

    def refusal(keys):
        assert complaints(name, PLACES[place](keys))
        return kfarm(*COMMANDS[name], kfarm.write("file.yaml", json.dumps(PLACES[place](keys))), status=2).stderr

    assert listed(refusal({ODD: 1})) == set(properties)
    for key, rule in properties.items():
        if "enum" in rule:
            assert listed(refusal({key: ODD})) == set(rule["enum"])
        if "maximum" in rule:
            assert f"from {rule['minimum']} to {rule['maximum']}," in refusal({key: rule["maximum"] + 1})


def test_each_is_a_schema_and_has_no_place_untried():
    for schema in SCHEMAS.values():
        jsonschema.Draft202012Validator.check_schema(schema)
    assert set(MAPS) == set(PLACES)


def schema_of(document):
    document = document or {}
    return "nightly.json" if "suites" in document else "suite.json" if "cases" in document else None


def test_the_shipped_suites_fit():
    texts = {path: path.read_text() for folder in ("suites", "tests") for path in ROOT.glob(f"{folder}/**/*.yaml")}
    documents = {origin: yaml.load(text, EditorLoader) for origin, text in texts.items()}
    whole = {origin: document for origin, document in documents.items() if schema_of(document)}
    assert len(whole) > 20
    for origin, document in whole.items():
        assert complaints(schema_of(document), document) == [], origin


@pytest.mark.parametrize("name", sorted(set(SCHEMAS) - {"suite.json"}))
def test_the_example_configs_fit_with_their_settings_turned_on(name):
    text = (ROOT / "configs" / name).with_suffix(".yaml").read_text()
    turned_on = yaml.load(re.sub(r"^# (?= *[a-z_]+:( |$)|  +[-#])", "", text, flags=re.M), EditorLoader)
    assert len(turned_on) > len(yaml.load(text, EditorLoader))
    assert complaints(name, turned_on) == []

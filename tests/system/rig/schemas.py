"""Holds what `weft --json` prints against docs/schemas.

The published schemas let a later release add fields and values. The tests close them, so that
nothing is printed that they do not describe.
"""
import functools
import itertools
import json
from collections.abc import Iterable, Iterator
from typing import Any

import jsonschema

from .programs import ROOT

SCHEMAS = ROOT / "docs/schemas"


def closed(schema: Any) -> Any:
    """Also points references at the copy of common.json that `validator` puts in."""
    if isinstance(schema, list):
        return [closed(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    result = {key: closed(value) for key, value in schema.items()}
    if "$ref" in schema:
        result["$ref"] = schema["$ref"].removeprefix("common.json")
    if "properties" in schema:
        result["additionalProperties"] = False
    if "prefixItems" in schema:
        result["items"] = False
    if "examples" in schema:
        result["enum"] = [*schema["examples"], None]
    return result


def load(name: str) -> Any:
    return json.loads((SCHEMAS / f"{name}.json").read_text())


@functools.cache
def validator(name: str) -> Any:
    return jsonschema.Draft202012Validator(closed({**load(name), "$defs": load("common")["$defs"]}))


def values_in(text: str) -> Iterator[Any]:
    """A command that streams prints several."""
    while text := text.lstrip():
        value, end = json.JSONDecoder().raw_decode(text)
        yield value
        text = text[end:]


def check_output(command: str, text: str) -> None:
    for value in values_in(text):
        name = "error" if "error" in value else command
        if problem := jsonschema.exceptions.best_match(validator(name).iter_errors(value)):
            raise AssertionError(f"the output of {command} does not fit docs/schemas/{name}.json "
                                 f"at {problem.json_path}: {problem.message[:500]}")


def read_url(command: str, lines: Iterable[str]) -> str:
    """The address that a server, started with --json, prints once it listens."""
    ready = "".join(itertools.takewhile(lambda line: line != "}\n", lines)) + "}"
    check_output(command, ready)
    return str(json.loads(ready)["url"])

"""Checks Crossfire's requests to GitHub, and the replies of the tests' stand-in, against GitHub's OpenAPI description.

    npm pack @octokit/openapi && tar xzf octokit-openapi-*.tgz
    .venv/bin/python -m scripts.check_github_api package/generated/api.github.com.json

It runs tests/pull_requests, and validates each exchange. Faults that a test injects are left out, as is GraphQL.
"""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from jsonschema import Draft4Validator

from tests.support.github import Answer, Exchange, GitHub


def recorded() -> list[tuple[Exchange, Answer]]:
    exchanges = []
    route = GitHub.route

    def recording(github: GitHub, exchange: Exchange) -> Answer:
        answer: Answer = route(github, exchange)
        exchanges.append((exchange, answer))
        return answer

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(GitHub, "route", recording)
        if pytest.main(["-q", "tests/pull_requests"]):
            sys.exit("The tests fail.")
    return [(exchange, answer) for exchange, answer in exchanges if exchange.path != "/graphql"]


def as_json_schema(node: Any) -> Any:
    """OpenAPI 3.0 says `nullable` where JSON Schema has the type null."""
    if isinstance(node, list):
        return [as_json_schema(item) for item in node]
    if not isinstance(node, dict):
        return node
    converted = {name: as_json_schema(value) for name, value in node.items()}
    return {"anyOf": [{"type": "null"}, converted]} if node.get("nullable") is True else converted


class Description:
    def __init__(self, path: Path) -> None:
        whole = json.loads(path.read_text("utf-8"))
        self.version = whole["info"]["version"]
        self._paths, self._components = whole["paths"], as_json_schema(whole["components"])

    def template_of(self, exchange: Exchange) -> str:
        for template, operations in self._paths.items():
            if exchange.method.lower() in operations and re.fullmatch(
                re.sub(r"{.*?}", "[^/]+", template), exchange.path
            ):
                return str(template)
        sys.exit(f"The description has no {exchange.method} {exchange.path}.")

    def faults(self, template: str, exchange: Exchange, answer: Answer) -> Iterator[str]:
        operation = self._paths[template][exchange.method.lower()]
        parameters = {self._resolved(each)["name"] for each in operation.get("parameters", ())}
        yield from (f"unknown parameter {name}" for name in exchange.query.keys() - parameters)
        if exchange.body is not None:
            schema = _schema_in(operation["requestBody"])
            yield from self._mismatches("request", schema, exchange.body)
            yield from (f"request: unknown field {name}" for name in _unknown_fields(schema, exchange.body))
        response = operation["responses"].get(str(answer.status))
        if response is None:
            yield f"unknown status {answer.status}"
        else:
            yield from self._mismatches("reply", _schema_in(self._resolved(response)), answer.body)

    def _resolved(self, node: dict[str, Any]) -> Any:
        if "$ref" not in node:
            return node
        kind, name = node["$ref"].split("/")[-2:]
        return self._components[kind][name]

    def _mismatches(self, side: str, schema: dict[str, Any], value: Any) -> Iterator[str]:
        for error in Draft4Validator(as_json_schema(schema) | {"components": self._components}).iter_errors(value):
            yield f"{side}: {error.json_path}: {error.message[-200:]}"


def _schema_in(message: dict[str, Any]) -> Any:
    return message["content"]["application/json"]["schema"]


def _unknown_fields(schema: dict[str, Any], value: Any) -> Iterator[str]:
    """The schemas allow any further field, so a misspelt one would pass."""
    if isinstance(value, list):
        for item in value:
            yield from _unknown_fields(schema["items"], item)
    elif isinstance(value, dict):
        for name, item in value.items():
            if name in schema["properties"]:
                yield from _unknown_fields(schema["properties"][name], item)
            else:
                yield name


def main(path: str) -> int:
    description = Description(Path(path))
    counts: Counter[str] = Counter()
    faults = set()
    for exchange, answer in recorded():
        template = description.template_of(exchange)
        name = f"{exchange.method} {template} {answer.status}"
        counts[name] += 1
        faults |= {f"{name}: {fault}" for fault in description.faults(template, exchange, answer)}
    for name, count in sorted(counts.items()):
        print(f"{count:5} {name}")
    print(*sorted(faults), sep="\n")
    print(f"{counts.total()} exchanges and {len(faults)} faults, by version {description.version} of the description.")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)

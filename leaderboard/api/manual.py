"""The OpenAPI schema, laid out for a page that needs no script."""

from collections import defaultdict
from typing import Any

Json = dict[str, Any]


def operations(schema: Json) -> dict[str, list[Json]]:
    """By tag."""
    groups = defaultdict(list)
    for path, methods in schema["paths"].items():
        for method, own in methods.items():
            body = own.get("requestBody", {}).get("content", {}).get("application/json", {})
            answers = {
                code: _type(answer.get("content", {}).get("application/json", {}).get("schema", {}))
                for code, answer in own["responses"].items()
            }
            inputs = [
                p | {"type": _type(p["schema"])} for p in own["parameters"] if p["in"] != "path"
            ]
            groups[own["tags"][0]].append(
                own
                | {"method": method.upper(), "path": path, "inputs": inputs, "answers": answers}
                | {"body": _type(body.get("schema", {}))}
            )
    return dict(groups)


def schemas(schema: Json) -> dict[str, list[tuple[str, str, str]]]:
    return {
        name: [(key, _type(p), p.get("description", "")) for key, p in own["properties"].items()]
        for name, own in schema["components"]["schemas"].items()
    }


def _type(schema: Json) -> str:
    if "$ref" in schema:
        return str(schema["$ref"].rpartition("/")[2])
    if "anyOf" in schema:
        return " or ".join(map(_type, schema["anyOf"]))
    if items := schema.get("items") or next(iter(schema.get("prefixItems", ())), None):
        return f"list of {_type(items)}"
    if isinstance(values := schema.get("additionalProperties"), dict):
        return f"map to {_type(values)}"
    return str(schema.get("type", ""))

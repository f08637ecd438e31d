"""The OpenAPI document, made from the routes' own annotations."""

import inspect
from importlib.metadata import version
from typing import Any

import msgspec

from baseliner.api.routing import HEADERS, Download, Route

FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
GUIDE = """The main job, under `/api/projects/{project}`: post a file to `datasets`, and its `dataset` with a
`target` to `trainings`. Choose one of the `runs`, and post costs to `/api/runs/{run}/threshold`. Post the run
and the costs to `promotions`. Then post rows to `score`, and later files to `batches` and `outcomes`.

A file is sent as the request's body, not as a form. An answer of 202 names a `job`: poll `/api/jobs/{job}`
until its `state` is `done`, `failed` or `cancelled`, and read its `result` or `error`.

An estimate is a `value` with its 95% interval, `low` to `high`. Once an account exists, send a token."""


class Error(msgspec.Struct):
    """The cause, and what to do about it."""

    error: str


def document(routes: list[Route]) -> dict[str, Any]:
    kinds = [Error] + [p.annotation for route in routes for p in route.flat_parameters if p.name != "upload"]
    kinds += [kind for route in routes if (kind := route.signature.return_annotation) is not Download]
    kinds = list(dict.fromkeys(kinds))
    found, components = msgspec.json.schema_components(kinds, ref_template="#/components/schemas/{name}")
    schemas = dict(zip(kinds, found, strict=True))
    paths: dict[str, dict[str, Any]] = {}
    for route in routes:
        path = "/api" + route.path.replace("<", "{").replace(">", "}")
        paths.setdefault(path, {})[route.method.lower()] = _operation(route, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Baseliner", "version": version("baseliner"), "description": GUIDE},
        "security": [{}, {"token": []}],
        "paths": paths,
        "components": {
            "schemas": components,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(route: Route, schemas: dict[Any, Any]) -> dict[str, Any]:
    def content(kind: Any) -> dict[str, Any]:
        return FILE if kind not in schemas else {"application/json": {"schema": schemas[kind]}}

    summary, _, description = (inspect.getdoc(route.handler) or "").partition("\n\n")
    success = {} if route.status == 204 else {"content": content(route.signature.return_annotation)}
    operation: dict[str, Any] = {
        "operationId": route.handler.__name__,
        "tags": [route.handler.__module__.rpartition(".")[2]],
        "summary": " ".join(summary.split()),
        "description": description,
        "parameters": [],
        "responses": {
            str(route.status): {"description": "Success", **success},
            "default": {"description": "Refused", "content": content(Error)},
        },
    }
    for parameter in route.flat_parameters:
        if parameter.name in ("body", "upload"):
            operation["requestBody"] = {"required": True, "content": content(parameter.annotation)}
        else:
            plain = isinstance(parameter.default, str | int | float)
            operation["parameters"].append(
                {
                    "name": HEADERS.get(parameter.name, parameter.name),
                    "in": route.place_of(parameter.name),
                    "required": parameter.default is parameter.empty,
                    "schema": schemas[parameter.annotation]
                    | ({"default": parameter.default} if plain else {}),
                }
            )
    return operation

"""Routes declared as typed functions. The annotations drive both the parsing and the OpenAPI document."""

import inspect
import io
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import IO, Annotated, Any, TypeVar, get_origin

import flask
import msgspec

from baseliner.errors import TooLarge, UserError
from baseliner.services.core.workspace import Workspace

F = TypeVar("F", bound=Callable[..., Any])

MAX_JSON_BYTES = 20_000_000
HEADERS = {"idempotency_key": "Idempotency-Key"}  # the parameters that are no part of the URL


Limit = Annotated[int, msgspec.Meta(ge=1, le=1000)]  # of a page


class Queued(msgspec.Struct):
    job: int


@dataclass(frozen=True)
class Download:
    filename: str
    mimetype: str
    data: bytes | IO[bytes]


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    status: int
    handler: Callable[..., Any]

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.handler, eval_str=True)

    @cached_property
    def parameters(self) -> list[inspect.Parameter]:
        """All but the workspace. `body` is JSON, `upload` is a file, and the rest come from the URL."""
        return list(self.signature.parameters.values())[1:]

    @cached_property
    def flat_parameters(self) -> list[inspect.Parameter]:
        """As a client sees them."""
        return [field for parameter in self.parameters for field in _fields(parameter) or [parameter]]

    def place_of(self, name: str) -> str:
        """Where a client puts a parameter, in OpenAPI's words."""
        return "header" if name in HEADERS else "path" if f"<{name}>" in self.path else "query"

    def answer(self, workspace: Workspace, /, **path: str) -> flask.Response:
        known = {parameter.name for parameter in self.flat_parameters} - {"body", "upload", *HEADERS, *path}
        if unknown := sorted(flask.request.args.keys() - known):
            raise UserError(
                f"Unknown parameter {unknown[0]!r}. This route takes: {', '.join(sorted(known)) or 'none'}."
            )
        result = self.handler(workspace, **{p.name: _argument(p, path) for p in self.parameters})
        if isinstance(result, Download):
            file = io.BytesIO(result.data) if isinstance(result.data, bytes) else result.data
            name = "".join(filter(str.isprintable, result.filename))
            return flask.send_file(file, result.mimetype, as_attachment=True, download_name=name)
        return json_response(result, self.status)


class Routes:
    def __init__(self) -> None:
        self.all: list[Route] = []

    def add(self, method: str, path: str, status: int = 200) -> Callable[[F], F]:
        def register(handler: F) -> F:
            self.all.append(Route(method, path, status, handler))
            return handler

        return register

    def get(self, path: str) -> Callable[[F], F]:
        return self.add("GET", path)

    def post(self, path: str, status: int = 200) -> Callable[[F], F]:
        return self.add("POST", path, status)

    def put(self, path: str, status: int = 200) -> Callable[[F], F]:
        return self.add("PUT", path, status)

    def patch(self, path: str) -> Callable[[F], F]:
        return self.add("PATCH", path)

    def delete(self, path: str, status: int = 204) -> Callable[[F], F]:
        return self.add("DELETE", path, status)


def json_response(value: object, status: int = 200) -> flask.Response:
    return flask.Response(msgspec.json.encode(value), status, mimetype="application/json")


def _fields(parameter: inspect.Parameter) -> list[inspect.Parameter]:
    """A record that is not the body comes from the query, a parameter for each field that fits in one."""
    if parameter.name == "body" or not isinstance(parameter.annotation, msgspec.StructMeta):
        return []
    return [
        parameter.replace(name=field.name, annotation=field.type, default=field.default)
        for field in msgspec.structs.fields(parameter.annotation)  # type: ignore[arg-type]
        if get_origin(field.type) is not dict
    ]


def _argument(parameter: inspect.Parameter, path: dict[str, str]) -> object:
    name, kind, request = parameter.name, parameter.annotation, flask.request
    if name == "upload":
        if request.mimetype == "multipart/form-data":
            raise UserError("Send the file itself as the body, not a form: curl --data-binary @FILE.")
        request.max_content_length = sys.maxsize  # the services apply the operator's limit
        return request.stream
    if name == "body":
        return _body(kind)
    if name in HEADERS:
        return request.headers.get(HEADERS[name])
    if fields := _fields(parameter):
        return kind(**{field.name: _argument(field, path) for field in fields})
    if name not in path and name not in request.args:
        if parameter.default is parameter.empty:
            raise UserError(f"The parameter {name!r} is missing. Add ?{name}=… to the URL.")
        return parameter.default
    repeated = get_origin(kind) in (list, tuple)
    value = path[name] if name in path else request.args.getlist(name) if repeated else request.args[name]
    if "\0" in "".join(value if repeated else [str(value)]):
        raise UserError(f"The parameter {name!r} holds a NUL character. Remove it.")
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        raise UserError(f"The parameter {name!r} is not valid: {error}.") from error


def _body(kind: Any) -> object:
    if (flask.request.content_length or 0) > MAX_JSON_BYTES:
        raise TooLarge(f"A JSON body may hold {MAX_JSON_BYTES // 10**6} MB. Send it in parts, or as a file.")
    try:
        return msgspec.json.decode(flask.request.get_data() or b"{}", type=kind)
    except RecursionError as error:
        raise UserError("The JSON body is nested too deeply.") from error
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise UserError(
            f"The JSON body is not valid: {error}. See /api/openapi.json for its form."
        ) from error

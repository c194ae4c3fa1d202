"""A real server on loopback that speaks OpenAI's chat protocol and says what a test tells it to."""

import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

ANSWER = "Refunds are accepted within 30 days of delivery."


@dataclass
class Response:
    """A whole HTTP response. A body that is neither text nor bytes is sent as JSON; status 0 hangs up."""

    status: int = 200
    body: Any = None
    headers: dict = field(default_factory=dict)


class Request(dict):
    """A request's JSON, with its `path`, lower-cased `headers` and time of arrival, `at`."""


def plainest(schema, root=None):
    """The plainest value that fits a JSON schema: the first choice, the highest number, one item."""
    root = root or schema
    if "$ref" in schema:
        return plainest(root["$defs"][schema["$ref"].rpartition("/")[2]], root)
    if "const" in schema or "enum" in schema:
        return schema.get("enum", [schema.get("const")])[0]
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return plainest(options[0], root)
    kind = schema.get("type", "object")
    match kind[0] if isinstance(kind, list) else kind:
        case "object":
            return {name: plainest(part, root) for name, part in schema.get("properties", {}).items()}
        case "array":
            return [plainest(schema.get("items", {}), root)] * schema.get("minItems", 1)
        case "integer" | "number":
            return schema.get("maximum", 1)
        case other:
            return {"boolean": True, "null": None}.get(other, "It holds.")


def default_handler(request):
    wanted = request.get("response_format", {}).get("json_schema")
    return json.dumps(plainest(wanted["schema"])) if wanted else ANSWER


def completion(message, *, model="scripted", finish_reason=None, usage=None):
    """The response that carries a message, for a test that chooses who answered or how it ended."""
    message = {"role": "assistant", **({"content": message} if isinstance(message, str) else message)}
    choice = {"index": 0, "message": message}
    choice["finish_reason"] = finish_reason or ("tool_calls" if message.get("tool_calls") else "stop")
    usage = {"prompt_tokens": 100, "completion_tokens": 20} if usage is None else usage
    return Response(200, {"object": "chat.completion", "model": model, "choices": [choice], "usage": usage})


def tool_call(name, /, **arguments):
    """The message that calls one tool."""
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"content": None, "tool_calls": [{"id": f"call_{name}", "type": "function", "function": function}]}


def in_turn(*replies):
    """A handler that gives each reply once, and the last from then on."""
    left = list(replies)
    return lambda request: left.pop(0) if len(left) > 1 else left[0]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        request = Request(json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}"))
        request.path, request.at = self.path, time.monotonic()
        request.headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.scripted.respond(request)
        if not response.status:
            self.close_connection = True
            return
        body = response.body if isinstance(response.body, str | bytes) else json.dumps(response.body)
        body = body.encode() if isinstance(body, str) else body
        self.send_response(response.status)
        for name, value in {
            "content-type": "application/json",
            "content-length": len(body),
            **response.headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *args):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 512


class ScriptedServer:
    """`handler(request)` returns text, a message or a `Response`. It runs on a thread a connection, and may sleep."""

    def __init__(self, handler=default_handler):
        self.handler = handler
        self.requests = []
        self._closed = False

    def respond(self, request):
        if self._closed:
            return Response(0)
        self.requests.append(request)
        reply = self.handler(request)
        return reply if isinstance(reply, Response) else completion(reply, model=request.get("model"))

    def __enter__(self):
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.scripted = self
        self.origin = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.origin}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._closed = True
        self._server.shutdown()
        self._server.server_close()

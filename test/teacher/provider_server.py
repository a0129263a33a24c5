"""A loopback server that speaks the three providers' APIs, and says what a test tells it to."""

import base64
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np

from arm_harness.teacher.codec import as_written

PROVIDERS = ("openai", "anthropic", "openai-compatible")


def reply_text(reply):
    """What a model could write to give this reply."""
    return json.dumps({"reply": as_written(reply)}, separators=(",", ":"))


@dataclass
class Says:
    """HTTP 200. `counts` is uncached, cached, written and output tokens, or None to report no usage."""

    text: str
    ending: str = "complete"
    counts: tuple | None = (4, 2455, 0, 50)


@dataclass
class Raw:
    status: int
    body: str = '{"error": {"message": "busy"}}'
    headers: dict = field(default_factory=dict)


@dataclass
class Endless:
    status: int


SILENCE = object()
"""Accept the request and never answer."""
DRIP = object()
"""Send a byte now and then, which no time-out on a single read ever notices."""


@dataclass
class Heard:
    path: str
    headers: dict
    body: dict

    @property
    def content(self):
        return (self.body.get("input") or self.body["messages"])[-1]["content"]

    @property
    def text(self):
        return "\n".join(part["text"] for part in self.content if "text" in part)

    @property
    def pictures(self):
        encoded = []
        for part in self.content:
            if "source" in part:
                encoded.append(part["source"]["data"])
            elif url := part.get("image_url"):
                url = url["url"] if isinstance(url, dict) else url
                encoded.append(url.removeprefix("data:image/png;base64,"))
        buffers = [np.frombuffer(base64.b64decode(each), np.uint8) for each in encoded]
        return [cv2.imdecode(buffer, cv2.IMREAD_COLOR)[..., ::-1] for buffer in buffers]

    def shows(self, prompt):
        drawn = [part.pixels() for part in prompt.parts if not isinstance(part, str)]
        return all(np.array_equal(*pair) for pair in zip(self.pictures, drawn, strict=True))


class ProviderServer(ThreadingHTTPServer):
    """Works through `script`, and repeats its last entry. An entry may be a function of what was heard."""

    def __init__(self, *script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.heard = []
        self.asked = threading.Event()
        self.hung_up = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def settings(self, provider, **more):
        url = f"http://127.0.0.1:{self.server_port}" + ("" if provider == "anthropic" else "/v1")
        values = {"provider": provider, "model": "test-model", "base_url": url} | more
        return {f"teacher.{name}": value for name, value in values.items()}


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        heard = Heard(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        entry = server.script[min(len(server.heard), len(server.script) - 1)]
        server.heard.append(heard)
        server.asked.set()
        entry = entry(heard) if callable(entry) else entry
        try:
            self._answer(entry)
        except OSError:
            server.hung_up.set()

    def _answer(self, entry):
        if entry is SILENCE:
            self.rfile.read(1)
            raise ConnectionResetError
        if entry is DRIP:
            self.wfile.write(b"HTTP/1.0 200 OK\r\ncontent-length: 1000000\r\n\r\n")
            while not self.server.hung_up.wait(0.02):
                self.wfile.write(b" ")
            return
        if isinstance(entry, Endless):
            self.wfile.write(f"HTTP/1.0 {entry.status} Any\r\n\r\n".encode())
            while True:
                self.wfile.write(b" " * 65536)
        if isinstance(entry, Says):
            entry = Raw(200, json.dumps(_BODIES[self.path](entry)))
        data = entry.body if isinstance(entry.body, bytes) else entry.body.encode()
        self.send_response(entry.status)
        headers = {"content-type": "application/json", "content-length": len(data)} | entry.headers
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)


def _openai_usage(says, inputs, outputs):
    if says.counts is None:
        return None
    _, cached, written, output = says.counts
    return {
        inputs: sum(says.counts[:3]),
        f"{inputs}_details": {"cached_tokens": cached, "cache_write_tokens": written},
        outputs: output,
        f"{outputs}_details": {"reasoning_tokens": output // 2},
        "total_tokens": sum(says.counts),
    }


def responses_body(says):
    part = {"type": "output_text", "text": says.text, "annotations": []}
    if says.ending == "refused":
        part = {"type": "refusal", "refusal": says.text}
    message = {
        "type": "message",
        "id": "msg_1",
        "role": "assistant",
        "status": "completed",
        "content": [part],
    }
    cut = says.ending == "cut off"
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 0,
        "model": "test-model",
        "parallel_tool_calls": False,
        "tool_choice": "none",
        "tools": [],
        "status": "incomplete" if cut else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if cut else None,
        "output": [{"type": "reasoning", "id": "rs_1", "summary": []}, message],
        "usage": _openai_usage(says, "input_tokens", "output_tokens"),
    }


def chat_body(says):
    finish = {"complete": "stop", "cut off": "length", "refused": "content_filter"}[says.ending]
    choice = {"index": 0, "finish_reason": finish, "message": {"role": "assistant", "content": says.text}}
    return {
        "id": "chat_1",
        "object": "chat.completion",
        "created": 0,
        "model": "test-model",
        "choices": [choice],
        "usage": _openai_usage(says, "prompt_tokens", "completion_tokens"),
    }


def messages_body(says):
    names = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "test-model",
        "content": [
            {"type": "thinking", "thinking": "Hm.", "signature": "s"},
            {"type": "text", "text": says.text},
        ],
        "stop_reason": {"complete": "end_turn", "cut off": "max_tokens", "refused": "refusal"}[says.ending],
        "usage": says.counts and dict(zip(names, says.counts, strict=True)),
    }


_BODIES = {"/v1/responses": responses_body, "/v1/chat/completions": chat_body, "/v1/messages": messages_body}

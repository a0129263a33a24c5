"""Assembles one self-contained HTML page from the files in page/."""

import base64
import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

_FOLDER = Path(__file__).with_name("page")


def assemble(name: str, scripts: Sequence[str], data: object, *, allow: str = "") -> str:
    """The browser runs the page's own style and script, and loads only what `allow` adds to its policy."""
    style = _read("base.css") + _read(f"{name}.css")
    script = "\n".join(_read(f"{each}.js") for each in ("dom", *scripts, name))
    policy = f"default-src 'none'; img-src data:; style-src '{_hash(style)}'; script-src '{_hash(script)}'; "
    return _read(f"{name}.html").format(
        policy=policy + allow, style=style, script=script, data=embedded(data)
    )


def worker_for(page: str) -> str:
    """The script of a service worker that holds the page."""
    return f"const PAGE = {embedded(page)};\n{_read('worker.js')}"


def embedded(data: object) -> str:
    """JSON without a `<`, so that no text can end its script element."""
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")


def _read(file_name: str) -> str:
    return (_FOLDER / file_name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"

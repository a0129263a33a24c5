"""What a server, a program or a plug-in says or does cannot leak a key, drive the terminal or end the run."""

import html
import json
from urllib.parse import quote

import pytest

from arm_harness.errors import BadInput, one_line
from arm_harness.util.keys import without_key
from arm_harness.util.plugins import Worker, load_object

KEY = "sk-Made/up+for&a<test=="
ECHOES = {
    "plain": KEY,
    "json": KEY.replace("/", "\\/"),
    "json in json": json.dumps(KEY.replace("/", "\\/"))[1:-1],
    "unicode escapes": "".join(f"\\u{ord(each):04X}" for each in KEY),
    "url": quote(KEY, safe=""),
    "url twice": quote(quote(KEY, safe=""), safe=""),
    "html": html.escape(KEY).replace("/", "&#x2F;").replace("+", "&#43;"),
}


@pytest.mark.parametrize("form", ECHOES)
def test_a_key_is_struck_however_it_is_escaped(form):
    assert without_key(f"bad key {ECHOES[form]}, sorry", KEY) == "bad key [key], sorry"


def test_a_message_holds_no_control_character():
    assert one_line("é\x1b[2Jb\x9bc\x07d\u202ee\r\nf") == "é [2Jb c d e f"


@pytest.mark.parametrize("source", ["sys.exit(0)", "def Student():\n    sys.exit(0)"])
def test_a_plug_in_that_exits_while_it_loads_is_bad_input(tmp_path, monkeypatch, source):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "quits.py").write_text(f"import sys\n{source}\n")
    with pytest.raises(BadInput, match="SystemExit"):
        load_object("~/quits.py:Student", "student.path", "infer")


def test_a_plug_in_that_exits_in_a_call_has_failed():
    def leave():
        raise SystemExit(0)

    with pytest.raises(RuntimeError, match=r"sys\.exit\(0\)"):
        Worker("test").submit(leave).result(30)

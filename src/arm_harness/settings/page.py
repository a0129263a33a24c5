"""The docs' settings page, from the schema: `python -m arm_harness.settings.page > docs/settings.md`."""

import json
from collections.abc import Iterator
from typing import Literal, get_args, get_origin

from pydantic import BaseModel

from arm_harness.settings.schema import Settings
from arm_harness.settings.yaml_text import MAX_CHARS, MAX_DEPTH, MAX_VALUES
from arm_harness.util.files import MAX_TEXT_BYTES

_INTRODUCTION = f"""\
# Settings

Every setting has a dotted key, such as `teacher.timeout_s`. Change one for a single run with `--set`, or keep
several in a YAML file, where each dot becomes a level of indentation.
[config/defaults.yaml](../config/defaults.yaml) is a file to start from.

```sh
arm-harness sim --set teacher.timeout_s=30 --set 'teacher.cameras=[front, wrist]'
arm-harness sim --set 'teacher={{timeout_s: 30, history: 2}}'
arm-harness sim --config my.yaml
```

A flag wins over the file, and `--set` wins over both. Relative paths count from the working folder.

Settings, task and profile files may be saved in UTF-8, UTF-16 or Windows-1252. A duplicate or unknown key is
refused with its line. A file may have {MAX_TEXT_BYTES:,} bytes and {MAX_DEPTH} levels. With its aliases
expanded, it may have {MAX_VALUES:,} values and {MAX_CHARS:,} characters.

The tables are generated from the code. An empty default means that the setting is unset.
"""
_HEAD = "| key | default | meaning |\n|---|---|---|"


def settings_page() -> str:
    return "\n".join([_INTRODUCTION, "## The run\n", *_tables(Settings(), "")]) + "\n"


def _tables(section: BaseModel, prefix: str) -> Iterator[str]:
    nested = {name: value for name, value in section if isinstance(value, BaseModel)}
    plain = section.model_dump(mode="json")
    yield _HEAD
    for name, field in type(section).model_fields.items():
        if name not in nested:
            meaning = " ".join((field.description or "").split())
            if get_origin(field.annotation) is Literal:
                meaning += f" One of {', '.join(map(_shown, get_args(field.annotation)))}."
            yield f"| `{prefix}{name}` | {_shown(plain[name])} | {meaning.replace('|', '/')} |"
    for name, value in nested.items():
        yield f"\n## {prefix}{name}\n"
        yield from _tables(value, f"{prefix}{name}.")


def _shown(value: object) -> str:
    if value in (None, "", [], {}):
        return ""
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


if __name__ == "__main__":
    print(settings_page(), end="")

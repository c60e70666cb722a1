"""Turns keywords into flags, and the flags in the binary's messages back into keywords."""

import csv
import difflib
import io
import json
import os
import re
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from ._binary import execute

# Quoted text is the user's own, and is matched only to be left alone.
_FLAG = re.compile(r'"(?:[^"\\]|\\.)*"|(?<![\w/-])--([a-z][a-z0-9-]*)(?: (\d(?:[\w.,-]*\d)?\b|[a-z][a-z-]*))?')


@cache
def _settings() -> dict[str, dict[str, Any]]:
    """Each command's settings, by their flags' names."""
    return dict(json.loads(execute(["inspect", "settings"])))


def check_names(command: str, keywords: Iterable[str]) -> None:
    known = [key.replace("-", "_") for key in _settings()[command]]
    for keyword in keywords:
        if keyword not in known:
            close = difflib.get_close_matches(keyword, known, n=1)
            advice = f"did you mean {close[0]!r}?" if close else f"`genbound {command} --help` lists them"
            raise TypeError(f"{command}() has no keyword {keyword!r}; {advice}")


def flags(keywords: Mapping[str, Any]) -> list[str]:
    """None leaves a keyword out. A value stays in its flag's argument, so it cannot be taken for another flag."""
    return [f"--{key.replace('_', '-')}={spell(value)}" for key, value in keywords.items() if value is not None]


def spell(value: Any) -> str:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, list | tuple | range):
        row = io.StringIO()
        csv.writer(row).writerow(value)
        return row.getvalue().removesuffix("\r\n")
    return str(value)


def reword(message: str, names: Mapping[str, str]) -> str:
    """Puts a message into Python's terms. `names` says what each temporary file stands for."""
    for path in sorted(names, key=len, reverse=True):
        message = message.replace(path, names[path])
    message = re.sub(r"\b(same|repeat the|repeat its) command\b", r"\1 call", message)
    return _FLAG.sub(_as_keyword, message)


def _as_keyword(match: re.Match[str]) -> str:
    key, following = match.groups()
    settings = [command[key] for command in _settings().values() if key in command]
    if not settings:
        return match[0]
    keyword, rest = key.replace("-", "_"), f" {following}" if following else ""
    if settings[0]["switch"]:
        return f"{keyword}=True{rest}"
    if following and following[0].isdigit():
        return f'{keyword}="{following}"' if "," in following or ".." in following else f"{keyword}={following}"
    if any(following in setting.get("words", []) for setting in settings):
        return f'{keyword}="{following}"'
    return f"`{keyword}`{rest}"

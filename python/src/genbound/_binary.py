"""Runs the binary, and turns its progress, warnings and exit status into Python's."""

import json
import os
import signal
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from functools import cache
from importlib import metadata

from ._errors import Error, InputError, RunError, Stopped, warn
from ._progress import Progress

_ERRORS: dict[int, type[Error]] = {2: InputError, 75: Stopped}


@cache
def _installed() -> str:
    for distribution in metadata.distributions(name="genbound"):
        for file in distribution.files or []:
            if file.parts[-2:] == ("bin", "genbound"):
                return str(file.locate())
    raise Error("the genbound binary is not installed; install the wheel, or set GENBOUND_BINARY to its path")


def binary() -> str:
    return os.environ.get("GENBOUND_BINARY") or _installed()


def execute(arguments: Sequence[str], reword: Callable[[str], str] = str, progress: bool | None = False) -> str:
    """Returns what the binary prints. No process outlives the call."""
    with tempfile.TemporaryFile("w+", encoding="utf-8") as output:
        with subprocess.Popen(
            [binary(), *arguments],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.PIPE,
            env=os.environ | {"GENBOUND_PROGRESS": "json"},
            encoding="utf-8",
            errors="replace",
        ) as process:
            try:
                log = _follow(process, reword, progress)
            except KeyboardInterrupt:
                process.terminate()  # it saves a checkpoint; a second Ctrl-C does not wait for that
                process.communicate()
                raise
            finally:
                process.kill()
                process.wait()
        if process.returncode != 0:
            raise _error(process.returncode, log, reword)
        output.seek(0)
        return output.read()


def _follow(process: "subprocess.Popen[str]", reword: Callable[[str], str], progress: bool | None) -> str:
    """Waits for the end, and returns the lines that are neither progress nor warnings."""
    log = []
    with Progress(progress) as bar:
        for line in process.stderr or []:
            if line.startswith('{"done":') and line.endswith("}\n"):
                bar.show(**json.loads(line))
            elif line.startswith("warning: "):
                warn(reword(line.removeprefix("warning: ").rstrip()))
            else:
                log.append(line)
    process.wait()
    return "".join(log)


def _error(status: int, log: str, reword: Callable[[str], str]) -> Error:
    if status < 0:
        cause = ", perhaps for want of memory" if status == -signal.SIGKILL else ""
        return RunError(
            f"genbound was ended by signal {-status} ({signal.strsignal(-status)}){cause}. "
            "A run with `out` goes on from its last checkpoint if you repeat the call"
        )
    _, found, message = f"\n{log}".partition("\ngenbound: ")
    if not found:  # Go's runtime also exits with 2
        return RunError(f"genbound crashed with status {status}:\n{log}")
    return _ERRORS.get(status, RunError)(reword(message.rstrip()))

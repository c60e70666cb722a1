import json
import os
import signal
import sys
from pathlib import Path

import pytest
from conftest import children

import genbound
from genbound._progress import Progress

RUN = {"data": "sample", "model": "pool:4", "batch": 10, "lr": 0.01, "sigma": 0, "log_every": 100, "eval_every": 10**6}
ENDLESS = RUN | {"steps": 10**9, "time_limit": "1m"}  # so that a test fails, and does not hang


@pytest.fixture
def once_running(monkeypatch):
    """Does something when the binary first reports a step."""

    def arrange(action):
        pending = [action]
        monkeypatch.setattr(Progress, "show", lambda _, done, **__: done > 0 and pending and pending.pop()())

    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs ignore it
    yield arrange
    signal.signal(signal.SIGINT, inherited)


def signal_the_binary(number):
    (pid,) = [pid for pid in children() if b"--model=pool:4" in Path(f"/proc/{pid}/cmdline").read_bytes()]
    os.kill(pid, number)


@pytest.mark.parametrize("in_a_terminal", [False, True])
def test_ctrl_c_stops_at_a_checkpoint_and_the_call_resumes(once_running, same_bytes, in_a_terminal):
    def ctrl_c():
        if in_a_terminal:  # a terminal signals both processes, and a notebook may signal Python alone
            signal_the_binary(signal.SIGINT)
        signal.raise_signal(signal.SIGINT)

    once_running(ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        genbound.train(**ENDLESS, out="stopped")
    summary = json.loads(Path("stopped/summary.json").read_text())
    reached = summary["segments"][0]["to_step"]
    assert summary["status"] == "interrupted" and reached > 0
    with pytest.raises(genbound.InputError, match="is interrupted"):
        genbound.Run("stopped")
    steps = reached // 100 * 100 + 200
    resumed = genbound.train(**RUN, steps=steps, out="stopped")
    assert resumed.summary["segments"][1]["from_step"] == reached
    genbound.train(**RUN, steps=steps, out="whole")
    same_bytes("stopped", "whole")


def test_a_killed_binary_is_an_error(once_running):
    once_running(lambda: signal_the_binary(signal.SIGKILL))
    with pytest.raises(genbound.RunError, match="ended by signal 9"):
        genbound.train(**ENDLESS)


def test_a_crash_is_not_blamed_on_the_input(once_running):
    once_running(lambda: signal_the_binary(signal.SIGQUIT))
    with pytest.raises(genbound.RunError, match="crashed with status 2"):
        genbound.train(**ENDLESS)


def test_any_exception_ends_the_binary(once_running):
    once_running(lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        genbound.train(**ENDLESS)


@pytest.mark.parametrize(("out", "message"), [("run", "same call goes on"), (None, "is lost; give `out`")])
def test_a_time_limit_stops_the_run(out, message):
    with pytest.raises(genbound.Stopped, match=message):
        genbound.train(**RUN, steps=10**9, time_limit="100ms", out=out)


def test_a_run_that_diverges_is_an_error():
    with pytest.raises(genbound.RunError, match="diverged.*try a smaller `lr`"):
        genbound.train(**RUN | {"model": "fc:8,fc:8", "lr": 1e30}, steps=100)


def test_terminals_and_notebooks_get_a_bar_and_logs_none(capsys, monkeypatch):
    def has_bar(**keywords):
        genbound.train(**RUN, steps=50, **keywords)
        return "/50 [" in capsys.readouterr().err

    monkeypatch.setattr(sys.stderr, "isatty", lambda: False)
    assert not has_bar() and has_bar(progress=True)
    with monkeypatch.context() as notebook:
        notebook.setitem(sys.modules, "ipykernel", sys)
        assert has_bar()
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert has_bar() and not has_bar(progress=False)

"""The progress bar."""

import sys
from typing import Any


class Progress:
    """One bar at a time. By default it is shown in terminals and notebooks, and not in logs."""

    def __init__(self, shown: bool | None) -> None:
        self._shown = (sys.stderr.isatty() or "ipykernel" in sys.modules) if shown is None else shown
        self._bar: Any = None

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *exception: object) -> None:
        self._close()

    def show(self, done: int, total: int, unit: str, figures: str = "") -> None:
        if not self._shown:
            return
        if self._bar is None or self._bar.unit != unit or done < self._bar.n:
            from tqdm.auto import tqdm  # in a notebook, the import itself may warn

            self._close()
            self._bar = tqdm(initial=done, total=total, unit=unit, leave=False)
        self._bar.set_postfix_str(figures, refresh=False)
        self._bar.update(done - self._bar.n)

    def _close(self) -> None:
        if self._bar is not None:
            self._bar.close()

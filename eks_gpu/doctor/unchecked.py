"""A question that got no answer. It is reported, and never taken for a pass."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from typing import TypeVar

from eks_gpu.doctor.wording import one_line
from eks_gpu.spec.findings import Finding, error

T = TypeVar("T")


class Unchecked(Exception):
    def __init__(self, reason: str, fix: str, *, fatal: bool = False) -> None:
        super().__init__(reason)
        self.reason, self.fix = one_line(reason), fix
        self.fatal = fatal
        """Whether every other call to the same place would end the same way."""

    def finding(self, where: str) -> Finding:
        return error("could-not-check", where, f"could not check: {self.reason}.", self.fix)


def merged(failures: Iterable[tuple[str, Unchecked]]) -> list[Finding]:
    """One finding for each reason, naming everything that it kept from being checked."""
    by_reason: dict[str, tuple[Unchecked, list[str]]] = {}
    for where, problem in failures:
        by_reason.setdefault(problem.reason, (problem, []))[1].append(where)
    return [problem.finding(", ".join(places)) for problem, places in by_reason.values()]


def within(seconds: float, call: Callable[[], T]) -> T:
    """Raises TimeoutError. Socket timeouts miss a login helper that hangs and an answer that trickles."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(call())
        except Exception as problem:
            outcome.set_exception(problem)

    threading.Thread(target=run, daemon=True).start()
    return outcome.result(seconds)

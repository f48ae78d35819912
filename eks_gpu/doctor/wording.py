"""Phrases that many findings share."""

from collections.abc import Iterable


def one_line(text: str, limit: int = 500) -> str:
    """Someone else's message, cut to fit inside one of our sentences."""
    line = " ".join(text.split()).rstrip(".")
    return line if len(line) <= limit else f"{line[:limit]} (cut)"


def some(names: Iterable[str], most: int = 5) -> str:
    ordered = sorted(set(names))
    more = f" and {len(ordered) - most} more" if len(ordered) > most else ""
    return ", ".join(ordered[:most]) + more


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def span(seconds: float) -> str:
    for unit, length in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= 2 * length:
            return f"{int(seconds // length)}{unit}"
    return f"{int(seconds)}s"


def cost(usd_per_hour: float | None) -> str:
    if usd_per_hour is None:
        return "Its price is not known."
    return f"It costs ${usd_per_hour:,.2f} an hour at the on-demand price."

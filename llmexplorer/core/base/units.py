"""Counts, sizes and durations as people write them."""

import re
from decimal import Decimal

from llmexplorer.core.base.errors import SettingError

_POWERS = {"": 0, "k": 1, "m": 2, "g": 3, "t": 4}
_SIZE = r"(?P<number>\d+(?:\.\d+)?) *(?:(?P<prefix>[kmgt])(?P<binary>i?))?b?"


def counted(count: int, noun: str) -> str:
    """`counted(1286, "window")` is "1,286 windows"."""
    if count == 1:
        return f"1 {noun}"
    ending = "es" if noun.endswith("ch") else "s"
    return f"{count:,} {noun}{ending}"


def format_share(share: float) -> str:
    """`format_share(0.25)` is "25.0 %". Only none is "0 %", and only all is "100 %"."""
    if share in (0, 1):
        return f"{share * 100:.0f} %"
    if share < 0.001:
        return "< 0.1 %"
    return "> 99.9 %" if share > 0.999 else f"{share * 100:.1f} %"


def format_size(size: float) -> str:
    if size < 1000:
        return counted(int(size), "byte")
    for unit in ("kB", "MB", "GB", "TB"):
        size /= 1000
        if size < 999.5:
            return f"{size:.1f} {unit}" if size < 99.95 else f"{size:.0f} {unit}"
    return f"{size / 1000:,.1f} PB"


def parse_size(text: str) -> int:
    """Returns the bytes in "4096", "500kB", "1.5 GB" or "2GiB"."""
    size = 0
    if match := re.fullmatch(_SIZE, text.strip().lower()):
        base = 1024 if match["binary"] else 1000
        size = int(Decimal(match["number"]) * base ** _POWERS[match["prefix"] or ""])
    if size < 1:
        raise SettingError(f"{text!r} is no size. Give bytes, or a number with kB, MB or GB.")
    return size


def format_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"

"""Reads and checks the dupefilter's Scrapy settings."""

from dataclasses import dataclass
from typing import Any

from scrapy.settings import BaseSettings

from ._layout import require_count, require_rate

DEFAULTS = {
    "IRONBLOOM_KEY": "%(spider)s:bloom",
    "IRONBLOOM_ERROR_RATE": 1e-6,
    "IRONBLOOM_CAPACITY": 1_000_000,
    "IRONBLOOM_WINDOW": None,
    "IRONBLOOM_SHARDS": 1,
    "IRONBLOOM_TAKE_OVER": False,
}


@dataclass(frozen=True)
class Options:
    key: str
    error_rate: float
    capacity: int
    window: int | None
    shards: int
    take_over: bool
    set_key: str
    persist: bool
    flush_on_start: bool


def read_options(settings: BaseSettings, spider: str) -> Options:
    for name in settings:
        if str(name).startswith("IRONBLOOM_") and name not in DEFAULTS:
            raise ValueError(f"unknown setting {name}: the settings are {', '.join(DEFAULTS)}")

    def number(name: str) -> Any:
        """The value, which may be text from the command line, or a float such as 1e9."""
        value = settings.get(name, DEFAULTS[name])
        try:
            value = float(value) if isinstance(value, str) else value
        except ValueError:
            raise ValueError(f"{name} must be a number, not {value!r}") from None
        return int(value) if isinstance(value, float) and value.is_integer() else value

    def count(name: str) -> int:
        require_count(name, number(name))
        return int(number(name))

    def flag(name: str, default: bool = False) -> bool:
        try:
            return settings.getbool(name, default)
        except ValueError:
            raise ValueError(f"{name} must be True or False, not {settings[name]!r}") from None

    def key(name: str, default: object) -> str:
        pattern = settings.get(name, default)
        try:
            if isinstance(pattern, str) and pattern:
                return pattern % {"spider": spider}
        except (KeyError, TypeError, ValueError):
            pass
        raise ValueError(f"{name} must be text with no placeholder but %(spider)s, not {pattern!r}")

    require_rate("IRONBLOOM_ERROR_RATE", number("IRONBLOOM_ERROR_RATE"))
    return Options(
        key=key("IRONBLOOM_KEY", DEFAULTS["IRONBLOOM_KEY"]),
        error_rate=number("IRONBLOOM_ERROR_RATE"),
        capacity=count("IRONBLOOM_CAPACITY"),
        window=count("IRONBLOOM_WINDOW") if number("IRONBLOOM_WINDOW") not in (None, 0) else None,
        shards=count("IRONBLOOM_SHARDS"),
        take_over=flag("IRONBLOOM_TAKE_OVER"),
        set_key=key("SCHEDULER_DUPEFILTER_KEY", "%(spider)s:dupefilter"),
        # A job that Scrapy can pause and resume expects its dupefilter to last too.
        persist=flag("SCHEDULER_PERSIST", default=bool(settings.get("JOBDIR"))),
        flush_on_start=flag("SCHEDULER_FLUSH_ON_START"),
    )

"""Clients for the Ironbloom Redis module. The Scrapy dupefilter is in `ironbloom.scrapy`."""

from ._errors import AddError, MismatchError, ModuleMissingError
from ._sharded import ShardedFilter

__all__ = ["AddError", "MismatchError", "ModuleMissingError", "ShardedFilter"]

"""A rule set as one SQL expression."""

from yails_stream.rules.sql.query import Query

__all__ = ["Query"]

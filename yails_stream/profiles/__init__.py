"""Counts and rates for each entity of an event log, over time."""

from yails_stream.profiles.classifier import ProfiledClassifier, read_model
from yails_stream.profiles.kernels import calls
from yails_stream.profiles.names import sql_comment
from yails_stream.profiles.profiles import Profiles
from yails_stream.profiles.reading import read_span

__all__ = [
    "ProfiledClassifier",
    "Profiles",
    "compile_kernels",
    "read_model",
    "read_span",
    "sql_comment",
]


def compile_kernels() -> None:
    calls.load_all()

"""Helpers that several test modules share."""

import os

import pytest

# Java's slower compiler never pays for itself in so short a run.
QUICK_JAVA = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


def require(found, what):
    """Skip a test whose program is missing; in CI, fail it instead."""
    if found:
        return
    if os.environ.get("CI"):
        pytest.fail(f"{what} is required in CI")
    pytest.skip(f"{what} is not installed")

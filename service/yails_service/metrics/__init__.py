"""Scores of a stream of answers, for the service, Prometheus and the command line."""

from yails_service.metrics.scoreboard import Scoreboard

__all__ = ["Scoreboard"]

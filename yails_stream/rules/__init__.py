"""Conditions, rules and rule sets, and their printed, JSON and SQL forms."""

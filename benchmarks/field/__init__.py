"""Rare classes, text, long histories and recurring concepts."""

"""Rules as a table: a data frame, or HTML for a notebook."""

from __future__ import annotations

import html
from collections.abc import Mapping, Sequence
from typing import Any

from yails_stream.data.frames import Frame
from yails_stream.rules.rule import Rule

_RECORD = ("quality", "consistency", "support", "utility", "lift", "n_matched", "n_right")
_FIGURES = ("points", *_RECORD)
_COLUMNS = (*_RECORD, "version", "expert", "points")


def to_dataframe(tiers: Mapping[str, Sequence[Rule]]) -> Frame:
    import pandas as pd

    rows = [
        (rule.id, tier, str(rule), rule.label, len(rule.conditions), *_figures(rule, _COLUMNS))
        for tier, rules in tiers.items()
        for rule in rules
    ]
    frame = pd.DataFrame(rows, columns=["id", "tier", "rule", "label", "conditions", *_COLUMNS])
    return frame.astype({"points": float})


def to_html(caption: str, rules: Sequence[Rule]) -> str:
    header = "".join(f"<th>{name}</th>" for name in ("id", "rule", *_FIGURES))
    rows = "".join(
        f'<tr><td>{rule.id}</td><td style="text-align:left">{_escape(rule.summary)}</td>'
        + "".join(map(_cell, _figures(rule, _FIGURES)))
        + "</tr>"
        for rule in rules
    )
    return f"<table><caption>{_escape(caption)}</caption><tr>{header}</tr>{rows}</table>"


def _figures(rule: Rule, names: Sequence[str]) -> list[Any]:
    return [getattr(rule, name) for name in names]


def _cell(figure: float | None) -> str:
    return f"<td>{'' if figure is None else round(figure, 3)}</td>"


def _escape(text: str) -> str:
    # A notebook typesets whatever stands between two dollar signs in one element.
    return html.escape(text).replace("$", "<span>$</span>")

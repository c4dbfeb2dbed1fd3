"""Which values a learned rule may name."""

from __future__ import annotations

from typing import Any

import numpy as np

from yails_stream.data.cells import is_category
from yails_stream.yails import exact_form
from yails_stream.yails.engine import Engine
from yails_stream.yails.kernels.records import EQUALS, WORD
from yails_stream.yails.spelling import spell


def may_show(engine: Engine, name: Any, value: Any) -> bool:
    cells = np.array(exact_form.cell_codes(engine, name, value), np.int64)
    if not is_category(cells.view(np.float64)).all():  # a number or a rank
        return True
    tokens = [engine.code_of(name, kind, spell(value)) for kind in (EQUALS, WORD)]
    return bool(engine.find_values([*cells, *tokens])[1].any())

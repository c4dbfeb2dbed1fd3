"""Say in words which rule each action of a format 2 log meant.

A log names rules by id. Replayed by another learner, it gives its new rules other ids, and may
have dropped a rule by the time that an action names it. A wording cannot come to mean another rule.
"""

import logging
from contextlib import suppress
from itertools import groupby
from typing import Any

from yails_stream import ModelFileError, UnknownRuleError, YAILSClassifier
from yails_stream.storage import model_file

logger = logging.getLogger(__name__)

_BY_ID = ("edit_rule", "pin_rule", "remove_rule", "ban_rule", "allow_rule")
NO_RULE = 0


def may_name_rules(log: object) -> bool:
    return isinstance(log, bytes) and any(kind.encode() in log for kind in _BY_ID)


def add_wordings(name: str, snapshot: bytes, records: list[Any]) -> bool:
    """Change the records that follow a snapshot. Returns whether any needed it."""
    named = {record["id"] for record in records if record.get("type") in _BY_ID}
    file = snapshot.partition(b"\n")[2]
    try:
        model = YAILSClassifier.from_bytes(file) if named else None
    except ModelFileError:  # its log is never replayed
        model = None
    if model is None:
        return False
    numbers = model_file.unpack(file)[1]["numbers"]
    last_id = numbers.get("model", numbers)["last_id"]
    known = {rule.id: (rule.version, str(rule)) for rule in model.banned_rules}
    for id in named:
        with suppress(UnknownRuleError):
            if id <= last_id:
                known[id] = model.rule(id).version, str(model.rule(id))

    added = _ids_of_added(records, last_id)
    for place, record in enumerate(records):
        if place in added:
            known[added[place]] = 1, record["text"]
        if record.get("type") not in _BY_ID:
            continue
        id, is_edit = record["id"], record["type"] == "edit_rule"
        version, wording = known.get(id, (0, None))
        seen = record.pop("version", version)
        if wording and seen == version:
            record["wording"] = wording
        elif is_edit:  # whatever the rule was, the expert's text is known
            record["type"] = "add_rule"
            del record["id"]
        else:
            record["id"] = NO_RULE
        if "wording" not in record:
            logger.warning(
                "Model %s: rule %d is newer than the snapshot, so its logged %s",
                name,
                id,
                "edit adds a rule instead" if is_edit else f"{record['type']} is not repeated",
            )
        if is_edit:
            known[id] = seen + 1, record["text"]
    return True


def _ids_of_added(records: list[Any], last_id: int) -> dict[int, int]:
    """Return the ids that added rules got, by their place in the log, where the log shows them.

    Rules that were added in a row got ids in a row. Those follow the snapshot's if nothing came
    before them. Else they show only if just so many new ids in a row are named afterwards.
    """
    found: dict[int, int] = {}
    for is_added, group in groupby(
        enumerate(records), lambda each: each[1].get("type") == "add_rule"
    ):
        places = [place for place, _ in group]
        if not is_added:
            continue
        earlier, later = (
            {record["id"] for record in some if record.get("type") in _BY_ID}
            for some in (records[: places[0]], records[places[0] :])
        )
        new = {id for id in later if id > max([last_id, *earlier, *found.values()])}
        firsts = [id for id in new if len(places) > 1 and new >= {*range(id, id + len(places))}]
        if places[0] == 0:
            firsts = [last_id + 1]
        if len(firsts) == 1:
            found |= {place: id for id, place in enumerate(places, firsts[0])}
    return found

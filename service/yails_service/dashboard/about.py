"""What the page needs to know of the service as a whole."""

import shlex
import shutil
import sys

from fastapi import APIRouter
from typing_extensions import TypedDict

from yails_service import demo
from yails_service.api.dependencies import Called


class DemoModel(TypedDict):
    name: str
    story: str


class About(TypedDict):
    """`command` runs the command line on the service's machine. `demo` is empty but in the demo.

    A model keeps `kept_checkpoints` of each reason.
    """

    may_write: bool
    command: str
    kept_checkpoints: int
    demo: list[DemoModel]


router = APIRouter(tags=["monitoring"])


@router.get("/about")
async def about(caller: Called) -> About:
    """Whether the caller's key may write, and what the demo's models are."""
    stories = demo.STORIES if caller.service.settings.demo else {}
    return {
        "may_write": caller.may_write,
        # A reader has no use for the command, and need not see where the service is installed.
        "command": _command() if caller.may_write else "yails",
        "kept_checkpoints": caller.service.settings.kept_checkpoints,
        "demo": [{"name": name, "story": story} for name, story in stories.items()],
    }


def _command() -> str:
    """`make run` installs into an environment that is not on the path."""
    if shutil.which("yails"):
        return "yails"
    return shlex.join([sys.executable, "-m", "yails_service.cli"])

"""Store a model in the current format, once per format: `python -m tests.yails.stored`."""

import json
from pathlib import Path

from tests.yails.streams import full_model, tickets
from yails_stream.storage.model_file import FORMAT_VERSION


def main():
    path = Path(__file__).with_name(f"format-{FORMAT_VERSION}.yails")
    model = full_model()
    model.save(path)
    expected = {
        "n_learned": model.n_learned,
        "foreground": [str(rule) for rule in model.foreground],
        "n_background": len(model.background),
        "answers": [(x, model.predict_proba_one(x)) for x, _ in tickets(6, seed=1)],
    }
    path.with_suffix(".json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    main()

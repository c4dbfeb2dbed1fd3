"""Store a model in the current format, once per format: `python -m tests.yails.stored`."""

import json
from pathlib import Path

from tests.yails.streams import trained, weather
from yails_stream import YAILSClassifier
from yails_stream.storage.model_file import FORMAT_VERSION


def main():
    path = Path(__file__).with_name(f"format-{FORMAT_VERSION}.yails")
    model = trained(weather(600, unknown=0.05), YAILSClassifier(window=128, max_rules=48))
    model.save(path)
    expected = {
        "n_learned": model.n_learned,
        "foreground": [str(rule) for rule in model.foreground],
        "n_background": len(model.background),
        "answers": [(x, model.predict_proba_one(x)) for x, _ in weather(6, seed=1, unknown=0.2)],
    }
    path.with_suffix(".json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    main()

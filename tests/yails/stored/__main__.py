"""Store models in the current format, once per format: `python -m tests.yails.stored`."""

import json
from itertools import islice
from pathlib import Path

from tests.yails.streams import full_model, tickets, trained, weather
from yails_service.demo.payments import payment_log
from yails_stream import ProfiledClassifier, Profiles, YAILSClassifier
from yails_stream.storage.model_file import FORMAT_VERSION


def store(suffix, model, queries):
    path = Path(__file__).with_name(f"format-{FORMAT_VERSION}{suffix}.yails")
    model.save(path)
    classifier = getattr(model, "classifier", model)
    rules = classifier.freeze()
    expected = {
        "foreground": [str(rule) for rule in classifier.foreground],
        "answers": [(x, model.predict_proba_one(x)) for x, _ in queries],
        "export": json.loads(rules.to_json()),
        "exported_answers": [rules.predict_proba_one(x) for x, _ in queries],
    }
    path.with_suffix(".json").write_text(json.dumps(expected, indent=1) + "\n")


def main():
    store("", full_model(), list(tickets(6, seed=1)))
    store("-paper", trained(weather(300), YAILSClassifier.paper()), list(weather(6, seed=1)))
    log = list(islice(payment_log(), 606))
    profiles = Profiles(time="ts", entities=["card"], amounts=["amount"])
    profiled = ProfiledClassifier(profiles, YAILSClassifier(window=16, max_rules=32))
    store("-profiles", trained(log[:600], profiled), log[600:])


if __name__ == "__main__":
    main()

// The commands that teach a new model. Each works as it is pasted.

import { key } from "../service/api.js";
import { isModelName } from "../service/model.js";
import { el } from "./dom.js";

const GO_ON = " \\\n  ";

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

export function firstSteps(givenName, about, { exists }) {
  // The name comes from the address bar, and goes into commands that people will paste.
  const name = isModelName(givenName) ? givenName : "my-model";
  const base = new URL(".", location.href).href.slice(0, -1);
  const headers = ["-H 'Content-Type: application/json'"];
  if (key.get()) headers.push('-H "Authorization: Bearer $YAILS_API_KEY"');
  const curl = (method, path, body) =>
    [`curl -X ${method} ${quoted(`${base}/models/${name}${path}`)}`, ...headers, `-d '${body}'`].join(GO_ON);
  const step = (title, command) => [el("h2", title), el("pre", command)];
  return [
    el(
      "p",
      "A model learns from labelled examples, one at a time, and sums them up in rules that you can read. This page fills in when the first one arrives.",
    ),
    key.get() && el("p.hint", "First set YAILS_API_KEY to a read-write key."),
    !exists && step("Create the model", curl("PUT", "", "{}")),
    step("Send one example", curl("POST", "/learn", '{"features": {"weather": "rain", "km": 4}, "label": "bus"}')),
    step(
      "Or a whole file",
      "printf 'weather,km,way\\nrain,6,bus\\nsun,1,walk\\n' > yails-example.csv\n" +
        `${about.command} send yails-example.csv --label way${GO_ON}--url ${quoted(base)} --model ${name} --create`,
    ),
    step("Or watch the demo, at http://127.0.0.1:8001", `${about.command} serve --demo --port 8001`),
  ];
}

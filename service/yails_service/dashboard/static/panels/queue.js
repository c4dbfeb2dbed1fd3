// The review queue: the likeliest cases, with their reasons, to be labelled or corrected.

import { said, whyNotLikeliest } from "../parts/answer.js";
import { Case, NEEDS_KEY, verdictsOf } from "../parts/case.js";
import { rareLabel } from "../parts/class-figures.js";
import { Pager, button, choice } from "../parts/controls.js";
import { openDialog } from "../parts/dialog.js";
import { el } from "../parts/dom.js";
import { asText, dateAndTime, listed, written } from "../parts/format.js";
import { card } from "../parts/layout.js";
import { reasonLine } from "../parts/waterfall.js";

const PAGE = 10;
const MOST_REASONS = 3;
const MOST_KEYS = 9;
const STATUSES = Object.entries({
  waiting: "Waiting",
  labelled: "Labelled",
  defaulted: "Given the default",
  expired: "Expired",
});

function why(decision, labels) {
  const { reasons, rule, source, target } = decision;
  if (source === "expert" || !reasons?.some(({ points }) => points)) return rule && el("p.code", rule.text);
  const line = (reason) => el("li", reasonLine(reason));
  return el(
    "ol.reasons",
    { "aria-label": `Points for ${labels.text(target)}` },
    reasons.slice(0, MOST_REASONS).map(line),
  );
}

// A digit gives that label and goes on to the next case. The arrow keys go from case to case.
function onKey(event, one) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select")) return;
  const row = event.currentTarget;
  const label =
    /^[1-9]$/.test(event.key) && !event.repeat && one.mayLabel ? verdictsOf(one.model)[event.key - 1] : undefined;
  if (label !== undefined) one.label(label);
  else if (event.key !== "ArrowUp" && event.key !== "ArrowDown") return;
  event.preventDefault();
  (event.key === "ArrowUp" ? row.previousElementSibling : row.nextElementSibling)?.focus();
}

function caseRow(one) {
  const { decision, model } = one;
  const open = () => openDialog(`Case ${written(decision.id)}`, () => one.view());
  return el(
    "li.case",
    { key: decision.id, tabindex: 0, onkeydown: (event) => onKey(event, one) },
    el(
      "div",
      el("p.said", said(decision, model.labels)),
      el(
        "p.hint",
        button(written(decision.id), open, { look: "link id" }),
        " ",
        decision.time && el("time", dateAndTime(decision.time)),
      ),
      whyNotLikeliest(decision, model.labels),
    ),
    el("div", why(decision, model.labels)),
    one.verdictView(),
  );
}

function keysHint(model) {
  const { labels, mayWrite } = model;
  if (!mayWrite) return NEEDS_KEY;
  const keys = verdictsOf(model)
    .slice(0, MOST_KEYS)
    .map((label, at) => [el("kbd", at + 1), ` ${labels.text(label)}`]);
  return [
    "A label is learned at once, and can be corrected afterwards.",
    keys.length > 0 && el("span.keys", " On a case, press ", listed(keys, { last: "or" }), "."),
  ];
}

export function queuePanel(model) {
  const cases = new WeakMap(); // by the decision as it was read
  const filter = { status: "waiting", label: undefined }; // the label is the rare class, until it is chosen
  let pager = new Pager();
  let nRefreshes = 0;
  let page = null;

  function refresh(change) {
    Object.assign(filter, change);
    pager = new Pager();
    nRefreshes++;
  }

  function caseOf(decision) {
    if (!cases.has(decision)) cases.set(decision, new Case(model, decision));
    return cases.get(decision);
  }

  function tools(label) {
    const { classes, outcomes } = model.info;
    const known = [...new Map([...classes, ...(outcomes ?? [])].map((one) => [JSON.stringify(one), one])).values()];
    const answers = [[null, "Any answer"], ...known.map((one) => [one, `Answered ${model.labels.text(one)}`])];
    return el(
      "div.tools",
      choice(STATUSES, filter.status, (status) => refresh({ status }), { "aria-label": "Status" }),
      choice(answers, label, (chosen) => refresh({ label: chosen }), { "aria-label": "Answer" }),
      button("Refresh", () => refresh()),
    );
  }

  return () => {
    const { follows } = model.info;
    const title = "Which cases need a look?";
    if (follows) {
      const leader = el("a", { href: `#${follows}/queue` }, follows);
      return card("queue", { title }, el("p", "Its cases are in the queue of ", leader, "."));
    }
    // Cases hold still, or a click could land on one that has just moved there.
    const isHeld = page?.decisions.length > 0;
    const label = filter.label === undefined ? (rareLabel(model.info) ?? null) : filter.label;
    if (isHeld) filter.label = label;
    const query = {
      status: filter.status,
      label: label === null ? null : asText(label),
      limit: PAGE,
      before: pager.before,
    };
    page = model.read("/decisions", { query, every: isHeld ? Infinity : 1, scope: nRefreshes });
    const none = el("li.nothing", "No such case. A question becomes a case when it is sent with an id.");
    return card(
      "queue",
      {
        title,
        tool: tools(label),
        hint: ["The likeliest come first, and hold still until you refresh. ", keysHint(model)],
      },
      el("ol.cases", page && (page.decisions.length ? page.decisions.map(caseOf).map(caseRow) : none)),
      pager.view(["Previous", "Next"], page?.next),
    );
  };
}

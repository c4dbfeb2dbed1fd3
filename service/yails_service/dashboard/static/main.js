// The whole page: the screen that fits what the service says, and how current it is.

import { bar } from "./bar.js";
import { button } from "./parts/controls.js";
import { closeDialogs, dialogs } from "./parts/dialog.js";
import { el, mount, redraw } from "./parts/dom.js";
import { clockTime } from "./parts/format.js";
import { announcement, dismiss } from "./parts/undo.js";
import { Board } from "./screens/board.js";
import { lockedScreen, missingScreen, notice } from "./screens/notices.js";
import { key } from "./service/api.js";
import { isModelName } from "./service/model.js";
import { isPaused, keepPolling, read, setPaused, whileReading } from "./service/readings.js";

const LIST_POLLS = 5;
const STARTING = "The first start compiles the learner, which can take a minute. This page opens by itself.";

let board = null;
let locked = null; // the screen that asks for a key, while one is needed
let place = placeInAddress();

// The address is #model or #model/tab.
function placeInAddress() {
  const [name, tab] = location.hash.slice(1).split("/");
  return { name, tab };
}

// A board's calls and dialogs end with it, so that they can never act on another model.
function keepBoardOf(info) {
  if (board?.model.uid === info?.uid && board?.model.name === info?.name) return;
  board?.model.end();
  closeDialogs();
  dismiss();
  board = info ? new Board(info) : null;
}

// { content }, and as much as is known of { state, name, names, info }.
function screen() {
  if (locked) return { state: "locked", content: locked() };
  if (!board && read("readyz", { orNullOn: 503 }) === null) {
    setPaused(false);
    return { state: "starting", content: notice("The service is starting", el("p", STARTING)) };
  }
  const about = read("about", { every: LIST_POLLS });
  const names = read("models", { every: LIST_POLLS })?.models.map(({ name }) => name);
  if (!about || !names) return { state: "connecting" };
  const name = place.name || (names.includes("default") ? "default" : (names[0] ?? "default"));
  const info = isModelName(name) ? read(`models/${name}`, { orNullOn: 404 }) : null;
  keepBoardOf(info);
  const placeholder = () => (info === null ? missingScreen(name, about) : notice(`Opening ${name}…`));
  return { name, names, info, content: board?.view(info, about, place.tab) ?? placeholder() };
}

function lock() {
  locked = lockedScreen(key.get() !== null, () => (locked = null));
  key.forget();
  setPaused(false);
  keepBoardOf(null);
}

function forgetKey() {
  key.forget();
  location.reload();
}

// The state and the cause, if something is wrong. A service that refuses one read is still in touch.
function problemOf({ failure, isSilent }) {
  if (failure) return [failure.status >= 400 && failure.status < 500 ? null : "offline", failure.message];
  return isSilent ? ["waiting", "The service is not answering."] : [];
}

function page() {
  const look = whileReading(screen);
  const { described, failure, isLoading, seenAt } = look;
  if (failure?.status === 401) {
    lock();
    return page();
  }
  const [problemState, cause] = problemOf(look);
  const state = problemState ?? described.state ?? (!isPaused ? "live" : isLoading ? "loading" : "paused");
  const age = board && ` What you see is from ${clockTime(seenAt)}.`;
  document.title = described.name ? `${described.name} · YAILS` : "YAILS";
  document.body.dataset.state = state;
  return [
    bar(state, described),
    el("main", { "aria-busy": isLoading }, described.content),
    el("div.foot", announcement(), cause && el("p.warning", { role: "alert" }, cause, age, " Trying again.")),
    key.get() && el("footer", button("Forget key", forgetKey, { look: "link" })),
    el("div", dialogs()),
  ];
}

addEventListener("hashchange", () => {
  place = placeInAddress();
  if (place.name !== board?.model.name) setPaused(false);
  closeDialogs();
  dismiss();
  redraw();
});

mount(document.querySelector(".page"), page);
keepPolling();

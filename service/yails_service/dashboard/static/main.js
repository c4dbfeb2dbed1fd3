// Look at the service every two seconds, and show the screen that fits what it says.

import * as bar from "./bar.js";
import { fill } from "./parts/dom.js";
import { clockTime } from "./parts/format.js";
import { boardScreen } from "./screens/board.js";
import { lockedScreen, missingScreen, waitingScreen } from "./screens/notices.js";
import { Failure, call, key, wasCancelled } from "./service/api.js";
import { Model, isModelName } from "./service/model.js";

const LOOK_MS = 2000; // rules that moved any faster could not be read
const LIST_MS = 10_000;
const SILENCE_MS = 3000;

let watching = new AbortController();
let screen = null; // { id, name, lifetime, node }; a model's also has open, update and seenAt
let service = null; // { about, names, seenAt }
let isPaused = false;

// The address is #model or #model/tab.
function address() {
  const [name, tab] = location.hash.slice(1).split("/");
  return { name, tab };
}

// Build a new screen unless `id` is showing already. The old one's calls and dialogs end.
function show(id, name, build) {
  if (screen?.id === id) return;
  screen?.lifetime.abort();
  const lifetime = new AbortController();
  screen = { id, name, lifetime, ...build(lifetime.signal) };
  fill(document.querySelector("main"), screen.node);
  document.title = name ? `${name} · YAILS` : "YAILS";
}

const orNullOn = (status) => (error) => {
  if (error.status !== status) throw error;
  return null;
};

// Null while the service is starting.
async function describeService(signal) {
  if (!(await call("readyz", { signal }).catch(orNullOn(503)))) return null;
  const [about, { models }] = await Promise.all([call("about", { signal }), call("models", { signal })]);
  return { about, names: models.map(({ name }) => name), seenAt: Date.now() };
}

async function look(signal) {
  if (!service || Date.now() - service.seenAt > LIST_MS) service = await describeService(signal);
  if (!service && screen?.update) throw new Failure("The service is starting.");
  if (!service) {
    const why = "The first start compiles the learner, which can take a minute. This page opens by itself.";
    show("starting", null, () => waitingScreen("The service is starting", why));
    return "starting";
  }
  const { about, names } = service;
  const name = address().name || (names.includes("default") ? "default" : (names[0] ?? "default"));
  bar.showModels(names, name);
  const info = isModelName(name) ? await call(`models/${name}`, { signal }).catch(orNullOn(404)) : null;
  if (info) {
    const id = `board ${name} ${info.uid} ${about.may_write}`;
    show(id, name, (lifetime) => boardScreen(new Model(info, about, lifetime, watch)));
    await screen.update(info, address().tab);
    signal.throwIfAborted();
  } else {
    show(`missing ${name}`, name, () => missingScreen(name, about));
  }
  return isPaused ? "paused" : "live";
}

function warn(state, cause) {
  const seenAt = screen?.seenAt?.();
  const age = seenAt ? ` What you see is from ${clockTime(seenAt)}.` : "";
  bar.showState(state, `${cause}${age} Trying again.`);
}

function lock() {
  const wasRefused = key.get() !== null;
  key.forget();
  show("locked", null, () => lockedScreen(watch));
  screen.askForKey(wasRefused);
  bar.showState("locked");
}

async function watch() {
  watching.abort();
  const { signal } = (watching = new AbortController());
  do {
    const silence = setTimeout(
      () => signal.aborted || warn("waiting", "The service is not answering."),
      SILENCE_MS,
    );
    try {
      bar.showState(await look(signal));
    } catch (error) {
      if (error instanceof Failure) service = null;
      else if (!wasCancelled(error)) reportError(error);
      if (error.status === 401) return lock();
      if (!wasCancelled(error)) warn("offline", error.message);
    } finally {
      clearTimeout(silence);
    }
    await new Promise((resolve) => setTimeout(resolve, LOOK_MS));
  } while (!signal.aborted && !isPaused && !document.hidden);
}

function setPaused(value) {
  isPaused = value;
  bar.showPaused(isPaused);
}

bar.onPause(() => {
  setPaused(!isPaused);
  if (!isPaused) return watch();
  watching.abort();
  bar.showState("paused");
});

addEventListener("hashchange", () => {
  const { name, tab } = address();
  if (screen?.name === name) {
    screen.open?.(tab);
  } else if (screen?.id !== "locked") {
    setPaused(false);
    show(`opening ${name}`, name, () => waitingScreen(`Opening ${name || "the first model"}…`));
  }
  watch();
});

document.addEventListener("visibilitychange", () => document.hidden || isPaused || watch());

watch();

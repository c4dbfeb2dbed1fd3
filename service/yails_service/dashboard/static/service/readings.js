// What the page knows of the service. This alone decides when to ask again, so Pause holds for all.
//
// A part calls `read` while it is drawn, and gets the latest reply, or undefined before the first.
// The page is redrawn when a newer one comes. What is no longer read is dropped.

import { redraw } from "../parts/dom.js";
import { address, call } from "./api.js";

const POLL_MS = 2000; // rules that moved any faster could not be read
const SILENCE_MS = 3000;

const readings = new Map();

export let isPaused = false;

export function setPaused(value) {
  isPaused = value;
}

class Reading {
  age = 0; // in polls
  isOutdated = true;
  mayAsk = true; // after a failure, only in the next poll

  get isDue() {
    return this.isOutdated || (!isPaused && this.age >= this.every);
  }

  async ask(url, { orNullOn, timeout }) {
    const request = (this.request = new AbortController());
    this.askedAt = Date.now();
    let [value, failure] = [null, null];
    try {
      value = await call(url, { signal: request.signal, timeout });
    } catch (error) {
      if (!orNullOn || error.status !== orNullOn) failure = error;
    }
    if (request.signal.aborted) return;
    Object.assign(this, { failure, request: null, mayAsk: !failure });
    if (!failure) Object.assign(this, { value, age: 0, isOutdated: false, seenAt: Date.now() });
    redraw();
  }

  stop() {
    this.request?.abort();
    Object.assign(this, { request: null, failure: null, mayAsk: true });
  }
}

// It is asked for again `every` so many polls, and after a change. With Infinity it holds still.
// Another `scope` is another reading. The status `orNullOn` is no failure, and gives null.
export function read(path, { query, every = 1, scope = "", ...options } = {}) {
  const url = address(path, query);
  const name = `${scope} ${url}`;
  if (!readings.has(name)) readings.set(name, new Reading());
  const reading = Object.assign(readings.get(name), { every, isRead: true });
  if (!reading.isDue) reading.stop();
  else if (!reading.request && reading.mayAsk) reading.reply = reading.ask(url, options);
  return reading.value;
}

const readAtEachPoll = () => [...readings.values()].filter(({ every, isRead }) => isRead && every === 1);

// Call `describe`, which reads. Returns its result, and how the service has answered those reads.
export function whileReading(describe) {
  for (const reading of readings.values()) reading.isRead = false;
  const described = describe();
  for (const [name, reading] of readings) {
    if (reading.isRead) continue;
    reading.stop();
    if (!isPaused) readings.delete(name);
  }
  const all = [...readings.values()].filter(({ isRead }) => isRead);
  return {
    described,
    failure: all.find(({ failure }) => failure)?.failure,
    isLoading: all.some(({ isOutdated, request }) => isOutdated && request),
    isSilent: readAtEachPoll().some(({ request, askedAt }) => request && Date.now() - askedAt > SILENCE_MS),
    seenAt: Math.min(...readAtEachPoll().map(({ seenAt }) => seenAt ?? Infinity)),
  };
}

// After a change of the reader's own, even while paused. Resolves once the page shows it.
export async function readAgain() {
  for (const reading of readings.values()) {
    if (reading.every === Infinity) continue;
    reading.stop();
    reading.isOutdated = true;
  }
  await redraw();
  await Promise.all(readAtEachPoll().map(({ reply }) => reply));
}

function poll() {
  if (document.hidden) return;
  for (const reading of readings.values()) Object.assign(reading, { age: reading.age + 1, mayAsk: true });
  redraw();
}

export function keepPolling() {
  poll();
  setTimeout(keepPolling, POLL_MS);
}

document.addEventListener("visibilitychange", poll);

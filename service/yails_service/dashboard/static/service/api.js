// Calls to the service. Addresses are relative, so the page also works under a path prefix.

const KEY = "yails-api-key";
const TIMEOUT_MS = 30_000;
export const LONG_TIMEOUT_MS = 300_000;

export const key = {
  get: () => sessionStorage.getItem(KEY),
  set: (value) => sessionStorage.setItem(KEY, value),
  forget: () => sessionStorage.removeItem(KEY),
};

// A call that failed, with a message for the reader. `status` is null unless the service
// itself replied.
class Failure extends Error {
  constructor(message, status = null) {
    super(message);
    this.status = status;
  }
}

export const wasCancelled = (error) => error.name === "AbortError";

// Users' text as one part of a path. A browser would follow "." and ".." to another address.
export function segment(text) {
  if (/^\.\.?$/.test(text)) throw new Failure(`A browser cannot send “${text}” in an address.`, 400);
  return encodeURIComponent(text);
}

export function address(path, query = {}) {
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null));
  return search.size ? `${path}?${search}` : path;
}

export async function callForText(path, { method = "GET", query, body, signal, timeout = TIMEOUT_MS }) {
  const headers = { "Content-Type": "application/json" };
  if (key.get()) headers.Authorization = `Bearer ${key.get()}`;
  const deadline = AbortSignal.timeout(timeout);
  let reply, text;
  try {
    reply = await fetch(address(path, query), {
      method,
      headers,
      body: JSON.stringify(body),
      cache: "no-store",
      signal: AbortSignal.any([signal, deadline]),
    });
    text = await reply.text();
  } catch {
    signal.throwIfAborted();
    throw new Failure(deadline.aborted ? "The service is not answering." : "The service cannot be reached.");
  }
  if (reply.ok) return text;
  const reason = reasonIn(text);
  throw reason
    ? new Failure(reason, reply.status)
    : new Failure(`The service cannot be reached (HTTP ${reply.status}).`);
}

export async function call(path, options) {
  const text = await callForText(path, options);
  const hasLongInteger = /[^.\d]\d{16}/.test(text); // parsing with a reviver is many times slower
  return text ? JSON.parse(text, hasLongInteger ? keepDigits : undefined) : null;
}

// The service always gives a reason. A gateway's error page has none.
function reasonIn(text) {
  try {
    return JSON.parse(text).detail;
  } catch {
    return undefined;
  }
}

// A 64-bit label or code keeps its digits, which a JavaScript number would round.
function keepDigits(_, value, context) {
  const isRounded = Number.isInteger(value) && !Number.isSafeInteger(value);
  return isRounded && /^-?\d+$/.test(context?.source) ? JSON.rawJSON(context.source) : value;
}

// One model of the service, for as long as the page shows it. Every panel is made for one of
// these and thrown away with it, so nothing of one model can stay beside another.

import { Labels } from "../parts/labels.js";
import { call, callForText } from "./api.js";
import { read, readAgain } from "./readings.js";

export const isModelName = (name) => /^[A-Za-z0-9][\w.-]{0,127}$/.test(name);

export class Model {
  labels = new Labels();
  nChanges = 0; // that were made from this page
  #lifetime = new AbortController();

  constructor({ name, uid }) {
    Object.assign(this, { name, uid, path: `models/${name}` });
  }

  update(info, about) {
    if (info !== this.info) this.labels.update(info);
    Object.assign(this, { info, about });
  }

  end() {
    this.#lifetime.abort();
  }

  get mayWrite() {
    return this.about.may_write;
  }

  read(path, { scope, ...options } = {}) {
    return read(this.path + path, { ...options, scope: `${this.uid} ${scope}` });
  }

  // All but the background.
  get rules() {
    return this.read("/rules", { query: { background: 0 } });
  }

  call(path, options) {
    return call(this.path + path, { signal: this.#lifetime.signal, ...options });
  }

  callForText(path, options) {
    return callForText(this.path + path, { signal: this.#lifetime.signal, ...options });
  }

  // Resolves once the page shows the change.
  async change(method, path, options) {
    let reply;
    try {
      reply = await this.call(path, { method, ...options });
    } catch (error) {
      if (error.status === null) error.message += " The change may or may not have been made.";
      readAgain();
      throw error;
    }
    this.nChanges++;
    await readAgain();
    return reply;
  }
}

// One model of the service, for as long as the page shows it. Every panel is made for one of
// these and thrown away with it, so nothing of one model can stay beside another.

import { Labels } from "../parts/labels.js";
import { call, callForText } from "./api.js";

export const isModelName = (name) => /^[A-Za-z0-9][\w.-]{0,127}$/.test(name);

export class Model {
  // `signal` ends the model's calls. `refresh` makes the page look at the service at once.
  constructor(info, about, signal, refresh) {
    this.name = info.name;
    this.about = about;
    this.signal = signal;
    this.refresh = refresh;
    this.labels = new Labels();
    this.update(info);
  }

  update(info) {
    this.info = info;
    this.labels.update(info.classes);
  }

  get mayWrite() {
    return this.about.may_write;
  }

  call(path, options) {
    return call(`models/${this.name}${path}`, { signal: this.signal, ...options });
  }

  callForText(path, options) {
    return callForText(`models/${this.name}${path}`, { signal: this.signal, ...options });
  }

  async change(method, path, options) {
    try {
      return await this.call(path, { method, ...options });
    } catch (error) {
      if (error.status === null) error.message += " The change may or may not have been made.";
      throw error;
    } finally {
      this.refresh();
    }
  }

  // A `call` that cancels the one before it, so that a slow reply cannot replace a newer one.
  latestOnly() {
    let turn = new AbortController();
    return (path, options) => {
      turn.abort();
      turn = new AbortController();
      return this.call(path, { ...options, signal: AbortSignal.any([this.signal, turn.signal]) });
    };
  }
}

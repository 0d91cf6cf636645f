// What the tabs share: calls to the studio, and the model that it has open.

export const $ = selector => document.querySelector(selector);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** A refusal is thrown, with the studio's own words. */
export async function call(path, method = "GET", body = undefined) {
  const json = body !== undefined && !(body instanceof Blob);
  const given = json ? {body: JSON.stringify(body), headers: {"Content-Type": "application/json"}} : {body};
  const answer = await fetch(`api/${path}`, {method, ...given}).catch(() => {
    throw new Error("The studio does not answer. Is it still running?");
  });
  if (answer.ok) return answer;
  const {detail} = await answer.json().catch(() => ({}));
  const message = typeof detail === "string" ? detail : "That did not work. The studio's terminal may say why.";
  throw Object.assign(new Error(message), {status: answer.status});
}

export const ask = async (...given) => (await call(...given)).json();

/** A file that the studio holds. It is sent again if the studio has let it go, or was restarted. */
export class Held {
  constructor(kind, file) {
    Object.assign(this, {kind, file, stem: file.name.replace(/\.[^.]*$/, "")});
  }

  async send() {
    if (this.file.size > 100e6) throw new Error("The file is over the limit of 100 MB.");
    return Object.assign(this, await ask(this.kind, "POST", this.file));
  }

  async call(path, ...rest) {
    const once = () => call(`${this.kind}/${this.key}/${path}`, ...rest);
    return once().catch(error => error.status === 410 ? this.send().then(once) : Promise.reject(error));
  }

  async picture(path) {
    return (await this.call(path)).blob();
  }
}

/** Each call returns a function that tells whether no later call has been made. */
export function turns() {
  let latest = 0;
  return () => {
    const own = ++latest;
    return () => own === latest;
  };
}

export function show(image, blob) {
  URL.revokeObjectURL(image.src);
  if (blob) image.src = URL.createObjectURL(blob);
  image.hidden = !blob;
}

export const model = {styles: [], has: {}};

/** Tells the tabs if it has changed. `chosen` is a style to go to. */
export async function refreshModel(chosen) {
  const found = await ask("model");
  if (found.address === model.address && !chosen) return;
  Object.assign(model, found);
  dispatchEvent(new CustomEvent("model", {detail: chosen}));
}

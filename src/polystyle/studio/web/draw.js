// The Draw tab. One drawing is asked for at a time, and shown only if the controls still ask for it.

import {$, Held, ask, call, element, model, refreshModel, show, turns} from "./common.js";

const form = $("#controls"), fields = form.elements, nextPhoto = turns();
const seen = new Set();  // the styles' tiles that are in view
const watcher = new IntersectionObserver(changes => {
  for (const {target, isIntersecting} of changes) seen[isIntersecting ? "add" : "delete"](target);
  work();
});
const moved = new Set();  // a slider that was never moved leaves the model's own default
let photo = null, arriving = false, working = false, settled = null, saved = null;

const style = () => form.querySelector("[name=style]:checked")?.value;
const part = () => model.has.faces ? fields.part.value : "face";
const stamp = query => `${model.address} ${photo.serial} ${query}`;
const usable = field => !field.disabled && !field.closest("[data-needs][hidden]");

function query() {
  const asked = new URLSearchParams({style: style()}), share = Number(fields.share.value);
  if (share && usable(fields.share)) asked.set("style", `${style()}:${(1 - share).toFixed(2)}+${fields.other.value}:${share}`);
  if (part() !== "face") asked.set("whole", true);
  if (part() === "scene") asked.set("scene", true);
  for (const name of ["size", "format", "face", "shape", ...moved]) {
    if (name !== "share" && fields[name].value && usable(fields[name])) asked.set(name, fields[name].value);
  }
  if (fields.background.value && usable(fields.background)) asked.set(fields.background.value, true);
  for (const line of fields.region.value.split("\n")) if (line.trim()) asked.append("region", line);
  return asked.toString();
}

const tileQuery = tile => new URLSearchParams({style: tile.title, size: 256, format: "jpg", ...fields.face.value && {face: fields.face.value}});
const behind = () => photo && style() && settled !== stamp(query());

function showState() {
  const busy = arriving || Boolean(behind());
  $("#busy").hidden = !busy;
  $("#busy").textContent = arriving ? "Looking for faces…" : "Drawing…";
  $("#result").classList.toggle("stale", busy);
  $("#save").disabled = busy || !saved;
  $("#invitation").hidden = Boolean(photo);
}

async function work() {
  showState();
  if (working) return;
  working = true;
  try {
    while (photo && !arriving) {
      const tile = photo.faces && [...seen].find(one => one.stamp !== stamp(tileQuery(one)));
      if (behind()) await drawResult();
      else if (tile) await drawTile(tile);
      else break;
    }
  } finally {
    working = false;
  }
}

async function drawResult() {
  const own = photo, asked = query(), wanted = stamp(asked);
  let blob = null, about = {note: ""}, fault = "";
  try {
    const answer = await own.call(`drawing?${asked}`);
    about = JSON.parse(answer.headers.get("X-Drawing"));
    blob = await answer.blob();
  } catch (error) {
    fault = error.message;
  }
  if (stamp(query()) !== wanted) return;
  settled = wanted;
  saved = blob && `${own.stem.slice(0, 60)} - ${about.stem.slice(0, 80)}.${fields.format.value}`;
  show($("#result"), blob);
  $("#draw-note").textContent = about.note;
  if (fault) $("#draw-fault").textContent = fault;
  showState();
}

async function drawTile(tile) {
  const asked = tileQuery(tile), wanted = tile.stamp = stamp(asked);
  const blob = await photo.picture(`drawing?${asked}`).catch(() => null);
  if (blob && stamp(tileQuery(tile)) === wanted) show(tile.querySelector("img"), blob);
}

const artwork = index => model.has.strokes ? `api/references/${index}?of=${encodeURIComponent(model.address)}` : "data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg'/>";

/** A file that is refused leaves the last photo where it was. */
export async function take(file) {
  const latest = nextPhoto();
  arriving = true;
  $("#draw-fault").textContent = "";
  showState();
  try {
    const held = await new Held("photos", await file).send(), preview = await held.picture("preview");
    if (!latest()) return;
    photo = Object.assign(held, {serial: held.key});
    show($("#original"), preview);
    const numbers = Array.from({length: photo.faces}, (_, index) => new Option(`${index + 1} from the left`, index + 1));
    fields.face.replaceChildren(new Option("", ""), ...numbers);
    $("#which").hidden = photo.faces < 2;
    $("#styles").querySelectorAll("img").forEach((image, index) => image.src = artwork(index));
  } catch (error) {
    if (!latest()) return;
    $("#draw-fault").textContent = `${file.name ?? "The example"}: ${error.message}`;
  }
  arriving = false;
  update();
}

function update() {
  const others = model.styles.filter(name => name !== style()), other = fields.other.value;
  fields.other.replaceChildren(...others.map(name => new Option(name, name, false, name === other)));
  fields.crop.disabled = part() !== "face";
  fields.background.disabled = part() === "scene";
  if (fields.face.length) fields.face[0].text = part() === "face" ? "The largest" : "All";
  if (!moved.has("photo_colour")) fields.photo_colour.value = model.has.strokes ? 0.5 : 0;
  for (const slider of form.querySelectorAll("[type=range]")) {
    slider.nextElementSibling.value = slider.name === "photo_colour" && !moved.has(slider.name) ? "auto" : slider.value;
  }
  work();
}

addEventListener("model", ({detail: chosen}) => {
  const kept = [chosen, style(), model.styles[0]].find(name => model.styles.includes(name));
  for (const one of form.querySelectorAll("[data-needs]")) one.hidden = !model.has[one.dataset.needs];
  watcher.disconnect();
  seen.clear();
  $("#styles").replaceChildren(...model.styles.map((name, index) => element(
    "label", {title: name},
    element("input", {type: "radio", name: "style", value: name, checked: name === kept}),
    element("img", {src: artwork(index), alt: "", loading: "lazy", draggable: false}),
    element("span", {}, name),
  )));
  for (const tile of $("#styles").children) watcher.observe(tile);
  for (let index = $("#examples").querySelectorAll("button").length; index < model.examples; index++) {
    const path = `examples/${index}`, name = `example-${index + 1}.jpg`;
    const onclick = () => take(call(path).then(async answer => new File([await answer.blob()], name)));
    const picture = element("img", {src: `api/${path}`, alt: `Example ${index + 1}`, draggable: false});
    $("#examples").append(element("button", {type: "button", onclick}, picture));
  }
  update();
});

form.onsubmit = event => event.preventDefault();
form.oninput = ({target}) => {
  if (target.type === "range") moved.add(target.name);
  if (photo && settled !== stamp(query()) || !saved) $("#draw-fault").textContent = "";
  if (!saved) settled = null;
  update();
};
$("#save").onclick = () => element("a", {href: $("#result").src, download: saved}).click();
$("#remove").onclick = async () => {
  const name = style();
  if (!confirm(`Remove ${name}? The model as it is now stays on disk.`)) return;
  try {
    const {message} = await ask("styles", "DELETE", {name});
    dispatchEvent(new CustomEvent("notice", {detail: message}));
    await refreshModel();
  } catch (error) {
    $("#draw-fault").textContent = error.message;
  }
};

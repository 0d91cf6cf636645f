// The tab that adds a style. The learning is the studio's, so its bar shows on every tab and after a reload.

import {$, Held, ask, element, model, refreshModel, show, turns} from "./common.js";

const CLICKS = [
  "Click the middle of one eye.",
  "Click the other eye, or where it is hidden. A side view makes a poor style.",
  "Click the middle of the mouth.",
];
const READY = "This is the crop that it will learn from. If it is wrong, click the eyes and then the mouth.";
const form = $("#naming"), nextPainting = turns(), nextCrop = turns(), nextLook = turns();
let painting = null, clicks = [], learning = false;

const marks = () => new URLSearchParams(clicks.flat().map(value => ["marks", value]));

function say(note, fault = "") {
  $("#add-note").textContent = note;
  $("#add-fault").textContent = fault;
}

export async function take(file) {
  const latest = nextPainting(), before = painting ? $("#add-note").textContent : "";
  if (!learning) $("#learning").hidden = true;
  say("Looking for a face…");
  try {
    const held = await new Held("paintings", file).send(), preview = await held.picture("preview");
    if (!latest()) return;
    [painting, clicks, form.elements.style.value] = [held, [], held.stem];
    show($("#whole"), preview);
    $("#marking").hidden = false;
    $("#painting-invitation").hidden = true;
    await crop();
  } catch (error) {
    if (latest()) say(before, `${file.name}: ${error.message}`);
  }
}

async function crop() {
  const latest = nextCrop(), dots = clicks.map(([x, y]) => {
    const dot = element("i");
    Object.assign(dot.style, {left: `${100 * x}%`, top: `${100 * y}%`});
    return dot;
  });
  $("#marking").replaceChildren($("#whole"), ...dots);
  form.hidden = $("#previews").hidden = true;
  if (clicks.length % 3) return say(CLICKS[clicks.length]);
  try {
    const cut = await painting.picture(`crop?${marks()}`);
    if (!latest()) return;
    show($("#crop"), cut);
    form.hidden = false;
    say(READY);
    const strip = model.has.strokes && await painting.picture(`strokes?${marks()}`);
    if (!latest() || !strip) return;
    show($("#previews img"), strip);
    $("#previews").hidden = false;
  } catch (error) {
    if (latest()) form.hidden ? say(`${error.message} ${CLICKS[0]}`) : say(READY, error.message);
  }
}

function showBar(text, failed = false) {
  $("#learning").hidden = false;
  $("#learning-note").textContent = text;
  $("#learning-note").className = failed ? "fail" : "";
  $("#learning progress").hidden = $("#cancel").hidden = !learning;
  $("#dismiss").hidden = form.querySelector("button").disabled = learning;
}

/** Takes the promise of the learning's state, and asks again until it has ended. */
async function follow(asked) {
  const latest = nextLook();
  const {state, name, share, message} = await asked.catch(error => ({state: "failed", message: error.message}));
  if (!latest()) return;
  const watched = learning || sessionStorage.learning;
  learning = state === "learning";
  sessionStorage.learning = learning ? name : "";
  if (learning) {
    $("#learning progress").value = share;
    showBar(share ? `Learning ${name}: ${Math.round(100 * share)}%` : `Learning ${name}: getting ready…`);
    setTimeout(() => latest() && follow(ask("learning")), 400);
  } else if (watched) {
    showBar(message ?? "The studio was restarted, which ended the learning.", state === "failed");
    if (state === "done") await refreshModel(name);
  }
}

$("#whole").onclick = ({offsetX, offsetY, target}) => {
  clicks = [...clicks.slice(0, clicks.length % 3), [offsetX / target.clientWidth, offsetY / target.clientHeight]];
  crop();
};
form.onsubmit = async event => {
  event.preventDefault();
  say(READY);
  try {
    follow((await painting.call(`learning?${marks()}`, "POST", {name: form.elements.style.value})).json());
  } catch (error) {
    say(READY, error.message);
    $("#add-fault").scrollIntoView({block: "nearest"});
  }
};
$("#cancel").onclick = () => follow(ask("learning", "DELETE"));
$("#dismiss").onclick = () => $("#learning").hidden = true;
addEventListener("notice", ({detail}) => showBar(detail));
follow(ask("learning"));

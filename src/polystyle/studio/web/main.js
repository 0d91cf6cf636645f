// The tabs, and files that are dropped or pasted anywhere on the page.

import * as add from "./add.js";
import {$, refreshModel} from "./common.js";
import * as draw from "./draw.js";
import * as review from "./review.js";

const TABS = {draw, add, review};
const current = () => Object.hasOwn(TABS, location.hash.slice(1)) ? location.hash.slice(1) : "draw";

function open(name) {
  history.replaceState(null, "", `#${name}`);
  for (const tab of document.querySelectorAll("[role=tab]")) {
    const own = tab.getAttribute("aria-controls");
    tab.setAttribute("aria-selected", own === name);
    $(`#${own}`).hidden = own !== name;
  }
  TABS[name].opened?.();
  refreshModel().catch(error => $("#draw-fault").textContent = error.message);
}

function take(files) {
  if (current() === "review") open("draw");
  if (files.length === 1) TABS[current()].take(files[0]);
  else $(`#${current()}-fault`).textContent = files.length ? "Drop one picture at a time." : "Drop a picture's file.";
}

for (const tab of document.querySelectorAll("[role=tab]")) tab.onclick = () => open(tab.getAttribute("aria-controls"));
for (const input of document.querySelectorAll("[type=file]")) {
  input.onchange = () => {
    if (input.files.length) take([...input.files]);
    input.value = "";  // so that the same file can be chosen again
  };
}
document.ondragover = event => {
  event.preventDefault();
  document.body.classList.add("dragging");
};
document.ondragleave = () => document.body.classList.remove("dragging");
document.ondrop = event => {
  event.preventDefault();
  document.body.classList.remove("dragging");
  take([...event.dataTransfer.files]);
};
document.onpaste = event => { if (event.clipboardData.files.length) take([...event.clipboardData.files]); };
onhashchange = () => open(current());
open(current());

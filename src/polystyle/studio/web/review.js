// The Review tab. Its buttons are off from the moment that another version is chosen until it is shown.

import {$, ask, refreshModel, turns} from "./common.js";

const nextReview = turns(), nextDrawings = turns();
let shown = null;

function offer(review) {
  shown = review;
  $("#promote").disabled = !review || review.version === review.champion;
  $("#promote").textContent = review ? `Promote version ${review.version}` : "Promote";
  $("#rollback").disabled = !review?.restored;
  $("#rollback").textContent = review?.restored ? `Roll back to version ${review.restored}` : "Roll back";
  $("#caution").textContent = review?.caution ?? "";
}

function clear(text) {
  offer(null);
  nextDrawings();
  $("#verdicts").textContent = text;
  $("#compared").textContent = "";
  $("#compared-style").replaceChildren();
}

async function load(listing) {
  const latest = nextReview(), style = $("#compared-style").value;
  clear("Loading the review…");
  try {
    if (listing) {
      const versions = await ask("versions"), chosen = $("#version").value;
      if (!latest()) return;
      $("#version").replaceChildren(...versions.map(
        ({number, aliases}) => new Option([number, ...aliases].join(", "), number, false, `${number}` === chosen),
      ));
    }
    const review = await ask(`versions/${$("#version").value}`);
    if (!latest()) return;
    $("#verdicts").innerHTML = review.html;  // the studio's templates escape all that users wrote
    $("#compared-style").replaceChildren(...review.styles.map(name => new Option(name, name, false, name === style)));
    offer(review);
    compare();
  } catch (error) {
    if (!latest()) return;
    clear("");
    $("#review-fault").textContent = error.message;
  }
}

async function compare() {
  const latest = nextDrawings(), style = $("#compared-style").value;
  if (!shown || !style) return;
  $("#compared").textContent = "Drawing…";
  try {
    const query = new URLSearchParams({style, ...shown.against && {against: shown.against}});
    const {html} = await ask(`versions/${shown.version}/drawings?${query}`);
    if (latest()) $("#compared").innerHTML = html;
  } catch (error) {
    if (latest()) $("#compared").textContent = error.message;
  }
}

async function move(kind, version) {
  const {champion} = shown;
  offer(null);
  forget();
  try {
    $("#moved").textContent = (await ask(kind, "POST", {version, champion, reason: $("#reason").value})).message;
    $("#reason").value = "";
    refreshModel();
  } catch (error) {
    $("#review-fault").textContent = error.message;
  }
  load(true);
}

function forget() {
  $("#review-fault").textContent = $("#moved").textContent = "";
}

export function opened() {
  forget();
  load(true);
}

$("#version").onchange = () => {
  forget();
  load(false);
};
$("#compared-style").onchange = compare;
$("#promote").onclick = () => move("promotion", shown.version);
$("#rollback").onclick = () => move("rollback", shown.restored);

// Asks the run for its state several times a second. The run never waits for this page.

const { kinds } = JSON.parse(byId("data").textContent);
const finalKey = `${location.pathname}final`;
const drawnFrom = new Map();
let picturesHeld = "none";
let picturesShown = [];

/** Fills an element only when its data has changed, so that its text can be selected. */
function redraw(id, value, draw) {
  if (drawnFrom.get(id) === JSON.stringify(value)) return;
  drawnFrom.set(id, JSON.stringify(value));
  fill(byId(id), draw(value));
}

function decision(cell) {
  const heading = [badge(kinds[cell.kind]), quiet(cell.name), cell.alert && make("span", { class: "bad" }, cell.alert)];
  return make("li", {}, make("div", { class: "line" }, heading), make("p", {}, cell.said), quiet(cell.why));
}

function finishedEpisode({ name, outcome, remark, why }) {
  return make("li", {}, make("div", { class: "line" }, make("b", {}, name), outcomeLabel(outcome), quiet(remark)), make("p", {}, why));
}

function cameraFigure(picture) {
  const drawn = pictureWithPaths(picture, kinds);
  if (picture.clickable) drawn.addEventListener("click", (event) => pointAt(picture, event));
  return make("figure", { class: picture.clickable ? "clickable" : "" }, drawn, make("figcaption", {}, picture.camera));
}

function showScene(port) {
  const host = `${location.hostname}:${port}`;
  byId("scene").src = port ? `http://${host}/?darkMode&websocket=ws://${host}/${location.pathname.split("/")[1]}` : "about:blank";
  byId("scene").hidden = !port;
}

function show(state) {
  const { episode, ending } = state;
  if (Boolean(state.scene_port) === byId("scene").hidden) showScene(state.scene_port);
  if (state.pictures) {
    picturesShown = state.pictures;
    fill(byId("pictures"), picturesShown.map(cameraFigure));
  }
  picturesHeld = state.pictures_key;
  redraw("title", episode?.title ?? "Waiting for an episode", String);
  redraw("instruction", episode?.instruction ?? "", String);
  redraw("totals", state.totals, (tiles) => tiles.map(tile));
  redraw("decisions", episode?.cells ?? [], (cells) => cells.map(decision).reverse());
  redraw("history", state.history, (episodes) => episodes.map(finishedEpisode).reverse());
  redraw("previous", ending ? null : state.history.at(-1), (last) => last && [`${last.name}: `, outcomeLabel(last.outcome), ` ${last.why}`]);
  redraw("ending", ending, () => ending && [make("h2", {}, ending.heading), make("dl", { class: "facts" }, facts(ending.facts))]);
  byId("finished").hidden = !state.history.length;
  showQuestion(state.question);
  if (ending) {
    fill(byId("status"));
    byId("question").hidden = byId("stop").disabled = true;
    document.title = "Ended · arm-harness live";
  }
}

/** The server paces the answers, since a tab in the background gets its timers late. */
async function follow() {
  for (;;) {
    const state = await fetch(`state?${picturesHeld}`).then((response) => response.json()).catch(() => null);
    // It goes on asking, and Stop stays live, since the arm may be moving on without this page.
    byId("lost").hidden = Boolean(state);
    if (state) show(state);
    else await new Promise((resume) => setTimeout(resume, 1000));
    if (state?.ended) return sessionStorage.setItem(finalKey, JSON.stringify({ ...state, pictures: picturesShown }));
  }
}

byId("stop").addEventListener("click", async () => {
  const refused = await command("stop", {});
  if (!byId("stop").disabled) fill(byId("status"), refused ? `The stop failed: ${refused}` : "The stop was sent.");
});
fill(byId("legend"), ["proposed", "released", "approved", "corrected", "blocked"].map((name) => badge(kinds[name])));

const finalState = JSON.parse(sessionStorage.getItem(finalKey));
if (finalState) {
  show(finalState);
} else {
  navigator.serviceWorker?.register("worker.js");
  follow();
}

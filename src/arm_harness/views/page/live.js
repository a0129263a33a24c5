// Asks the run for its state several times a second. The run never waits for this page.

const { kinds } = JSON.parse(byId("data").textContent);
const ASK_EVERY_MS = 150;
let picturesHeld = "";
let episodeShown = "";

function totals({ outcomes, spent, episode, running, privileged }) {
  const { solved = 0, failed = 0, unscored = 0 } = outcomes;
  const others = [unscored && `${unscored} unscored`, running > 1 && `${running} running`];
  const tokens = (spent.estimated ? "~" : "") + spent.tokens.toLocaleString("en", { notation: "compact" });
  const cost = spent.cost_usd && `$${spent.cost_usd.toFixed(3)}`;
  return [
    tile("Solved", solved + failed ? `${solved} of ${solved + failed}` : "–", joined(others, ", ")),
    tile(privileged ? "Privileged teacher calls" : "Teacher calls", number(spent.calls), `${episode?.calls ?? 0} this episode`),
    tile("Tokens", tokens, spent.priced ? cost : "cost unknown"),
  ];
}

function showEpisode(episode) {
  // Drawn only when it changes, so that its text can be selected.
  if (!episode || JSON.stringify(episode) === episodeShown) return;
  episodeShown = JSON.stringify(episode);
  const decision = (cell) => {
    const heading = [badge(kinds[cell.kind]), quiet(cell.name), cell.alert && make("span", { class: "bad" }, cell.alert)];
    return make("li", {}, make("div", { class: "line" }, heading), make("p", {}, cell.said), quiet(cell.why));
  };
  const look = { solved: "good", failed: "bad" }[episode.outcome] ?? "quiet";
  fill(byId("title"), episode.title);
  fill(byId("instruction"), episode.instruction);
  fill(byId("ending"), episode.outcome && [make("span", { class: look }, episode.outcome), " ", episode.why]);
  fill(byId("decisions"), episode.cells.map(decision).reverse());
}

function cameraFigure(picture) {
  const drawn = pictureWithPaths(picture, kinds);
  if (picture.clickable) drawn.addEventListener("click", (event) => pointAt(picture, event));
  return make("figure", { class: picture.clickable ? "clickable" : "" }, drawn, make("figcaption", {}, picture.camera));
}

function show(state) {
  if (state.scene_port && byId("scene").hidden) {
    const host = `${location.hostname}:${state.scene_port}`;
    const secret = location.pathname.split("/")[1];
    byId("scene").src = `http://${host}/?darkMode&websocket=ws://${host}/${secret}`;
    byId("scene").hidden = false;
  }
  if (state.pictures) fill(byId("pictures"), state.pictures.map(cameraFigure));
  picturesHeld = state.pictures_key;
  fill(byId("totals"), totals(state));
  showEpisode(state.episode);
  showQuestion(state.question);
  if (state.stopped) fill(byId("status"), "Stopped. No more chunks will run.");
}

async function follow() {
  const state = await fetch(`state?${picturesHeld}`).then((response) => response.json()).catch(() => null);
  if (state) show(state);
  if (state?.ended) {
    fill(byId("status"), "The run has ended.");
    byId("stop").disabled = true;
    return;
  }
  // It goes on asking, and Stop stays live, since the arm may be moving on without this page.
  byId("lost").hidden = Boolean(state);
  setTimeout(follow, state ? ASK_EVERY_MS : 1000);
}

byId("stop").addEventListener("click", async () => {
  const refused = await command("stop", {});
  fill(byId("status"), refused ? `The stop failed: ${refused}` : "The stop was sent.");
});
fill(byId("legend"), ["proposed", "released", "approved", "corrected", "blocked"].map((name) => badge(kinds[name])));
follow();

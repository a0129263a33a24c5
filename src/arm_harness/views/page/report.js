// The address after "#" alone decides what the report shows, so links, Back and reloading all agree.

let shownGroup = null;

function addressOf({ group, episode, cell }) {
  const parts = { group: group.id, episode: episode?.id, chunk: cell?.id };
  return `#${new URLSearchParams(Object.entries(parts).filter(([, value]) => value))}`;
}

/** What the address names. It leaves the rest to open where something went wrong, or else at the start. */
function readAddress() {
  const wanted = new URLSearchParams(location.hash.slice(1));
  const missing = [];
  const named = (key, choices) => {
    const found = choices.find((each) => each.id === wanted.get(key));
    if (wanted.has(key) && !found) missing.push(`${key} ${wanted.get(key)}`);
    return found;
  };
  const group = named("group", data.groups) ?? data.groups.find((each) => !each.is_baseline) ?? data.groups[0];
  const episodes = group.timelines;
  const episode = named("episode", episodes) ?? episodes.find((each) => each.went_wrong_at) ?? episodes[0];
  const cells = episode?.cells ?? [];
  const cell = named("chunk", cells) ?? cells.find((each) => each.id === episode.went_wrong_at) ?? cells[0];
  return { group, episode, cell, missing: missing[0], namesEpisode: wanted.has("episode") };
}

function showGroup(group) {
  const present = new Set(group.timelines.flatMap((episode) => episode.cells.map((cell) => cell.kind)));
  const comparisons = data.comparisons.filter((each) => each.groups.includes(group.id));
  const help = [
    group.timelines.length < group.episodes &&
      `Showing ${group.timelines.length} of ${number(group.episodes)} episodes. For more, raise --timelines or report fewer folders.`,
    "A tall chunk cost a call, and a dot marks a fault or a refusal. Arrow keys move, f finds the next dot, and p enlarges the picture.",
  ];
  byId("group").value = group.id;
  const suite = data.suites.find((each) => each.groups.includes(group.id));
  byId("suite").hidden = !suite;
  fill(byId("suite").firstChild, suite && `All ${number(suite.groups.length)} tasks · ${suite.method}`);
  fill(byId("suite").lastChild, suite?.headline.map(tile));
  // The page opens with a headline: the suite's, with the table of its tasks under it, or else the group's.
  const aboveTable = byId(suite ? "suite" : "charts");
  if (aboveTable.nextElementSibling !== byId("groups")) aboveTable.after(byId("groups"));
  for (const row of byId("groups").querySelectorAll("tbody tr")) row.ariaCurrent = row.dataset.group === group.id ? "true" : null;
  fill(byId("name"), group.name);
  fill(byId("totals"), group.headline.map(tile));
  fill(byId("means"), perEpisode(group));
  fill(byId("charts"), charts(group));
  fill(byId("comparisons"), comparisons.map(comparisonTable)).hidden = !comparisons.length;
  fill(byId("notes"), facts(group.notes));
  fill(byId("legend"), Object.keys(data.kinds).filter((name) => present.has(name)).map((name) => badge(data.kinds[name])));
  fill(byId("help"), joined(help, " "));
  fill(byId("episodes"), group.timelines.map((episode) => episodeRow(group, episode)));
  shownGroup = group;
}

/** Only the selected cell is a tab stop, so that Tab crosses a long episode in one press. */
function selectCell(address, takeFocus) {
  for (const link of document.querySelectorAll(".cell")) {
    const selected = link.getAttribute("href") === address;
    link.ariaCurrent = selected ? "true" : null;
    link.tabIndex = selected ? 0 : -1;
    if (selected && takeFocus) link.focus();
  }
}

function show() {
  const { group, episode, cell, missing, namesEpisode } = readAddress();
  byId("zoom").close();
  if (group !== shownGroup) showGroup(group);
  byId("missing").hidden = !missing;
  fill(byId("missing"), `This report does not hold ${missing}. Run arm-harness report on that episode's folder.`);
  fill(byId("detail"), cell ? detail(group, episode, cell) : quiet(episode?.why || "No chunk to show.")).scrollTop = 0;
  selectCell(cell && addressOf({ group, episode, cell }), namesEpisode && !missing);
}

/** The letters work from anywhere on the page. The other keys scroll it, unless a chunk has the focus. */
function onKey(event) {
  const selected = document.querySelector(".cell[aria-current]");
  const isOurs = event.target.matches(".cell") || (event.key.length === 1 && !event.target.closest("select, dialog"));
  if (!selected || !isOurs || event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key === "p") byId("detail").querySelector(".pictures button")?.click();
  const next = neighbour(selected, event.key);
  if (!next) return;
  event.preventDefault();
  // A step by key replaces the address, so that Back does not retrace every one.
  history.replaceState(null, "", next.getAttribute("href"));
  show();
}

fill(byId("group"), data.groups.map((group) => new Option(`${group.label} (${number(group.episodes)})`, group.id)));
fill(byId("groups").lastElementChild, groupTable(data.groups));
byId("groups").hidden = data.groups.length < 2;
byId("groups").addEventListener("click", (event) => event.target.matches("a") && byId("chosen").scrollIntoView({ block: "nearest" }));
fill(byId("terms"), facts(data.terms));
fill(byId("problems").lastChild, data.problems.map((problem) => make("li", {}, problem)));
byId("problems").hidden = !data.problems.length;
byId("group").addEventListener("change", (event) => {
  location.hash = addressOf({ group: { id: event.target.value } });
});
document.addEventListener("keydown", onKey);
byId("zoom").addEventListener("keydown", (event) => event.key === "ArrowRight" && byId("next-camera").click());
window.addEventListener("hashchange", show);
show();

// The bottom of the report: each episode's row of chunks, and the details of the selected one.

const data = JSON.parse(byId("data").textContent);
/** What the details begin with, in this order. */
const LEAD_FACTS = ["Error", "Verdict", "Evidence", "Limit gate", "Look back", "Grade", "Shadow", "Note", "Output", "Why"];

function cellLink(group, episode, cell) {
  const kind = data.kinds[cell.kind];
  const label = joined([cell.name, kind.label, cell.stage, cell.alert], ", ");
  const link = make("a", {
    href: addressOf({ group, episode, cell }),
    class: joined(["cell", cell.kind, cell.calls && "called", cell.alert && "alert"], " "),
    title: label,
    "aria-label": label,
    tabindex: -1,
  });
  return styled(link, "--kind", kind.colour);
}

function episodeRow(group, episode) {
  const heading = make(
    "div",
    { class: "line" },
    make("h3", {}, make("a", { href: addressOf({ group, episode }) }, `Episode ${episode.number}`)),
    outcomeLabel(episode.outcome),
    episode.missed && make("span", { class: "bad" }, plural(episode.missed, "missed fault")),
    episode.false_claim && make("span", { class: "bad" }, "but claimed as solved"),
    quiet(episode.remarks.join(" · ")),
  );
  const cells = episode.cells.map((cell) => cellLink(group, episode, cell));
  return make(
    "li",
    {},
    heading,
    episode.why && make("p", {}, episode.why),
    episode.limit && make("p", { class: "quiet" }, episode.limit),
    make("nav", { class: "cells", "aria-label": `Chunks of episode ${episode.number}` }, cells),
  );
}

function enlarge(pictures, index) {
  const picture = pictures[index];
  byId("zoom-title").textContent = `${byId("detail").querySelector("h2").textContent}: ${picture.camera}`;
  fill(byId("enlarged"), styled(pictureWithPaths(picture, data.kinds), "--aspect", picture.width / picture.height));
  byId("next-camera").hidden = pictures.length === 1;
  byId("next-camera").onclick = () => enlarge(pictures, (index + 1) % pictures.length);
  if (byId("zoom").open) return;
  byId("zoom").showModal();
  byId("close-zoom").focus();
}

function pictureGrid(pictures) {
  const figures = pictures.map((picture, index) => {
    const button = make("button", { title: "Enlarge" }, pictureWithPaths(picture, data.kinds));
    button.addEventListener("click", () => enlarge(pictures, index));
    return make("figure", {}, button, make("figcaption", {}, picture.camera));
  });
  return make("div", { class: "pictures" }, figures);
}

/** A link, if the page has that episode's timeline. */
function pastCase(group, { text, episode: number, tick }) {
  const episode = group.timelines.find((each) => each.number === number);
  const cell = episode?.cells.find((each) => each.calls && each.tick >= tick);
  return cell ? make("a", { href: addressOf({ group, episode, cell }) }, text) : make("span", {}, text);
}

function detail(group, episode, cell) {
  const lead = LEAD_FACTS.flatMap((name) => cell.facts.filter(([label]) => label === name));
  const cases = cell.cases.length ? [["Past cases", cell.cases.map((each) => pastCase(group, each))]] : [];
  const heading = make(
    "div",
    { class: "line" },
    make("h2", {}, `Episode ${episode.number}, ${cell.name}`),
    badge(data.kinds[cell.kind]),
    cell.alert && make("span", { class: "bad" }, cell.alert),
    quiet(joined([cell.stage, `step ${number(cell.tick)}`], ", ")),
  );
  const noPictures = `No pictures here. Any that were taken are in ${episode.folder}/episode.mcap.`;
  return [
    heading,
    cell.id === episode.went_wrong_at && make("p", { class: "why" }, episode.why),
    make("dl", { class: "facts lead" }, facts(lead)),
    cell.pictures.length ? pictureGrid(cell.pictures) : make("p", { class: "quiet" }, noPictures),
    make("dl", { class: "facts" }, facts([...cases, ...cell.facts.filter((fact) => !lead.includes(fact))])),
  ];
}

/** The cell that a key leads to from `cell`, if any. */
function neighbour(cell, key) {
  const rows = [...document.querySelectorAll(".cells:not(:empty)")];
  const faults = [...document.querySelectorAll(".cell.alert")];
  const row = cell.parentElement;
  const column = [...row.children].indexOf(cell);
  const sameColumn = (other) => other && (other.children[column] ?? other.lastChild);
  return {
    ArrowLeft: cell.previousSibling,
    ArrowRight: cell.nextSibling,
    ArrowUp: sameColumn(rows[rows.indexOf(row) - 1]),
    ArrowDown: sameColumn(rows[rows.indexOf(row) + 1]),
    Home: row.firstChild,
    End: row.lastChild,
    f: faults.find((each) => cell.compareDocumentPosition(each) & Node.DOCUMENT_POSITION_FOLLOWING) ?? faults[0],
  }[key];
}

"use strict";
// Recorded text reaches the page only as text nodes and attribute values, never as markup.
const data = JSON.parse(document.getElementById("data").textContent);
const KINDS = {
  released: "released",
  reused: "reused",
  background: "reviewed in the background",
  approved: "approved",
  corrected: "corrected",
  blocked: "blocked",
  driven: "driven",
  unanswered: "no answer",
};
const CODE = new Set(["Program", "Primitives", "Correction", "Guards", "Graph"]);
const TICK_S = 0.05;

const byId = (id) => document.getElementById(id);
const number = (value, digits = 0) => value.toLocaleString("en", { maximumFractionDigits: digits });
const compact = (value) => value.toLocaleString("en", { notation: "compact" });
const percent = (share) => `${Math.round(share * 100)}%`;
const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const words = (name) => name.replaceAll("_", " ");

function make(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat().filter(Boolean));
  return element;
}

function sized(element, side, share) {
  element.style[side] = `${100 * share}%`;
  return element;
}

const quiet = (text) => text && make("span", { class: "quiet" }, text);
const facts = (pairs) =>
  pairs.flatMap(([label, text]) => [make("dt", {}, label), make("dd", CODE.has(label) ? { class: "code" } : {}, text)]);

function totals(group) {
  const tile = (label, value, remark) =>
    make("div", { class: "card" }, make("dt", {}, label), make("dd", {}, value), make("dd", { class: "quiet" }, remark));
  const all = group.all;
  if (!all) return [tile("Episodes", number(group.episodes), "all cut short")];
  const doubts = [
    group.false_claims && `${group.false_claims} wrongly claimed`,
    group.cut_short && `${group.cut_short} more cut short`,
  ].filter(Boolean);
  const cost = group.cost_usd ? `, $${group.cost_usd.toFixed(2)} in all` : "";
  return [
    tile("Solved", `${number(all.solved)} of ${number(all.count)}`, doubts.join(", ") || "as measured"),
    tile("Teacher calls", number(all.calls, 1), "an episode"),
    tile("Tokens", (group.estimated ? "~" : "") + number(all.tokens), `an episode${cost}`),
    tile("Skip rate", ...(all.skipped === null ? ["–", "no proposal was gated"] : [percent(all.skipped), "of proposals needed no call"])),
    tile("Robot time", `${number(all.robot_time_s)} s`, "an episode, with waits"),
  ];
}

function roundedUp(value) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 2)));
  return unit * [1, 1.2, 1.6, 2, 3, 4, 6, 8, 10].find((step) => step * unit >= Math.max(value, 2));
}

function chart(title, bars, key, tick, exact, top = roundedUp(Math.max(...bars.map((bar) => bar[key])))) {
  const [first, last] = [bars[0], bars.at(-1)];
  const drawn = bars.map((bar) => {
    const which = bar.count === 1 ? `Episode ${bar.first}` : `Mean of episodes ${bar.first} to ${bar.last}`;
    const failed = bar.count - bar.solved;
    const title = `${which}: ${exact(bar[key] ?? 0)}${failed ? `, ${failed} failed` : ""}`;
    return sized(make("div", { title, class: failed && bar.count === 1 ? "failed" : "" }), "height", bar[key] / top);
  });
  const label = `${title}: ${exact(first[key] ?? 0)} at first, ${exact(last[key] ?? 0)} at the end`;
  const spans = (texts) => texts.map((text) => make("span", {}, text));
  const middle = first.count > 1 ? `means of ${first.count} episodes` : bars.some((bar) => !bar.solved) ? "episode (hatched: failed)" : "episode";
  const plot = make(
    "div",
    { class: "plot", role: "img", "aria-label": label },
    make("div", { class: "scale" }, spans([top, top / 2, 0].map(tick))),
    make("div", { class: "bars" }, drawn),
    make("div", { class: "axis" }, spans([String(first.first), middle, String(last.last)])),
  );
  return make("div", { class: "card" }, make("h2", {}, title), plot);
}

function charts(group) {
  if (!group.all) return [];
  const several = group.bars.length > 1;
  const reasons = group.reasons.flatMap(([name, count]) => [
    make("span", {}, words(name)),
    sized(make("div", {}), "width", count / group.reasons[0][1]),
    make("span", {}, number(count)),
  ]);
  return [
    several && chart("Teacher calls", group.bars, "calls", compact, (value) => number(value, 1)),
    several && chart("Tokens", group.bars, "tokens", compact, (value) => number(value)),
    several && group.all.skipped !== null && chart("Skip rate", group.bars, "skipped", percent, percent, 1),
    reasons.length && make("div", { class: "card" }, make("h2", {}, "Calls by reason"), make("div", { class: "reasons" }, reasons)),
  ].filter(Boolean);
}

const cellName = (cell) => (cell.chunk ? `chunk ${cell.chunk}` : cell.calls ? "call" : "recovery");

function showDetail(episode, cell) {
  const images = cell.images.map(([camera, src]) =>
    make("figure", {}, make("img", { src, alt: `The ${camera} camera` }), make("figcaption", {}, camera)),
  );
  const heading = make(
    "div",
    { class: "line" },
    make("h2", {}, `Episode ${episode.number}, ${cellName(cell)}`),
    make("span", { class: `badge ${cell.kind}` }, KINDS[cell.kind]),
    cell.alert && make("span", { class: "bad" }, cell.alert),
    quiet([cell.stage, `at ${number(cell.tick * TICK_S, 2)} s`].filter(Boolean).join(", ")),
  );
  const missing = make("p", { class: "quiet" }, `No images here. Any that were taken are in ${episode.folder}/episode.mcap.`);
  byId("detail").replaceChildren(
    heading,
    images.length ? make("div", { class: "images" }, images) : missing,
    make("dl", { class: "facts" }, facts(cell.facts)),
  );
}

function cellButton(episode, cell) {
  const label = [cellName(cell), KINDS[cell.kind], cell.stage, cell.alert].filter(Boolean).join(", ");
  const classes = ["cell", cell.kind, cell.calls && "called", cell.alert && "alert"].filter(Boolean).join(" ");
  const button = make("button", { class: classes, title: label, "aria-label": label, "aria-pressed": false, tabindex: -1 });
  button.addEventListener("click", () => {
    // Only the selected cell is a tab stop, so that Tab leaves the timelines in one press.
    for (const other of document.querySelectorAll('.cell[aria-pressed="true"]')) {
      Object.assign(other, { ariaPressed: "false", tabIndex: -1 });
    }
    Object.assign(button, { ariaPressed: "true", tabIndex: 0 });
    showDetail(episode, cell);
  });
  return button;
}

function episodeRow(episode) {
  const result = episode.result;
  const verdict = !result ? "cut short" : result.success ? "solved" : "failed";
  const remarks = result && [
    plural(result.teacher_calls, "call"),
    `${result.tokens_estimated ? "~" : ""}${number(result.tokens)} tokens`,
    result.end_reason !== "finished" && words(result.end_reason),
    episode.disturbance,
  ];
  return make(
    "li",
    {},
    make(
      "div",
      { class: "line" },
      make("h3", {}, `Episode ${episode.number}`),
      make("span", { class: verdict === "solved" ? "good" : "bad" }, verdict),
      result?.claimed && !result.success && make("span", { class: "bad" }, "but claimed as solved"),
      quiet([episode.folder, ...(remarks ?? [])].filter(Boolean).join(" · ")),
    ),
    [result?.error, episode.remark].map((text) => text && make("p", { class: "quiet" }, text)),
    make(
      "div",
      { class: "cells", role: "toolbar", "aria-label": `Chunks of episode ${episode.number}` },
      episode.cells.map((cell) => cellButton(episode, cell)),
    ),
  );
}

function moveSelection(event) {
  const rows = [...document.querySelectorAll(".cells:not(:empty)")];
  const row = event.target.parentElement;
  if (!rows.includes(row) || event.altKey || event.ctrlKey || event.metaKey) return;
  const column = [...row.children].indexOf(event.target);
  const inRow = (other) => other && (other.children[column] ?? other.lastChild);
  const moves = {
    ArrowLeft: event.target.previousSibling,
    ArrowRight: event.target.nextSibling,
    ArrowUp: inRow(rows[rows.indexOf(row) - 1]),
    ArrowDown: inRow(rows[rows.indexOf(row) + 1]),
    Home: row.firstChild,
    End: row.lastChild,
  };
  if (!(event.key in moves)) return;
  event.preventDefault();
  moves[event.key]?.focus();
  moves[event.key]?.click();
}

function showGroup(group) {
  const present = new Set(group.timelines.flatMap((episode) => episode.cells.map((cell) => cell.kind)));
  const kinds = Object.keys(KINDS).filter((kind) => present.has(kind));
  const some = `Showing ${group.timelines.length} of ${number(group.episodes)} episodes: the latest, failures and the first. `;
  byId("totals").replaceChildren(...totals(group));
  byId("charts").replaceChildren(...charts(group));
  byId("notes").replaceChildren(...facts(group.notes));
  byId("notes").hidden = !group.notes.length;
  byId("legend").replaceChildren(...kinds.map((kind) => make("li", { class: kind }, KINDS[kind])));
  byId("help").textContent =
    (group.timelines.length < group.episodes ? some : "") +
    "A tall chunk cost a call, and a dot marks a fault. Click one, then use the arrow keys.";
  byId("episodes").replaceChildren(...group.timelines.map(episodeRow));
  byId("detail").replaceChildren(quiet("No chunk to show."));
  document.querySelector(".cell")?.click();
}

byId("group").append(...data.groups.map((group) => new Option(`${group.name} (${number(group.episodes)})`)));
byId("group").addEventListener("change", (event) => showGroup(data.groups[event.target.selectedIndex]));
byId("episodes").addEventListener("keydown", moveSelection);
byId("problems").hidden = !data.problems.length;
byId("problems").lastChild.append(...data.problems.map((problem) => make("li", {}, problem)));
showGroup(data.groups[0]);

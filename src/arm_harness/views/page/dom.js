"use strict";
// Helpers that the report and the live view share.
// Recorded text reaches a page only as text nodes and attribute values, never as markup.

const byId = (id) => document.getElementById(id);
const number = (value, digits = 0) => value.toLocaleString("en", { maximumFractionDigits: digits });
const percent = (share) => `${Math.round(share * 100)}%`;
const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const words = (name) => name.replaceAll("_", " ");
const joined = (parts, separator) => parts.filter(Boolean).join(separator);

/** Children may be nested in arrays, and empty ones are left out. */
function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

function withAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

const make = (tag, attributes, ...children) => fill(withAttributes(document.createElement(tag), attributes), children);
const makeSvg = (tag, attributes, ...children) =>
  fill(withAttributes(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes), children);
const quiet = (text) => text && make("span", { class: "quiet" }, text);

/** The page's content policy forbids style attributes, but not this. */
function styled(element, property, value) {
  element.style.setProperty(property, value);
  return element;
}

/** The name of a kind of decision, beside its colour. */
const badge = (kind) => styled(make("span", { class: "badge", title: kind.meaning }, kind.label), "--kind", kind.colour);

/** `basis` says whether the value was measured or estimated. */
const tile = ({ label, value, remark, basis }) =>
  make(
    "div",
    { class: "card" },
    make("dt", {}, label),
    make("dd", {}, value, basis && [" ", make("span", { class: `basis ${basis === "measured" ? "" : "guessed"}` }, basis)]),
    make("dd", { class: "quiet" }, remark),
  );

const OUTCOME_LOOKS = { solved: "good", failed: "bad", unfinished: "bad" };
const outcomeLabel = (outcome) => make("span", { class: OUTCOME_LOOKS[outcome] ?? "quiet" }, outcome);

const CODE_FACTS = new Set(["Program", "Primitives", "Correction", "Guards", "Graph", "Output", "Report"]);

/** The rows of a description list, from pairs of a label and its text. */
const facts = (pairs) =>
  pairs.map(([label, text]) => [make("dt", {}, label), make("dd", CODE_FACTS.has(label) ? { class: "code" } : {}, text)]);

/** A camera's picture with its paths over it, as vectors, so that they stay thin when it is enlarged. */
function pictureWithPaths(picture, kinds) {
  const image = make("img", { src: picture.src, alt: `The ${picture.camera} camera`, width: picture.width, height: picture.height });
  return make("span", { class: "picture" }, image, pathsOver(picture, kinds), picture.tags.map((tag) => armTag(picture, tag)));
}

/** An arm's name, beside the end of its path. An arm that is out of sight has none. */
function armTag(picture, { text, colour, at: [x, y] }) {
  if (x < 0 || y < 0 || x > picture.width || y > picture.height) return null;
  const tag = styled(make("span", { class: "tag" }, text), "background", colour);
  return styled(styled(tag, "left", `${(100 * x) / picture.width}%`), "top", `${(100 * y) / picture.height}%`);
}

function pathsOver(picture, kinds) {
  const strokes = picture.paths.map(({ kind, points }) => {
    const [x, y] = points.at(-1);
    const shapes = (look) => [
      makeSvg("polyline", { ...look, points: points.join(" ") }),
      makeSvg("circle", { ...look, cx: x, cy: y, r: picture.width / 80 }),
    ];
    return [shapes({ stroke: "#000", "stroke-width": 4 }), shapes({ stroke: kinds[kind].colour, "stroke-width": 2 })];
  });
  // A pixel's centre is at a whole number.
  return makeSvg("svg", { viewBox: `-0.5 -0.5 ${picture.width} ${picture.height}`, "aria-hidden": true }, strokes);
}

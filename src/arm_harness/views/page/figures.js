// The top of the report: a group's totals and charts, and the comparisons between groups.

function perEpisode({ all, estimated }) {
  const skipping = all?.skipped === null ? ["–", "no chunk reached the gates"] : [percent(all?.skipped), "of chunks needed no call"];
  const rows = all && [
    ["Teacher calls", number(all.calls, 1), "an episode"],
    ["Tokens", (estimated ? "~" : "") + number(all.tokens), "an episode"],
    ["Skip rate", ...skipping],
    ["Robot time", `${number(all.robot_time_s)} s`, "an episode, with waits"],
  ];
  return rows?.map(([label, value, remark]) => tile({ label, value, remark }));
}

/** The top of a chart's scale: a round number whose half is round too. */
function roundedUp(value) {
  const least = Math.max(value, 2);
  const unit = 10 ** Math.floor(Math.log10(least));
  return unit * [1, 1.2, 1.6, 2, 3, 4, 6, 8, 10].find((step) => step * unit >= least);
}

function chartBar(bar, value, top, format) {
  const which = bar.count === 1 ? `Episode ${bar.first}` : `Mean of episodes ${bar.first} to ${bar.last}`;
  const failed = bar.scored - bar.solved;
  const title = joined([`${which}: ${format(value)}`, failed && `${failed} failed`, bar.missed && plural(bar.missed, "missed fault")], ", ");
  const element = make("div", { title, class: joined([failed && bar.count === 1 && "failed", bar.missed && "missed"], " ") });
  return styled(element, "height", `${(100 * value) / top}%`);
}

function axisName(bars) {
  const means = bars[0].count > 1;
  const marks = [!means && bars.some((bar) => bar.solved < bar.scored) && "hatched: failed", bars.some((bar) => bar.missed) && "dot: a miss"];
  return joined([means ? `means of ${bars[0].count} episodes` : "episode", ...marks], "; ");
}

function chart({ title, bars, key, format, formatScale = format, top }) {
  const values = bars.map((bar) => bar[key] ?? 0);
  top ??= roundedUp(Math.max(...values));
  const spans = (texts) => texts.map((text) => make("span", {}, String(text)));
  const label = `${title}: ${format(values[0])} at first, ${format(values.at(-1))} at the end`;
  const plot = make(
    "div",
    { class: "plot", role: "img", "aria-label": label },
    make("div", { class: "scale" }, spans([top, top / 2, 0].map((value) => formatScale(value)))),
    make("div", { class: "bars" }, bars.map((bar, index) => chartBar(bar, values[index], top, format))),
    make("div", { class: "axis" }, spans([bars[0].first, axisName(bars), bars.at(-1).last])),
  );
  return make("div", { class: "card" }, make("h2", {}, title), plot);
}

function reasonsChart(reasons) {
  const most = reasons[0][1];
  const rows = reasons.map(([name, count]) => [
    make("span", {}, words(name)),
    styled(make("div", {}), "width", `${(100 * count) / most}%`),
    make("span", {}, number(count)),
  ]);
  return make("div", { class: "card" }, make("h2", {}, "Calls by reason"), make("div", { class: "reasons" }, rows));
}

function charts({ all, bars, reasons }) {
  const compact = (value) => value.toLocaleString("en", { notation: "compact" });
  const byEpisode = bars.length > 1 && [
    all.calls && chart({ title: "Teacher calls", bars, key: "calls", format: (value) => number(value, 1) }),
    all.tokens && chart({ title: "Tokens", bars, key: "tokens", format: number, formatScale: compact }),
    all.skipped !== null && chart({ title: "Skip rate", bars, key: "skipped", format: percent, top: 1 }),
  ];
  return [byEpisode, reasons.length && reasonsChart(reasons)];
}

function comparisonTable({ title, heading, rows, remarks }) {
  const row = ([measure, ...texts]) =>
    make("tr", {}, make("th", { scope: "row" }, measure), texts.map((text) => make("td", {}, text)));
  const table = make(
    "table",
    {},
    make("caption", {}, title),
    make("thead", {}, make("tr", {}, heading.map((text) => make("th", { scope: "col" }, text)))),
    make("tbody", {}, rows.map(row)),
  );
  return [make("div", { class: "scrolls" }, rows.length ? table : make("h3", {}, title)), make("p", {}, remarks[0]), make("p", { class: "quiet" }, remarks.slice(1).join(" "))];
}

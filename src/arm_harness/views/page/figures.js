// The top of the report: a group's totals and charts, and the comparisons between groups.

function solvedTile(group) {
  const { scored, solved, count } = group.all;
  const remarks = [
    group.interval,
    scored < count && `${number(count - scored)} unscored`,
    group.false_claims && `${number(group.false_claims)} wrongly claimed`,
    group.unfinished && `${number(group.unfinished)} more unfinished`,
  ];
  return tile("Solved", scored ? `${number(solved)} of ${number(scored)}` : "unscored", joined(remarks, "; "));
}

function totals(group) {
  const all = group.all;
  if (!all) return tile("Episodes", number(group.episodes), "all unfinished");
  return [
    solvedTile(group),
    tile("Teacher calls", number(all.calls, 1), "an episode"),
    tile("Tokens", (group.estimated ? "~" : "") + number(all.tokens), joined(["an episode", group.cost], ", ")),
    all.skipped === null
      ? tile("Skip rate", "–", "no chunk reached the gates")
      : tile("Skip rate", percent(all.skipped), "of chunks needed no call"),
    tile("Robot time", `${number(all.robot_time_s)} s`, "an episode, with waits"),
  ];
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
  const title = joined([`${which}: ${format(value)}`, failed && `${failed} failed`], ", ");
  const element = make("div", { title, class: failed && bar.count === 1 ? "failed" : "" });
  return styled(element, "height", `${(100 * value) / top}%`);
}

function axisName(bars) {
  if (bars[0].count > 1) return `means of ${bars[0].count} episodes`;
  return bars.some((bar) => bar.solved < bar.scored) ? "episode (hatched: failed)" : "episode";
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
  return [make("div", { class: "scrolls" }, rows.length ? table : make("h3", {}, title)), make("p", { class: "quiet" }, remarks.join(" "))];
}

// The table of every group, which any column sorts.

const fromHeadline = (index) => ({
  text: ({ headline }) => headline[index].value,
  amount: ({ headline }) => headline[index].amount,
  guessed: ({ headline }) => !["", "measured"].includes(headline[index].basis),
  title: ({ headline }) => headline[index].remark,
});
const fromMeans = (key, format) => ({
  text: ({ all }) => (all?.[key] == null ? "–" : format(all[key])),
  amount: ({ all }) => all?.[key],
});
const COLUMNS = [
  { name: "Group", text: (group) => group.label, amount: (group) => group.label },
  { name: "Solved", ...fromHeadline(2) },
  { name: "Spent", ...fromHeadline(0) },
  { name: "Saved", ...fromHeadline(1) },
  { name: "Calls an episode", ...fromMeans("calls", (calls) => number(calls, 1)) },
  { name: "Skip rate", ...fromMeans("skipped", percent) },
  { name: "Episodes", text: (group) => number(group.episodes), amount: (group) => group.episodes },
];

function groupRow(group) {
  const link = make("a", { href: addressOf({ group }), title: group.name }, group.label);
  const cell = (column) => make("td", { title: column.title?.(group) ?? "" }, column.guessed?.(group) && "~ ", column.text(group));
  return make("tr", { "data-group": group.id }, make("th", { scope: "row" }, link), COLUMNS.slice(1).map(cell));
}

/** A group that lacks the figure comes last, in either order. */
function inOrder(groups, { amount }, sign) {
  const order = (a, b) => (typeof a === "string" ? a.localeCompare(b, "en", { numeric: true }) : a - b);
  const known = groups.filter((group) => amount(group) != null);
  return [...known.sort((a, b) => sign * order(amount(a), amount(b))), ...groups.filter((group) => amount(group) == null)];
}

function groupTable(groups) {
  const rows = new Map(groups.map((group) => [group, groupRow(group)]));
  const body = make("tbody", {});
  const headings = COLUMNS.map((column) => make("th", { scope: "col" }, make("button", {}, column.name)));
  const sortBy = (index) => {
    const descending = headings[index].ariaSort === "ascending";
    for (const heading of headings) heading.ariaSort = null;
    headings[index].ariaSort = descending ? "descending" : "ascending";
    fill(body, inOrder(groups, COLUMNS[index], descending ? -1 : 1).map((group) => rows.get(group)));
  };
  headings.forEach((heading, index) => heading.firstChild.addEventListener("click", () => sortBy(index)));
  sortBy(0);
  return make("table", {}, make("thead", {}, make("tr", {}, headings)), body);
}

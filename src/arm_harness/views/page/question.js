// The human teacher's controls. Buttons and clicks write the same words that can be typed at the terminal.

let openQuestion = null;

/** Sends a command to the run, and returns why it was refused, if it was. */
async function command(name, body) {
  try {
    const response = await fetch(name, { method: "POST", body: JSON.stringify(body), referrerPolicy: "origin" });
    return response.ok ? "" : await response.text();
  } catch {
    return "The run cannot be reached.";
  }
}

function addWords(text) {
  byId("line").value = joined([byId("line").value.trim(), text], "; ");
  byId("line").focus({ preventScroll: true });
}

async function send(line) {
  byId("refused").textContent = await command("answer", { question: openQuestion, line });
}

function commandButton({ name, arguments: takes, meaning, complete }) {
  const button = make("button", { type: "button", title: joined([takes, meaning], ": ") }, takes ? `${name}…` : name);
  button.addEventListener("click", () => {
    if (complete) return send(joined([byId("line").value.trim(), name], "; "));
    addWords(takes ? `${name} ` : name);
    byId("hint").textContent = `${joined([name, takes], " ")}: ${meaning}. Then press Send.`;
  });
  return button;
}

/** A click only writes the words. Nothing moves until they are sent. */
function pointAt(picture, event) {
  const frame = event.currentTarget;
  const box = frame.getBoundingClientRect();
  const shares = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
  const [u, v] = shares.map((share, axis) => Math.min(Math.floor(share * picture.size[axis]), picture.size[axis] - 1));
  // A click in another camera adds a second sight of the same spot; one in the same camera replaces the first.
  const parts = byId("line").value.split(";").map((part) => part.trim());
  const sights = parts.at(-1).startsWith("point") ? (parts.pop().slice("point".length).match(/\S+ \d+ \d+/g) ?? []) : [];
  const others = sights.filter((sight) => !sight.startsWith(`${picture.camera} `));
  byId("line").value = joined(parts, "; ");
  addWords(joined(["point", ...others, `${picture.camera} ${u} ${v}`], " "));
  frame.querySelector(".mark")?.remove();
  const mark = make("span", { class: "mark" });
  frame.append(styled(styled(mark, "left", `${100 * shares[0]}%`), "top", `${100 * shares[1]}%`));
}

function showQuestion(question) {
  // Between two questions the controls stay where they are, greyed.
  byId("question").classList.toggle("closed", !question);
  if (!question || question.id === openQuestion) return;
  openQuestion = question.id;
  byId("question").hidden = false;
  document.body.classList.add("teaching");
  const point = question.commands.find((each) => each.name === "point");
  fill(byId("commands"), question.commands.map(commandButton));
  fill(byId("fault"), question.fault);
  fill(byId("hint"), point && `Click an object in one picture or two, then press Send, to ${point.meaning}.`);
  fill(byId("refused"));
  byId("line").value = "";
}

byId("question").addEventListener("submit", (event) => {
  event.preventDefault();
  send(byId("line").value);
});

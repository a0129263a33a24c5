// The human teacher's controls. Buttons and clicks write the same words that can be typed at the terminal.

const UNSEEN_MS = 700;
// Nobody has looked at a question that is younger than this, so an answer was meant for the one before.
const HURRY_S = 30;
const draftKey = `${location.pathname}draft`;
let openQuestion = null;
let openedAtMs = 0;
let commandsShown = "";

/** Sends a command to the run, and returns why it was refused, if it was. */
async function command(name, body) {
  try {
    const response = await fetch(name, { method: "POST", body: JSON.stringify(body), referrerPolicy: "origin" });
    return response.ok ? "" : await response.text();
  } catch {
    return "The run cannot be reached.";
  }
}

const isAnswerable = () => openQuestion !== null && performance.now() - openedAtMs > UNSEEN_MS;
const draftParts = () => byId("line").value.split(";").map((part) => part.trim()).filter(Boolean);
const sightsIn = (part) => (part?.startsWith("point") && part.slice("point".length).match(/\S+ \d+ \d+/g)) || [];

function keepDraft() {
  sessionStorage.setItem(draftKey, JSON.stringify({ question: openQuestion, line: byId("line").value }));
  markSights();
}

function setDraft(parts) {
  byId("line").value = parts.join("; ");
  keepDraft();
}

/** The marks follow from the draft's words, so that they cannot disagree with what will be sent. */
function markSights() {
  for (const mark of document.querySelectorAll(".mark")) mark.remove();
  for (const [camera, ...pixel] of draftParts().flatMap(sightsIn).map((sight) => sight.split(" "))) {
    const index = picturesShown.findIndex((picture) => picture.clickable && picture.camera === camera);
    if (index < 0) continue;
    const [left, top] = pixel.map((at, axis) => `${(100 * (Number(at) + 0.5)) / picturesShown[index].size[axis]}%`);
    const mark = styled(styled(make("span", { class: "mark" }), "left", left), "top", top);
    byId("pictures").children[index].firstChild.append(mark);
  }
}

async function send(line) {
  const tooSoon = "Nothing was sent, since that came before you could see the question.";
  const refused = isAnswerable() ? await command("answer", { question: openQuestion, line }) : tooSoon;
  fill(byId("refused"), refused);
  if (refused) byId("refused").scrollIntoView({ block: "nearest" });
}

function commandButton({ name, arguments: takes, meaning, complete }) {
  const button = make("button", { type: "button", value: name }, make("b", {}, takes ? `${name}…` : name), " ", quiet(meaning));
  button.addEventListener("click", () => {
    if (complete) return send([...draftParts(), name].join("; "));
    if (!isAnswerable()) return;
    setDraft([...draftParts().filter((part) => part !== name), takes ? `${name} ` : name]);
    fill(byId("hint"), `${joined([name, takes], " ")}: ${meaning}. Then press Send.`);
    if (takes) byId("line").focus();
  });
  return button;
}

/** A click only writes the words. Nothing moves until they are sent. */
function pointAt(picture, event) {
  const box = event.currentTarget.getBoundingClientRect();
  const shares = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
  const [u, v] = shares.map((share, axis) => Math.min(Math.floor(share * picture.size[axis]), picture.size[axis] - 1));
  // A click in another camera adds a second sight of the same spot; one in the same camera replaces the first.
  const parts = draftParts();
  const sights = parts.at(-1)?.startsWith("point") ? sightsIn(parts.pop()) : [];
  const others = sights.filter((sight) => !sight.startsWith(`${picture.camera} `));
  setDraft([...parts, ["point", ...others, `${picture.camera} ${u} ${v}`].join(" ")]);
  byId("send").focus({ preventScroll: true });
}

function beginQuestion(question) {
  openedAtMs = performance.now();
  byId("question").hidden = false;
  document.body.classList.add("teaching");
  // The buttons stay while they can, and the focus stays on the same command when they cannot.
  if (JSON.stringify(question.commands) !== commandsShown) {
    commandsShown = JSON.stringify(question.commands);
    const focused = byId("commands").contains(document.activeElement) && document.activeElement.value;
    const buttons = question.commands.map(commandButton);
    fill(byId("commands"), buttons);
    if (focused) (buttons.find((each) => each.value === focused) ?? byId("line")).focus({ preventScroll: true });
  }
  const point = question.commands.find((each) => each.name === "point");
  for (const id of ["learning", "hints", "blocked"]) fill(byId(id), question[id]);
  fill(byId("context"), facts(question.facts));
  const armFirst = question.commands.some((each) => each.name === "arm") && "Before a motion, press arm and name the arm. ";
  fill(byId("hint"), armFirst, point && `Click an object in one picture or two, then press Send, to ${point.meaning}.`);
  fill(byId("refused"));
  const draft = JSON.parse(sessionStorage.getItem(draftKey));
  setDraft(draft?.question === question.id ? [draft.line] : []);
}

function showTimeLeft(question) {
  const seconds = Math.floor(question?.left_s ?? 0);
  const clock = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
  const hurry = question && seconds < HURRY_S;
  fill(byId("left"), question ? `${clock} left to answer, or the episode ends.` : "The arm is at work.");
  byId("left").className = hurry ? "bad" : "quiet";
  if (byId("hurry").hasChildNodes() !== Boolean(hurry)) fill(byId("hurry"), hurry && "The time to answer is nearly up.");
  document.title = joined([question && `Answer within ${clock}`, "arm-harness live"], " · ");
}

function showQuestion(question) {
  const isNew = question && question.id !== openQuestion;
  openQuestion = question?.id ?? null;
  if (isNew) beginQuestion(question);
  // Between two questions the controls stay where they are, greyed. Disabling them would drop the focus.
  byId("question").classList.toggle("closed", !isAnswerable());
  showTimeLeft(question);
}

byId("line").addEventListener("input", keepDraft);
byId("question").addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault());
byId("question").addEventListener("submit", (event) => {
  event.preventDefault();
  send(byId("line").value);
});

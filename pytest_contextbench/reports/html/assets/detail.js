// One attempt, unpacked and built only when it is opened.
function unpack(name) {
  const packed = atob(byId(`pack-${name}`).textContent);
  const bytes = new Blob([Uint8Array.from(packed, (letter) => letter.charCodeAt(0))]);
  return new Response(bytes.stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

let systemPrompts;
async function detailOf(row) {
  systemPrompts ??= unpack("prompts");
  const detail = (await unpack(Math.floor(row.place / index.packSize)))[row.place % index.packSize];
  return { ...detail, row, system: (await systemPrompts)[detail.system], turns: detail.turns ?? [] };
}

const part = (title, ...body) => body.some(Boolean) && element("div", "", element("h3", "", title), ...body);
const text = (content) => content && element("p", "text", content);
const quoted = (content) => content && element("pre", "", content);
const muted = (content) => element("p", "muted", content);
const folded = (title, content) => content && element("details", "prompt", element("summary", "", title), quoted(content));
const message = (role, content) => content && element("div", `message${role === "user" ? " user" : ""}`, element("small", "", role), text(content));

function callView(call) {
  const fault = call.error && statusTag("error");
  const summary = element("summary", "", element("b", "", call.name), " ", fault, fault && " ", call.args);
  const view = element("details", "call", summary);
  if (call.steps.length) {
    view.append(element("div", "subagent", element("small", "", "Subagent"), stepsView(call.steps)));
    view.open = true;
  }
  view.append(quoted(call.result === null ? "(no result was recorded)" : call.result || "(empty)"));
  return view;
}

function stepsView(steps, start = 1) {
  const list = Object.assign(element("ol", "steps"), { start });
  for (const step of steps) {
    const kind = step.summary ? "Summary of the conversation" : step.calls.length ? "Model call" : "Reply";
    const label = element("small", "", kind, step.time && ` · ${step.time}`);
    list.append(element("li", "", label, text(step.text), ...step.calls.map(callView)));
  }
  return list;
}

const isConversation = ({ turns }) => turns.length > 1 || turns[0]?.history.length > 0;

// A lone prompt is folded, since it is the question again, perhaps with its suite's instructions.
const promptView = (detail, turn) => (isConversation(detail) ? message("user", turn.prompt) : folded("Prompt as sent", turn.prompt));

function trajectoryView(detail) {
  if (!detail.turns.length) return [muted("No trajectory was saved for this attempt.")];
  const turns = detail.turns.flatMap((turn) => [promptView(detail, turn), stepsView(turn.steps, turn.first)]);
  return [folded("System prompt", detail.system), ...turns];
}

function askedView({ row }) {
  const question = index.texts[row.question];
  return part("Question", question && element("p", "text question", question));
}

function questionView(detail) {
  if (!isConversation(detail)) return askedView(detail);
  const messages = detail.turns.flatMap(({ history, prompt, answer }) => [...history, ["user", prompt], ["assistant", answer]]);
  return part("Conversation", ...messages.map((each) => message(...each)));
}

function expectedView({ expected, rubric }) {
  if (!expected) return null;
  const keys = expected.length ? expected.map(quoted) : [muted("There is no expected answer; it is graded by the rubric only.")];
  const criteria = expected.length ? folded("Its own rubric", rubric) : quoted(rubric);
  return part(expected.length > 1 ? "Expected, any one of" : "Expected", ...keys, criteria);
}

// An attempt with no key, such as an imported one, may be graded on its work, and then it lacks nothing.
function answerView({ answer, expected, row }) {
  if (answer !== null) return part("Answer", quoted(answer.trim() ? answer : "(empty)"));
  return expected && row.status === "failed" && part("Answer", muted("Missing: the agent gave none."));
}

function chainView([head, ...hops]) {
  const line = (tag, cells) => element("tr", "", ...cells.map((cell) => element(tag, "", cell)));
  return head && element("table", "chain", line("th", head), ...hops.map((cells) => line("td", cells)));
}

function causeView(detail) {
  const { status, cause } = detail.row;
  const why = { failed: `Cause: ${words(cause)}`, error: `Error, not a wrong answer: ${words(cause)}` }[status];
  const unexplained = cause === "unexplained" && "No known kind of mistake explains this answer.";
  return part(
    why ?? "Note",
    text(detail.cause || unexplained),
    chainView(detail.chain),
    quoted(detail.notes),
    detail.message !== detail.cause && quoted(detail.message),
    quoted(detail.traceback),
  );
}

function figuresView(detail) {
  const figures = detail.figures.map(([name, value, aside]) =>
    element("div", "", element("dt", "", name), element("dd", "", element("b", "", value), element("small", "", aside))),
  );
  return element("dl", "figures", ...figures);
}

function aboutView({ row, url }) {
  const labels = [row.suite, words(row.category), words(row.type), row.difficulty, `trial ${row.trial}`, row.run].filter(Boolean);
  const about = element("p", "about", statusTag(row.status), modelName(row.model), element("small", "", labels.join(" · ")));
  if (url) about.append(Object.assign(element("a", "", "Open in LangSmith"), { href: url, target: "_blank", rel: "noreferrer" }));
  return about;
}

const purposeView = (detail) => part("What it tests", text(detail.description));

const verdictViews = (detail) => [
  part("The expected answer is disputed", text(detail.key)),
  causeView(detail),
  part(`Rationale of the judge${detail.judge ? ` (${detail.judge})` : ""}`, text(detail.rationale)),
  part("Files at the end", quoted(detail.turns.at(-1)?.files)),
];

function detailView(detail) {
  return element(
    "article",
    "",
    aboutView(detail),
    figuresView(detail),
    purposeView(detail),
    questionView(detail),
    element("div", "pair", expectedView(detail), answerView(detail)),
    ...verdictViews(detail),
    siblingsView(detail.row),
    part("Trajectory", ...trajectoryView(detail)),
    part("Output", ...detail.output.map((each) => folded(...each))),
  );
}

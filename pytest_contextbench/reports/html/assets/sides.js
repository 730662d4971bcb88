// One case across models, variants and trials, and two of its attempts side by side.
const siblingsOf = (row) => everyRow.filter((other) => other.group === row.group);

// The most telling other attempt: one that was scored and ended differently, by the same model if there is one.
function counterpart(row) {
  const scored = (other) => ["passed", "failed"].includes(other.status);
  const interest = (other) => 4 * scored(other) + 2 * (other.status !== row.status) + (other.model === row.model);
  return siblingsOf(row).filter((other) => other !== row).sort((a, b) => interest(b) - interest(a))[0];
}

const nameView = (row) => element("span", "name", modelName(row.model), repeated && element("small", "", `trial ${row.trial}`), row.run && element("small", "", row.run));

function siblingsView(row, beside) {
  const siblings = siblingsOf(row);
  if (siblings.length < 2) return null;
  const lines = siblings.map((other) => {
    const action = other === row ? "this one" : other === beside ? "beside it" : "Compare";
    const cells = [statusTag(other.status), nameView(other), element("span", "said", other.answer || words(other.cause)), element("small", "action", action)];
    if (other === row || other === beside) return element("div", "", ...cells);
    const button = element("button", "", ...cells);
    button.addEventListener("click", () => go({ beside: other.id }, { push: !beside }));
    return button;
  });
  return part(`The ${siblings.length} attempts at this case`, element("div", "siblings", ...lines));
}

// Why two steps are not the same, or null. What a model says beside its calls varies too much to count.
function difference(one, other) {
  if (!one || !other) return "Only one of them continues.";
  if (one.asked !== other.asked) return one.asked && other.asked ? "The calls differ." : "One replies, and the other calls a tool.";
  if (one.delegated !== other.delegated) return "Their subagents made different calls.";
  return one.got === other.got ? null : "The same calls got different results.";
}

const inPairs = (one = [], other = []) => Array.from({ length: Math.max(one.length, other.length) }, (_, n) => [one[n], other[n]]);

// Steps are paired by their place in a turn, so the two line up again at each prompt.
function alignedView(details) {
  const lines = [];
  let parting = null;
  const add = (views, reason, place) => {
    if (reason && !parting) {
      parting = element("p", "parting", `The trajectories diverge at ${place}. ${reason}`);
      lines.push(parting);
    }
    const cells = views.map((view, side) => element("div", "", view && nameView(details[side].row), view));
    lines.push(element("div", parting ? "line" : "line same", ...cells));
  };
  for (const [count, turns] of inPairs(details[0].turns, details[1].turns).entries()) {
    const reason = turns.includes(undefined) ? "Only one of them continues." : turns[0].given !== turns[1].given && "They were sent different messages.";
    // A changed template would otherwise hide where the work itself parts.
    const opening = count === 0 && reason;
    if (opening) lines.push(muted("Their first prompts differ."));
    add(turns.map((turn, side) => turn && promptView(details[side], turn)), !opening && reason, `prompt ${count + 1}`);
    for (const [n, steps] of inPairs(turns[0]?.steps, turns[1]?.steps).entries()) {
      const views = steps.map((step, side) => step && stepsView([step], turns[side].first + n));
      add(views, difference(...steps), `step ${turns.find(Boolean).first + n}`);
    }
  }
  if (!parting) {
    const [one, other] = details.map(({ turns }) => JSON.stringify(turns.map((turn) => turn.answer)));
    lines.unshift(element("p", "parting", "Both made the same calls.", one !== other && " Their replies differ."));
  }
  return element("div", "aligned", ...lines);
}

const columns = (className, views) => views.some(Boolean) && element("div", className, ...views.map((view) => view || element("div", "")));

function setupView(details) {
  const [one, other] = details;
  const tools = one.tools && other.tools && one.tools !== other.tools && part("The tool definitions differ", muted("contextbench compare shows how."));
  if (one.system === other.system || !one.turns.length || !other.turns.length) return [tools];
  const own = details.map(({ row, system }, side) => {
    const theirs = new Set(details[1 - side].system.split("\n"));
    const lines = system.split("\n").filter((line) => !theirs.has(line)).join("\n");
    return element("div", "", nameView(row), quoted(lines) || muted("No lines that the other lacks."));
  });
  return [part("The system prompts differ, in these lines", columns("line", own)), tools];
}

function sidesView(details) {
  const [one, other] = details;
  // The case may have been edited between two runs.
  const shared = one.row.question === other.row.question && one.row.key === other.row.key;
  const caseViews = (detail) => [askedView(detail), expectedView(detail)];
  const sides = details.map((detail) =>
    element("div", "side", aboutView(detail), figuresView(detail), ...(shared ? [] : caseViews(detail)), answerView(detail), ...verdictViews(detail)),
  );
  const trajectories = details.every(({ turns }) => turns.length)
    ? alignedView(details)
    : columns("line", details.map((detail) => element("div", "", nameView(detail.row), ...trajectoryView(detail))));
  return element(
    "article",
    "",
    purposeView(one),
    ...(shared ? caseViews(one) : []),
    columns("sides", sides),
    ...setupView(details),
    part("Trajectories", trajectories),
    siblingsView(one.row, other.row),
  );
}

// One attempt, unpacked and built only when it is opened.
async function unpack(place) {
  const packed = atob(byId(`pack-${Math.floor(place / index.packSize)}`).textContent);
  const bytes = new Blob([Uint8Array.from(packed, (letter) => letter.charCodeAt(0))]);
  const pack = await new Response(bytes.stream().pipeThrough(new DecompressionStream("gzip"))).json();
  return pack[place % index.packSize];
}

function callView(call) {
  const fault = call.error && statusTag("error");
  const summary = element("summary", "", element("b", "", call.name), " ", fault, fault && " ", call.args);
  const view = element("details", "call", summary);
  if (call.steps.length) {
    view.append(element("div", "subagent", element("small", "", "Subagent"), stepsView(call.steps)));
    view.open = true;
  }
  view.append(element("pre", "", call.result === null ? "(the tool never returned)" : call.result || "(empty)"));
  return view;
}

function stepsView(steps) {
  const list = element("ol", "steps");
  for (const step of steps) {
    const kind = step.summary ? "Summary of the conversation" : step.calls.length ? "Model call" : "Reply";
    const text = step.text && element("p", "text", step.text);
    list.append(element("li", "", element("small", "", `${kind} · ${step.time}`), text, ...step.calls.map(callView)));
  }
  return list;
}

function trajectoryView(turns) {
  if (!turns?.length) return [element("p", "muted", "No trajectory was saved for this attempt.")];
  return turns.flatMap(({ prompt, steps }, number) => {
    const summary = element("summary", "", turns.length > 1 ? `Prompt ${number + 1}` : "Prompt");
    return [element("details", "prompt", summary, element("pre", "", prompt)), stepsView(steps)];
  });
}

function aboutView(row, detail) {
  const labels = [detail.suite, row.category, row.type, row.difficulty, `trial ${row.trial}`].filter(Boolean);
  const about = element("p", "about", statusTag(row.status), modelName(row.model), element("small", "", labels.join(" · ")));
  if (detail.url) {
    const link = element("a", "", "Open in LangSmith");
    about.append(Object.assign(link, { href: detail.url, target: "_blank", rel: "noreferrer" }));
  }
  return about;
}

function detailView(row, detail) {
  const part = (title, ...body) => body.some(Boolean) && element("div", "", element("h3", "", title), ...body);
  const text = (content) => content && element("p", "text", content);
  const quoted = (content) => content !== null && element("pre", "", content || "(empty)");
  const figures = detail.figures.map(([name, value, aside]) =>
    element("div", "", element("dt", "", name), element("dd", "", element("b", "", value), element("small", "", aside))),
  );
  const why = { failed: `Cause: ${words(row.cause)}`, error: `Error, not a wrong answer: ${row.cause}` }[row.status];
  const unexplained = row.cause === "unexplained" && !detail.cause && "No known slip accounts for this answer.";
  const chain = detail.chain && element("pre", "chain", detail.chain);
  const message = detail.message && detail.message !== detail.cause && quoted(detail.message);
  return element(
    "article",
    "",
    aboutView(row, detail),
    element("dl", "figures", ...figures),
    part("Question", text(index.questions[row.question])),
    element("div", "pair", part("Expected", quoted(detail.expected)), part("Answer", quoted(detail.answer))),
    part("The key is disputed", text(detail.key)),
    part(why ?? "Note", text(detail.cause || unexplained), chain, message),
    part(`Rationale of the judge (${detail.judge})`, text(detail.rationale)),
    part("Trajectory", ...trajectoryView(detail.turns)),
  );
}

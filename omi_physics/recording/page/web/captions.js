// The texts around the view: the facts, the notices, the legend and the clock.

/** Writes what does not change as the run plays, and marks the baseline's samples. */
function describeRun(run) {
  const { joints, tracks, ghost, notices } = run;
  const facts = [
    counted(run.recorded, "moving body", "moving bodies"),
    joints.length && counted(joints.length, "joint"),
    tracks.last && seconds(run, tracks.time.at(-1)),
  ];
  byId("facts").textContent = facts.filter(Boolean).join(" · ");
  Object.assign(byId("notice"), { textContent: notices.join("\n"), hidden: !notices.length });
  byId("scrub").max = tracks.last;
  byId("transport").hidden = !tracks.last;
  byId("earlier").hidden = byId("later").hidden = !ghost;
  for (const frame of ghost?.frames.length <= MOST_SAMPLE_MARKS ? ghost.frames : []) {
    byId("marks").appendChild(element("i")).style.left = `${(100 * frame) / tracks.last}%`;
  }
}

/** Returns what the legend says of the baseline at a frame. */
function baselineCaption({ ghost }, frame, ghostCount) {
  if (ghost.at(frame) < 0) return "Baseline: no sample at this step. [ and ] go to one";
  if (!ghostCount) return "Baseline: the same at this step";
  return `Baseline: ${counted(ghostCount, "body differs", "bodies differ")}`;
}

/** Explains the ghost, and the colours of the areas and routes that are shown. */
function showLegend(run, shown, frame, ghostCount) {
  const { areas, routes } = run.annotations;
  const entries = new Set([
    ...(shown.ghost ? [{ label: baselineCaption(run, frame, ghostCount), kind: "ghost" }] : []),
    ...(shown.areas ? areas.filter(({ count }) => count).map(({ kind }) => AREAS[kind]) : []),
    ...(shown.routes ? routes.map(({ arrives }) => ROUTES[arrives]) : []),
  ]);
  const rows = [...entries].map(({ label, colour = "", kind }) => {
    const [row, swatch] = [element("li", label), element("i", "", kind)];
    swatch.style.backgroundColor = colour;
    row.prepend(swatch);
    return row;
  });
  byId("legend").replaceChildren(...rows);
}

/** Shows a frame on the timeline and the clock. */
function showClock(run, frame, playing) {
  const { step, time } = run.tracks;
  byId("scrub").value = frame;
  byId("play").classList.toggle("playing", playing);
  byId("clock").textContent = `${seconds(run, time[frame])}   step ${step[frame]} / ${step.at(-1)}`;
}

/** Says that the step shown is not the one that was asked for, or takes that back if it is. */
function noteStep(asked, shown) {
  const text = `Step ${asked} has no frame in this page. This is step ${shown}.`;
  byId("note").textContent = asked === shown ? "" : text;
}

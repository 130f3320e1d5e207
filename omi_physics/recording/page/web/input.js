// Ties the keys, the buttons and the pointer to the player.

const KEY_TURN = 10 / DEGREES; // rad, for one press
const KEY_PAN = 0.15; // of half the view's height
const KEY_DOLLY = 1.2;
const CLICK_PIXELS = 4; // a pointer that moves further is dragged
const ANCHOR_PIXELS = 8; // a click this near a joint's anchor is on it

/** Returns what each key does, by its name in lower case. An action is told if Shift is down. */
function keyActions(player) {
  const { stage, findings } = player;
  const move = (right, up) => (shift) =>
    shift ? stage.pan(right * KEY_PAN, up * KEY_PAN) : stage.orbit(right * KEY_TURN, up * KEY_TURN);
  return {
    " ": () => player.playOrPause(),
    arrowleft: () => player.seek(player.frame - 1),
    arrowright: () => player.seek(player.frame + 1),
    home: () => player.seek(0),
    end: () => player.seek(Infinity),
    "[": () => player.seekSample(-1),
    "]": () => player.seekSample(1),
    n: () => findings.move(1),
    p: () => findings.move(-1),
    f: () => player.frameSelection(),
    w: move(0, 1),
    a: move(-1, 0),
    s: move(0, -1),
    d: move(1, 0),
    "+": () => stage.dolly(1 / KEY_DOLLY),
    "=": () => stage.dolly(1 / KEY_DOLLY),
    "-": () => stage.dolly(KEY_DOLLY),
    "/": () => {
      byId("find").focus();
      byId("find").select();
    },
  };
}

/** Listens to the keys, and to the controls that do the same. */
function listenToControls(player) {
  const actions = keyActions(player);
  const keys = { play: " ", back: "arrowleft", forward: "arrowright", earlier: "[", later: "]" };
  for (const [id, key] of Object.entries(keys)) byId(id).onclick = actions[key];
  byId("scrub").oninput = ({ target }) => player.seek(target.valueAsNumber);
  byId("toggles").onchange = player.invalidate;
  addEventListener("keydown", (event) => {
    const { key = "", target } = event; // a choice from a list of suggestions has no key
    const inField = target.matches("#find, select");
    if (key === "Escape") {
      if (inField) target.blur();
      return target.matches("select") || player.select(-1);
    }
    // Someone who tabbed to a control expects the space bar to work that control.
    const own = key === " " && target.matches("button, summary, [type=checkbox]");
    // Some keyboards have their brackets on AltGr, which also reports Ctrl and Alt.
    const shortcut = event.metaKey || event.ctrlKey !== event.altKey;
    const action = actions[key.toLowerCase()];
    if (own || inField || shortcut || !action) return;
    event.preventDefault();
    action(event.shiftKey);
  });
  addEventListener("click", ({ target, detail }) => {
    const byPointer = detail > 0 && target.closest("button:not([role]), label, summary");
    if (byPointer) setTimeout(() => document.activeElement.blur());
  });
}

/** Returns the joint that has an anchor under a pointer event, or -1. */
function jointUnder({ run, figures, stage }, { offsetX, offsetY }) {
  const isUnder = (pixel) =>
    pixel && Math.hypot(pixel[0] - offsetX, pixel[1] - offsetY) <= ANCHOR_PIXELS;
  return run.joints.findIndex((_, joint) =>
    figures.anchorsOf(joint).some((anchor) => isUnder(stage.pixelOf(anchor))),
  );
}

/** Listens to the pointer in the view, and to the view's size. */
function listenToView(player) {
  const { stage, figures, walls } = player;
  let pressed;
  stage.controls.addEventListener("change", player.invalidate);
  stage.canvas.addEventListener("pointerdown", (event) => (pressed = event));
  stage.canvas.addEventListener("click", (event) => {
    const dragged = Math.hypot(event.x - pressed.x, event.y - pressed.y) > CLICK_PIXELS;
    if (dragged || event.detail > 1) return; // the first click of two may have resized the view
    const joint = player.shown.joints ? jointUnder(player, event) : -1;
    player.select(joint < 0 ? figures.pick(stage.rayThrough(event), walls.items) : -1, joint);
  });
  stage.canvas.addEventListener("dblclick", () => player.frameSelection());
  new ResizeObserver(() => {
    stage.resize();
    player.invalidate();
  }).observe(stage.canvas);
}

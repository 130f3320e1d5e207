// Makes elements and formats numbers. Users' names only ever go into the page as text.

const byId = (id) => document.getElementById(id);
const element = (tag, textContent = "", className = "") =>
  Object.assign(document.createElement(tag), { textContent, className });

/** Formats a number to so many decimals, with no sign on a zero. */
const fixed = (value, digits) => value.toFixed(digits).replace(/^-(?=[0.]*$)/, "");
const triple = ({ x, y, z }, digits, unit) =>
  [x, y, z].map((value) => fixed(value, digits)).join(",  ") + unit;
const counted = (count, one, many = `${one}s`) =>
  `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

/** Formats a value in a unit, such as "°" or "m/s". */
const measured = (value, unit) =>
  unit === "°" ? `${fixed(value, 1)}°` : `${fixed(value, 3)} ${unit}`;

/** Formats a time with enough decimals to tell one step of a run from the next. */
function seconds({ tracks }, time) {
  const dt = tracks.time.at(-1) / tracks.step.at(-1) || 1;
  return `${time.toFixed(Math.max(2, Math.ceil(-Math.log10(dt) - 1e-6)))} s`;
}

/** Returns a row for a list that is one stop of the Tab key. A click leaves the list in focus. */
function listRow(list, index, choose) {
  const row = Object.assign(element("button"), { id: `${list.id}-${index}`, tabIndex: -1 });
  row.role = "option";
  row.onclick = () => {
    list.focus({ preventScroll: true });
    choose(index);
  };
  return row;
}

/** Calls `move` with -1 or 1 when ↑ or ↓ is pressed in a list, and with 0 for Enter. */
function listKeys(list, move) {
  list.onkeydown = (event) => {
    const by = { ArrowUp: -1, ArrowDown: 1, Enter: 0 }[event.key];
    if (by === undefined) return;
    event.preventDefault();
    move(by);
  };
}

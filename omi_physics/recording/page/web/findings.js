// The list of a check's or an audit's findings.

/** Lists the markers of the annotations. `current` is the index of the one gone to, or -1. */
class FindingList {
  current = -1;

  /** `go` is called with the index of a finding that is chosen. */
  constructor({ heading, markers }, go) {
    Object.assign(this, { markers, go, box: byId("findings") });
    byId("report").hidden = !heading && !markers.length;
    byId("heading").textContent = heading || "Findings";
    const notes = markers.filter(({ severity }) => severity === "info").length;
    const counts = [counted(markers.length - notes, "finding"), notes && counted(notes, "note")];
    byId("finding-count").textContent = `· ${counts.filter(Boolean).join(", ")}`;
    this.box.hidden = !markers.length;
    this.rows = markers.map((marker, index) => this.box.appendChild(this.#row(marker, index)));
    listKeys(this.box, (by) => this.move(by));
  }

  /** Goes to the finding so many rows on from the current one. */
  move(by) {
    const index = Math.max(0, Math.min(this.current + by, this.markers.length - 1));
    if (this.markers.length) this.go(index);
  }

  /** Marks a finding as the current one, or none for -1. */
  mark(index) {
    if (this.current >= 0) this.rows[this.current].ariaSelected = false;
    this.current = index;
    if (index < 0) return;
    const row = this.rows[index];
    row.ariaSelected = true;
    row.scrollIntoView({ block: "nearest" });
    this.box.setAttribute("aria-activedescendant", row.id);
  }

  #row({ title, message, severity, name, step, amount, allowance }, index) {
    const row = listRow(this.box, index, this.go);
    const line = (className, ...parts) =>
      element("span", parts.filter(Boolean).join(" · "), className);
    row.append(
      element("span", index + 1, `number ${severity}`),
      line("title", title, severity !== "error" && severity),
      line("where", name, step !== null && `step ${step}`),
      line("amount", amount),
      line("allowance", allowance && `allowed ${allowance}`),
      line("message", message),
    );
    return row;
  }
}

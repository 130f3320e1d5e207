// The field in which a body or a joint is chosen by its name.

const MATCHES_LISTED = 5;

/** Returns a name without its case, its accents and the spaces around it. */
const plain = (name) => name.trim().normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

/** Selects a name as soon as it is typed in full, and on Enter the only one that has the text. */
class Finder {
  #typing = false;

  /** `select` is called with a body and a joint, one of which is -1. */
  constructor({ bodies, joints }, select) {
    Object.assign(this, { select, field: byId("find") });
    const taken = new Set(bodies.map(({ name }) => name));
    this.choices = [
      ...bodies.map(({ name }, body) => ({ name, body, joint: -1 })),
      ...joints.map(({ name }, joint) => ({
        name: taken.has(name) ? `${name} (joint)` : name,
        body: -1,
        joint,
      })),
    ];
    for (const { name } of this.choices) byId("names").append(new Option("", name));
    // Not on "change": that comes as a click elsewhere begins, and would move what is clicked.
    this.field.oninput = () => this.#typed();
    this.field.onkeydown = ({ key }) => {
      if (key === "Enter") this.#entered();
    };
  }

  /** Returns the choice with exactly this name, or undefined. */
  named(name) {
    return this.choices.find((choice) => choice.name === name);
  }

  /** Shows the name of what is selected. */
  show(body, joint) {
    if (this.#typing) return;
    const choice = this.choices.find((each) => each.body === body && each.joint === joint);
    this.field.value = choice?.name ?? "";
    byId("hint").textContent = "";
  }

  #typed() {
    const choice = this.named(this.field.value);
    byId("hint").textContent = "";
    this.#typing = true;
    if (choice || !this.field.value) this.select(choice?.body ?? -1, choice?.joint ?? -1);
    this.#typing = false;
  }

  #entered() {
    const text = plain(this.field.value);
    if (!text) return this.field.blur();
    const tests = [
      (name) => name === this.field.value,
      (name) => plain(name) === text,
      (name) => plain(name).includes(text),
    ];
    const lists = tests.map((test) => this.choices.filter(({ name }) => test(name)));
    const matches = lists.find((list) => list.length) ?? [];
    if (matches.length === 1) {
      this.select(matches[0].body, matches[0].joint);
      return this.field.blur();
    }
    const names = matches.slice(0, MATCHES_LISTED).map(({ name }) => name);
    if (matches.length > MATCHES_LISTED) names.push("…");
    byId("hint").textContent = matches.length
      ? `${matches.length} names match: ${names.join(", ")}`
      : "No body or joint has that name.";
  }
}

/** A program that pays some orders, each once, and the ways in which a person or a model rewrites it. */

/** xorshift32, so that a seed gives the same rewrites on every machine. */
export function dice(seed) {
  let state = Math.imul(seed, 0x9e3779b1) || 1;
  const next = () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
  const below = (count) => Math.floor(next() * count);
  return { chance: (odds) => next() < odds, below, pick: (list) => list[below(list.length)] };
}

const FORMS = {
  plain: (orders, pay) => orders.map((order) => `await ${pay(order)};`).join("\n"),
  loop: (orders, pay) => `for (const order of [${orders}]) await ${pay("order")};`,
  together: (orders, pay) => `await Promise.all([${orders}].map((order) => ${pay("order")}));`,
  retry: (orders, pay) =>
    `for (const order of [${orders}]) for (let tries = 1; ; tries++) try { await ${pay("order")}; break } catch (error) { if (tries === 3) throw error }`,
};
const OTHER_CODE = [
  "Date.now();",
  "crypto.randomUUID();",
  "console.log(1);",
  "await tools.look();",
  "await new Promise((r) => setTimeout(r, 1));",
];

export class PayingProgram {
  /** Each is `{ id, statements }`. A statement is `{ orders, form }`, or `{ code }`. */
  steps = [];
  #dice;
  #pay;
  #removed = [];
  #names = 0;
  #orders = 0;

  /** `pay` gives the expression that pays an order. */
  constructor(dice, pay) {
    this.#dice = dice;
    this.#pay = pay;
    for (let count = 0; count < 2; count++) this.#insertStep([this.#newPayment()]);
  }

  get orders() {
    return this.steps.flatMap(({ statements }) => statements.flatMap(({ orders }) => orders ?? []));
  }

  get text() {
    const codeOf = ({ code, orders, form }) => code ?? FORMS[form](orders, this.#pay);
    return this.steps.map(({ id, statements }) => `// %% ${id}\n${statements.map(codeOf).join("\n")}\n`).join("");
  }

  mend() {
    for (const step of this.steps) step.statements = step.statements.filter(({ code }) => code !== "typo;");
  }

  /** Returns the name of the rewrite. One that finds nothing to change is passed over. */
  rewrite(wanted) {
    const { pick, below, chance } = this.#dice;
    const { steps } = this;
    const at = below(steps.length);
    const step = steps[at];
    const { statements } = step;
    const payment = pick(statements.filter(({ orders }) => orders));
    const put = (statement, into = pick(steps).statements) => into.splice(below(into.length + 1), 0, statement);
    const takeSome = (list) => list.splice(below(list.length), 1)[0];
    const rewrites = {
      split: () =>
        statements.length > 1 &&
        steps.splice(at + 1, 0, this.#newStep(statements.splice(1 + below(statements.length - 1)))),
      splitLoop: () => payment?.orders.length > 1 && put({ ...payment, orders: payment.orders.splice(1) }, statements),
      merge: () => at > 0 && steps[at - 1].statements.push(...steps.splice(at, 1)[0].statements),
      moveStep: () => this.#insertStep(steps.splice(at, 1)[0]),
      moveCode: () => statements.length > 0 && put(takeSome(statements)),
      rename: () => Object.assign(step, this.#newStep(statements)),
      reorder: () => statements.reverse() && payment?.orders.reverse(),
      reform: () => payment && Object.assign(payment, { form: pick(Object.keys(FORMS)) }),
      otherCode: () => (statements.length > 5 ? this.#dropOtherCode(step) : put({ code: pick(OTHER_CODE) })),
      typo: () => chance(0.5) && put({ code: "typo;" }),
      add: () => put(this.#newPayment()),
      remove: () => steps.length > 1 && this.#removed.push(...steps.splice(at, 1)),
      putBack: () => this.#removed.length > 0 && this.#insertStep(takeSome(this.#removed)),
    };
    const name = wanted ?? pick(Object.keys(rewrites));
    const before = this.text;
    rewrites[name]();
    return this.text === before ? this.rewrite() : name;
  }

  #dropOtherCode(step) {
    step.statements = step.statements.filter(({ orders }) => orders);
  }

  #newPayment() {
    const { below, pick } = this.#dice;
    return { orders: Array.from({ length: 1 + below(3) }, () => ++this.#orders), form: pick(Object.keys(FORMS)) };
  }

  #newStep(statements) {
    return { id: `s${++this.#names}`, statements };
  }

  #insertStep(step) {
    this.steps.splice(this.#dice.below(this.steps.length + 1), 0, Array.isArray(step) ? this.#newStep(step) : step);
  }
}

/** Which steps an edit cannot affect, judged from the text alone, so that the engine is not its own judge. */
import { same } from "./programs.ts";

/** They depend on each other and share a helper with the random steps, but use none of those steps' names. */
const BYSTANDERS = [
  { esg: "const own = [{ v: 1 }], rate = { v: 2 }", plain: "own = [{ v: 1 }], rate = { v: 2 }" },
  same("leaf(own).v += await tools.double(rate.v)"),
  same("own.push(rate); console.log(JSON.stringify(own))"),
].map((step, at) => ({ ...step, id: `bystander_${at}` }));

/** Puts a bystander after every second step, and the rest at the end. */
export function withBystanders(steps) {
  const left = [...BYSTANDERS];
  return [...steps.flatMap((step, at) => (at % 2 ? [step, ...left.splice(0, 1)] : [step])), ...left];
}

const readsOutside = ({ esg }) => /\bfs\.|tools\.price/.test(esg);
const changesBuiltIn = ({ esg }) => /\b(Array|Object)\.prototype\b/.test(esg);

/** The ids of the bystanders, and of the steps above the first one that the edit or the outside may have changed. */
export function mustBeSpared(before, steps, replayed) {
  const first = steps.findIndex(
    (step, at) =>
      step.id !== before.steps[at]?.id ||
      step.esg !== before.steps[at].esg ||
      step.id === replayed ||
      before.failed.includes(step.id) ||
      readsOutside(step),
  );
  const above = first < 0 ? steps : steps.slice(0, first);
  const bystanders = [...before.steps, ...steps].some(changesBuiltIn) ? [] : BYSTANDERS;
  return ["helpers", "start", ...[...above, ...bystanders].map(({ id }) => id)];
}

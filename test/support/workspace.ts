import { readdirSync, readFileSync } from "node:fs";

export { open, programOf, ranIn, stepOf } from "./effects.ts";

/** Names the steps s1, s2 and so on. */
export const numbered = (steps) => Object.fromEntries(steps.map((source, at) => [`s${at + 1}`, source]));

export const printedIn = (report) => report.steps.map((step) => step.stdout).join("");

/** The living processes that `parent` started, as Linux lists them. */
export function childrenOf(parent = process.pid) {
  try {
    const lists = readdirSync(`/proc/${parent}/task`).map((task) =>
      readFileSync(`/proc/${parent}/task/${task}/children`, "utf8"),
    );
    return lists.join(" ").split(" ").filter(Boolean).map(Number).filter(isAlive);
  } catch {
    return [];
  }
}

/** Under bubblewrap a sandbox is three processes, of which Node is the last. */
export const descendantsOf = (parent = process.pid) =>
  childrenOf(parent).flatMap((pid) => [pid, ...descendantsOf(pid)]);

export function isAlive(pid) {
  try {
    return !/\) [ZX] /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

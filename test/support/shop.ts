/** Tools that write down each thing that they really do, also from another process. */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

export const SHOP = `import { appendFileSync } from "node:fs";
const doing = (name) => (what) => {
  appendFileSync(new URL("done.log", import.meta.url), name + " " + what + "\\n");
  return name + " " + what + " is done";
};
export default {
  mail: doing("mail"),
  pay: { effect: "once", key: (order) => order, approval: true, run: doing("pay") },
  ship: (what) => {
    doing("ship")(what);
    throw Object.assign(new Error("Bad gateway"), { status: 502 });
  },
};`;

/** What the tools in this folder have done, in order. */
export function doneIn(folder) {
  const log = join(folder, "done.log");
  return existsSync(log) ? readFileSync(log, "utf8").trimEnd().split("\n") : [];
}

import { createRequire } from "node:module";
import { format } from "node:util";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Workspace } from "../../../src/index.ts";

const AsyncFunction = (async () => {}).constructor;

/** `why(f)` gives what `f` throws or rejects with, and `kind(f)` leaves out the message. */
const HELPERS = `
const why = async (f) => { try { await f(); return "no error" } catch (e) { return [e.name, e.code, e.message] } };
const kind = async (f) => (await why(f)).slice(0, 2);
const all = (items) => Array.fromAsync(items);
`;

/** Each case is the body of an async function, whose result must print in one shared sandbox as it does in Node. */
export function testLikeNode(cases: Record<string, string[]>, prelude = () => "", options = {}) {
  let workspace: Workspace;
  beforeAll(async () => {
    workspace = await Workspace.open(options);
    expect((await workspace.exec(HELPERS + prelude())).error).toBeUndefined();
  });
  afterAll(() => workspace.close());

  describe.each(Object.entries(cases))("%s is as in Node", (_name, bodies) => {
    test.each(bodies)("%s", async (body) => {
      const source = `console.log("%O", await (async () => { ${body} })())`;
      let printed = "";
      const log = (...values) => {
        printed += `${format(...values)}\n`;
      };
      await AsyncFunction("require", "console", HELPERS + prelude() + source)(createRequire(import.meta.url), { log });
      const { error, stdout } = await workspace.exec(source);
      expect(error?.stack ?? stdout).toBe(printed);
    });
  });
}

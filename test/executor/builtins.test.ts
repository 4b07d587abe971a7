import { expect, test } from "vitest";
import { open, ranIn } from "../support/workspace.ts";

test("a step that defines every function of the built-ins as it already is changes nothing", async () => {
  const session = await open();
  const touch = `{
    const seen = new Set([Object, Array, Map, Math, JSON, Reflect, Intl, Date, RegExp, Promise, WebAssembly, console, setTimeout, function* () {}, [].values()]);
    for (const object of seen) {
      const own = Object.getOwnPropertyDescriptors(object);
      if (typeof object === "function" && own.name) Object.defineProperty(object, "name", own.name);
      const parts = Reflect.ownKeys(own).flatMap((key) => [own[key].value, own[key].get, own[key].set]);
      for (const part of [...parts, Object.getPrototypeOf(object)]) if (Object(part) === part) seen.add(part);
    }
    console.log(seen.size > 400);
  }`;
  const use = "Math.abs(-1)";
  await session.run({ use });
  const report = await session.run({ touch, use });
  expect([ranIn(report), report.steps[0].stdout]).toEqual([["touch"], "true\n"]);
});

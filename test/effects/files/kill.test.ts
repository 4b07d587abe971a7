import { expect, test } from "vitest";
import { project } from "./support.ts";

test("a kill at any moment loses no file and doubles no append", async () => {
  const p = await project({ log: "" });
  const steps = { a: 'const day = read("inbox"); append("log", day + ";"); fs.renameSync("inbox", day)' };
  const expected = { log: "" };
  for (let moment = 0, killed = true; killed; moment++) {
    const day = `day${moment}`;
    p.put("inbox", day);
    killed = await p.runAndDie(steps, moment);
    expect((await p.run(steps)).ok).toBe(true);
    Object.assign(expected, { log: `${expected.log}${day};`, [day]: day });
    expect(p.disk()).toEqual(expected);
  }
  expect(Object.keys(expected).length).toBeGreaterThan(5);
}, 180_000);

test("a kill while a tool changes a file is put right on the next open, and what was there is kept", async () => {
  const format = { effect: "write", run: (name) => p.put(name, `<${p.read(name)}>`) };
  const p = await project({ r: "old" }, { tools: { format } });
  const steps = { a: 'append("r", "+"); await tools.format("r")' };
  expect(await p.runAndDie(steps)).toBe(true);
  expect(Object.values(p.disk())).toEqual(["old", "HALF"]);
  expect((await p.run(steps)).warnings).toContainEqual(expect.stringContaining("r.recovered-"));
  expect(p.read("r")).toBe("<old+>");
});

import { expect, test } from "vitest";
import { Workspace } from "../../../src/index.ts";
import { makeProject } from "../../support/project.ts";
import { programOf, stepOf } from "../../support/workspace.ts";

const MODULE = `
exports.named = function () { return this.config.label };
exports.computed = function (key) { return this[key].label };
exports.inArrow = function () { return (() => this.config.label)() };
exports.inDefault = function (label = this.config.label) { return label };
exports.made = () => Function("return this.config.label")();
exports.own = { label: "b", get() { return this.label } };`;

test("a step runs again when a module reads the changed field through a sloppy this", async () => {
  await using workspace = await Workspace.open({ root: makeProject({ "m.cjs": MODULE }), allow: { read: ["."] } });
  const calls = ["named()", "computed('config')", "inArrow()", "inDefault()", "made()", "own.get()"];
  const run = async (label) => {
    await workspace.load(
      programOf({
        load: "const { named, computed, inArrow, inDefault, made, own } = require('./m.cjs')",
        config: `globalThis.config = { rate: 2, label: '${label}' }`,
        ...Object.fromEntries(calls.map((call, at) => [`use${at}`, `config.rate + ${call}`])),
      }),
    );
    const report = await workspace.run();
    return calls.map((_, at) => stepOf(report, `use${at}`));
  };
  await run("a");
  const steps = await run("b");
  expect(steps.map(({ value }) => value)).toEqual(calls.map(() => "'2b'"));
  expect(steps.at(-1).ran).toBe(false);
});

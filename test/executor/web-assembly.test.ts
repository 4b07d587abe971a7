import { expect, test } from "vitest";
import { project, ranIn, stepOf } from "../effects/files/support.ts";
import { COUNTER_WASM } from "../support/wasm.ts";
import { printedByNode } from "./stdlib/node.ts";

const printed = (report) => report.steps.map(({ stdout, error }) => error?.message ?? stdout).join("");
const load = `const bytes = ${COUNTER_WASM}`;

test("prints what Node prints", async () => {
  const { run } = await project();
  const source = `${load}
    const loading = WebAssembly.instantiate(bytes).then((made) => (console.log("made"), made))
    await null; await null; await null; console.log("first")
    const { module, instance } = await loading, { memory, next } = instance.exports
    console.log(module instanceof WebAssembly.Module, WebAssembly.Module.exports(module), WebAssembly.validate(bytes))
    console.log(next(), next(), (await WebAssembly.instantiate(module)).exports.next(), memory.constructor === WebAssembly.Memory)
    const old = memory.buffer
    console.log(memory.grow(1), old.byteLength, memory.buffer.byteLength, memory.buffer === memory.buffer)
    const table = new WebAssembly.Table({ element: "anyfunc", initial: 1 }); table.set(0, next)
    console.log(table.get(0)(), new WebAssembly.Global({ value: "i32" }, 4).value, Object.keys(WebAssembly))
    console.log(await WebAssembly.compile(new Uint8Array(3)).catch((error) => error instanceof WebAssembly.CompileError))
    const response = new Response(bytes, { headers: { "content-type": "application/wasm" } })
    console.log((await WebAssembly.instantiateStreaming(response)).instance.exports.next())`;
  expect(printed(await run({ source }))).toBe(await printedByNode(source));
});

test("views of a memory stay its own through edits, growth, a failure and a restart", async () => {
  const { run, restart } = await project();
  const steps = {
    make: `${load}; const { memory, next, grow } = (await WebAssembly.instantiate(bytes)).instance.exports`,
    view: "const view = new Uint8Array(memory.buffer), error = new WebAssembly.RuntimeError('kept')",
    write: "view[0] = 7",
    other: "const unrelated = 1",
    read: "console.log(next(), view[0])",
    grown: "grow(1); console.log(view.length, new Uint8Array(memory.buffer)[0], error.name)",
  };
  expect(printed(await run(steps))).toBe("8 8\n0 8 RuntimeError\n");
  const edited = await run({ ...steps, write: "view[0] = 20" });
  expect([printed(edited), ranIn(edited).includes("other")]).toEqual(["21 21\n0 21 RuntimeError\n", false]);
  const failed = await run({ ...steps, write: "view[0] = 99; null.x" });
  expect(stepOf(failed, "read").status).toBe("blocked");
  expect(printed(await run({ ...steps, write: "" }))).toBe("1 1\n0 1 RuntimeError\n");
  await restart();
  expect(printed(await run({ ...steps, read: "console.log(next(), next())" }))).toBe("8 9\n0 9 RuntimeError\n");
  expect(ranIn(await run({ ...steps, read: "console.log(next(), next())" }))).toEqual([]);
});

test.each([
  ["made too large", "new WebAssembly.Memory({ initial: 2000 })"],
  ["grown from outside", "new WebAssembly.Memory({ initial: 1 }).grow(2000)"],
  [
    "grown from inside, many times over",
    `${load}; const all = []
     for (;;) { const { exports } = (await WebAssembly.instantiate(bytes)).instance; all.push(exports); exports.grow(400); exports.fill() }`,
  ],
])("a memory that is %s stops its step at the limit", async (_name, greedy) => {
  const { run } = await project({}, { limits: { memoryMb: 64 } });
  const report = await run({
    greedy,
    after: "console.log(new WebAssembly.Memory({ initial: 900 }).buffer.byteLength)",
  });
  expect(stepOf(report, "greedy").error).toMatchObject({ code: "memory", message: expect.stringMatching(/--memory/) });
  expect(stepOf(report, "after").stdout).toBe("58982400\n");
});

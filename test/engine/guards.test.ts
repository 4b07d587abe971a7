import { expect, test, vi } from "vitest";
import { open } from "../support/workspace.ts";

test("step code reaches no host object or environment variable", async ({ onTestFinished }) => {
  vi.stubEnv("ESG_TEST_SECRET", "hunter2");
  onTestFinished(() => void vi.unstubAllEnvs());
  const { workspace } = await open({
    tools: { give: () => ({ list: [] }), fail: () => Promise.reject(new TypeError("no")) },
  });
  const { value, error } = await workspace.exec(`
    const caught = async (make) => { try { await make() } catch (error) { return error } };
    const handed = [console.log, setTimeout, setTimeout(() => {}), require, globalThis, tools.give, await tools.give(), process,
      await caught(() => tools.fail()), await caught(() => require("missing")), await caught(() => console.table(1, 2)), await caught(() => new Function("(")),
      WebAssembly.Memory, new WebAssembly.Memory({ initial: 1 }).buffer, await caught(() => WebAssembly.compile(new Uint8Array(1))),
      Object.getOwnPropertyDescriptor(globalThis, "Math"), Reflect.ownKeys(globalThis), ...Object.getOwnPropertyNames(eval("$esg")).map((key) => eval("$esg")[key]).filter((v) => typeof v === "function")];
    const rootOf = (value) => Object.getPrototypeOf(value) ? rootOf(Object.getPrototypeOf(value)) : value;
    const foreign = handed.flatMap((value, at) => rootOf(value) === Object.prototype || rootOf(value) === value ? [] : at);
    JSON.stringify([foreign, process.env.ESG_TEST_SECRET, Object.keys(process.env).filter((key) => /PATH|HOME|CACHE/.test(key)), typeof process.binding, Function("return this")() === globalThis])`);
  expect(error).toBeUndefined();
  expect(value).toBe(`'[[],null,[],"undefined",true]'`);
});

test("an error from a stack overflow inside esg's own code gives no way to compile code there", async () => {
  const { workspace } = await open();
  const { value } = await workspace.exec(`
    const errors = [];
    (function dive() { try { dive() } catch {} try { if (errors.length < 500) Object.freeze({}), globalThis.missing } catch (error) { errors.push(error) } })();
    const ways = errors.filter((error) => typeof error.constructor.constructor === "function" && error.constructor.constructor.name === "Function" && error.constructor.constructor !== Function).length;
    errors.length = 0;
    ways`);
  expect(value).toBe("0");
});

test("a stored value's getters and toJSON never run on the host, and __proto__ stays data", async () => {
  const session = await open();
  await session.workspace.exec(
    'const odd = JSON.parse(\'{ "__proto__": { "polluted": true } }\'), __proto__x = 1, constructor = 2',
  );
  await session.restart();
  expect(Object.keys(await session.workspace.get("odd"))).toEqual(["__proto__"]);
  expect(await session.workspace.get("constructor")).toBe(2);
  expect({}.polluted).toBeUndefined();
});

test.each([
  ["nesting", "[".repeat(100_000), /SyntaxError/],
  ["a buffer past the memory limit", "new ArrayBuffer(2 ** 32)", /RangeError/],
])("%s fails its step", async (_, source, name) => {
  const { workspace } = await open({ limits: { memoryMb: 128 } });
  expect((await workspace.exec(source)).error?.name).toMatch(name);
  expect((await workspace.exec("1 + 1")).value).toBe("2");
});

test("a step past the limit on size is refused, and the program is kept", async () => {
  const { workspace } = await open();
  await workspace.set("a", "1");
  await expect(workspace.set("a", " ".repeat(8_000_001))).rejects.toMatchObject({ code: "step-too-large" });
  expect(workspace.steps()).toEqual([{ id: "a", source: "1" }]);
});

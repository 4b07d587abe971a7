import { runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import { open, printedIn, ranIn } from "../support/workspace.ts";

const MAKE = 'const words = new Intl.Segmenter("en", { granularity: "word" })';
const LOOK = `JSON.stringify((() => {
  const segments = words.segment("Hi, 👨‍👩‍👧 there"), iterator = segments[Symbol.iterator]();
  const shapeOf = (object) => Reflect.ownKeys(object).map((key) => {
    const { value, ...flags } = Object.getOwnPropertyDescriptor(object, key);
    return [String(key), value.name ?? value, value.length, flags];
  }).sort();
  const prototypes = [segments, iterator].map(Object.getPrototypeOf);
  const errorOf = (act) => { try { act() } catch (error) { return String(error) } };
  return [[...segments], segments.containing(1), iterator.next(), iterator.drop(1).toArray().length, String(iterator),
    prototypes.map(shapeOf), Object.getPrototypeOf(prototypes[0]) === Object.prototype,
    errorOf(() => iterator.next.call({})), errorOf(() => segments.containing.call(1)), errorOf(() => words.segment.call({}))];
})())`;

test("segments and their iterators are as in Node", async () => {
  const session = await open();
  expect(printedIn(await session.run({ make: MAKE, look: `console.log(${LOOK})` }))).toBe(
    `${runInNewContext(`${MAKE}; ${LOOK}`)}\n`,
  );
});

test("a patch of their prototype is stored, and a half-used iterator is rebuilt", async () => {
  const session = await open();
  const steps = {
    make: `${MAKE}; Object.getPrototypeOf(words.segment("")).first = function () { return this.containing(0).segment }`,
    begin: 'const left = words.segment("a b")[Symbol.iterator](); left.next(); 0',
  };
  await session.run(steps);
  await session.restart();
  const report = await session.run({
    ...steps,
    use: 'console.log(words.segment("so it").first(), left.next().value.index)',
  });
  expect([printedIn(report), ranIn(report)]).toEqual(["so 1\n", ["begin", "use"]]);
});

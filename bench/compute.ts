/** What the sandbox and the compiler cost code that only computes. Start-up is left out for every system. */
import { readFileSync } from "node:fs";
import { Workspace } from "esg";
import { QuickJS } from "quickjs-wasi";
import { atMost, compare, ms, node, QUICK, ROUNDS, type Row, timed, times } from "./measure.ts";

const WORKS = {
  "object loops": `{
    const points = Array.from({ length: 2000 }, (_, i) => ({ x: i % 97, y: i % 89, hits: 0 }));
    for (let round = 0; round < 12; round++) for (const a of points) for (const b of points) if (a.x + round === b.y) a.hits++;
    points.reduce((sum, point) => sum + point.hits, 0);
  }`,
  "typed arrays": `{
    const sieve = new Uint8Array(2e6);
    let primes = 0;
    for (let round = 0; round < 8; round++) {
      sieve.fill(0);
      for (let i = 2; i < sieve.length; i++) if (!sieve[i]) { primes++; for (let j = i * 2; j < sieve.length; j += i) sieve[j] = 1; }
    }
    primes;
  }`,
  "stores and pushes": `{
    let sum = 0;
    for (let round = 0; round < 400; round++) {
      const cells = [];
      for (let i = 0; i < 2e4; i++) cells.push({ value: i, last: 0 });
      for (const cell of cells) { cell.last = cell.value; cell.value = (cell.value + round) % 7; }
      sum += cells[round].value + cells[round].last;
    }
    sum;
  }`,
  closures: `{
    const counter = (start) => { let count = start; return (by) => (count = (count + by) % 1009); };
    const compose = (f, g) => (x) => g(f(x));
    const kept = new Array(64);
    let sum = 0;
    for (let i = 0; i < 5e6; i++) sum += (kept[i & 63] = compose(counter(i), (x) => x + i % 3))(i & 7);
    sum;
  }`,
  "a seeded generator": `{
    function generator(seed) { return () => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32; }
    const shortages = Array.from({ length: 200 }, (_, seed) => {
      const random = generator(seed);
      let short = 0;
      for (let trial = 0; trial < 4000; trial++) {
        let left = 90;
        for (let day = 0; day < 60; day++) left -= (random() * 4) | 0;
        if (left < 0) short++;
      }
      return short;
    });
    shortages.reduce((sum, short) => sum + short);
  }`,
};
const COUNTER = "let counter = 0;\nfor (let i = 0; i < 6e7; i++) counter = (counter + i) % 1000003;\ncounter";

export async function compute(): Promise<Row[]> {
  const wasm = await WebAssembly.compile(readFileSync(new URL(import.meta.resolve("quickjs-wasi/quickjs.wasm"))));
  const asFunction = (block: string): string => `(() => ${block.replace(/[^\n]*\n\s*\}$/, "return $&")})()`;
  const sources = [
    ...Object.entries(WORKS).map(([name, block]) => [name, asFunction(block)] as const),
    ["a top-level counter", COUNTER] as const,
  ];
  const rows: Row[] = [];
  for (const [name, source] of sources) {
    const script = `const began = performance.now(), answer = vm.runInThisContext(${JSON.stringify(source)}); console.log(JSON.stringify([performance.now() - began, answer]))`;
    const plain = async (): Promise<[number, unknown]> => JSON.parse(await node(["-e", script]));
    const [, expected] = await plain();
    const esg = async (): Promise<[number, unknown]> => {
      await using workspace = await Workspace.open();
      await workspace.exec("0");
      return await timed(async () => (await workspace.exec(source)).value);
    };
    const quickjs = async (): Promise<[number, unknown]> => {
      using vm = await QuickJS.create({ wasm });
      return await timed(() => vm.evalCode(source).consume((handle) => handle.toNumber()));
    };
    // These rounds are short, so a slow moment of the machine can spoil several.
    const { time, wrong } = await compare({ esg, V8: plain }, () => expected, ROUNDS * 3);
    const row: Row = {
      work: `Computing: ${name}`,
      figures: `esg ${ms(time.esg)}, V8 ${ms(time.V8)}`,
      ...atMost(time.esg / time.V8, 1.2, "V8's time"),
      wrong,
    };
    rows.push(row);
    if (QUICK) continue;
    const far = await compare({ QuickJS: quickjs }, () => expected, 1);
    row.figures += `, QuickJS ${ms(far.time.QuickJS)}`;
    row.result += `, ${times(far.time.QuickJS / time.esg)} faster than QuickJS`;
    row.wrong.push(...far.wrong);
  }
  return rows;
}

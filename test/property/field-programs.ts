/**
 * Random programs whose steps read single fields, and edits that change, add, remove and reorder those. `a` is an object
 * of settings and `b` a table. The readers avoid the helpers of programs.ts, which read every field.
 */
import * as fc from "fast-check";

const KEYS = ["v", "w", "name", "value"];
const key = fc.constantFrom(...KEYS);
const small = fc.nat(2);

/** What a field of the settings can be, given a small number. */
const FIELDS = {
  ...Object.fromEntries(KEYS.map((name) => [name, (n) => `${name}: ${["0", "1", '"w"'][n]}`])),
  deep: (n) => `deep: { v: ${n % 2}, w: ${n >> 1} }`,
  other: (n) => `other: ${["{ v: 0, w: 0 }", "c[0]", "d"][n]}`,
  list: (n) => `list: [{ v: 0, w: ${n % 2} }, ${n >> 1}]`,
  sum: (n) => `get sum() { return this.${KEYS[n]} + 1 }`,
  call: (n) => `call() { return ${["this.v", "this.deep?.w", "JSON.stringify(this.deep)"][n]} }`,
  valueOf: (n) => `valueOf() { return this.${KEYS[n]} }`,
  parent: (n) => `__proto__: ${["{ v: 5 }", "{ v: 6 }", "{ get w() { return this.name } }"][n]}`,
};
const field = fc.constantFrom(...KEYS, ...Object.keys(FIELDS));

/** Expressions that read field `k` of the object `o`, and may read others. */
const READS = [
  (o, k) => `${o}?.${k}`,
  (o, k) => `${o}?.${k}`,
  (o, k) => `${o}?.["${k}"]`,
  (o, k) => `((own) => own?.${k})(${o})`,
  (o, k) => `(({ ${k}: got = 9 }) => got)(${o} ?? {})`,
  (o, k) => `[${o}].map((own) => own?.${k})[0]`,
  (o, k) => `new Map([[1, ${o}]]).get(1)?.${k}`,
  (o, k) => `(await ${o})?.${k}`,
  (o, k) => `({ own: ${o}, get got() { return this.own?.${k} } }).got`,
  (o, k) => `({ __proto__: ${o} ?? null }).${k}`,
  (o, k) => `Object.create(${o} ?? null).${k}`,
  (o, k) => `"${k}" in (${o} ?? {})`,
  (o, k) => `${o}?.["${k[0]}" + "${k.slice(1)}"]`,
  (o, k) => `((key) => ${o}?.[key])("${k}")`,
  (o) => `${o}?.[a.v]`,
  (o, k) => `((by) => (by[${o}?.${k}] = 1, Object.keys(by)))({})`,
  (o, k) => `Reflect.get(${o} ?? {}, "${k}")`,
  (o, k) => `${o}?.hasOwnProperty("${k}")`,
  (o, k) => `({ ...${o} }).${k}`,
  (o) => `Object.keys(${o} ?? {})`,
  (o) => `Object.values(${o} ?? {}).filter((item) => typeof item === "number")`,
  (o) => `(() => { let keys = ""; for (const key in ${o}) keys += key; return keys })()`,
  (o) => `JSON.stringify(${o})`,
  (o) => `${o} + 1`,
  (o) => `${o}?.sum`,
  (o) => `${o}?.call?.()`,
  (o) => `new Error().toString.call(${o} ?? {})`,
  (o) => `${o} === a.other`,
  (o) => `${o}?.length`,
  (o) => `pick(${o})`,
  () => "setting()",
  (_o, k) => `b.reduce((all, row) => all + row.${k}, "")`,
  (_o, k) => `((rows) => { let all = ""; for (let i = 0; i < rows.length; i++) all += rows[i].${k}; return all })(b)`,
  (o, k) => `await tools.double(${o}?.${k} | 0)`,
];
const object = fc.constantFrom(
  "a",
  "a",
  "a",
  "a.deep",
  "a.other",
  "a.list?.[0]",
  "b",
  "b[0]",
  "b.at(-1)",
  "c",
  "c[0]",
  "d",
);
const read = fc.tuple(fc.constantFrom(...READS), object, key).map(([text, o, k]) => text(o, k));

/** Results that hold older objects, or change them. */
const KEEPS = [
  (o) => `(${o} ?? {})`,
  (o) => `[${o} ?? {}]`,
  (o) => `[{ held: { inner: ${o} } }]`,
  (o, k) => `((held) => ({ call: () => held?.${k} }))(${o})`,
  (o) => `Object.create(${o} ?? null)`,
  (_o, k) => `b.filter((row) => row.${k})`,
  (_o, k) => `b.map(({ ${k} }) => ({ v: ${k} }))`,
];
const WRITES = [
  (o, k, n) => `if (${o}) (${o} ?? {}).${k} = ${n}`,
  (o, k) => `delete ${o}?.${k}`,
  (o, k) => `d.${k} = ${o}?.${k}`,
  (o) => `d.link = ${o}`,
  (_o, k, n) => `for (const row of b) row.${k} = ${n}`,
];

const same = (code) => ({ esg: code, plain: code });
const declared = (name, value) => ({ esg: `const ${name} = ${value};`, plain: `${name} = ${value};` });
const write = fc
  .tuple(fc.constantFrom(...WRITES), object, key, small)
  .map(([text, ...parts]) => same(`${text(...parts)};`));
const user = fc.oneof(
  {
    arbitrary: fc
      .array(read, { minLength: 1, maxLength: 2 })
      .map((reads) => same(`console.log(${reads.map((text) => `String(${text})`)});`)),
    weight: 7,
  },
  {
    arbitrary: fc
      .tuple(fc.constantFrom("c", "d"), fc.constantFrom(...KEEPS), object, key)
      .map(([name, text, o, k]) => declared(name, text(o, k))),
    weight: 2,
  },
  write,
);

/** Each makes one of the first steps from its state, which is a list of fields with their numbers. */
const MAKERS = [
  (fields) => declared("a", `{ ${fields.map(([name, n]) => FIELDS[name](n)).join(", ")} }`),
  (fields) => {
    const columns = fields.filter(([name]) => KEYS.includes(name));
    return declared("b", `[0, 1].map((at) => ({ ${columns.map(([name, n]) => `${name}: at * ${n}`).join(", ")} }))`);
  },
  (fields) =>
    same(
      fields.flatMap(([name, n]) => (KEYS.includes(name) && n > 0 ? `b[${n - 1}].${name} = 7;` : [])).join(" ") || "0;",
    ),
];

const CHANGES = {
  // This adds the field if it is not there.
  set: (fields, name, n) => [...new Map([...fields, [name, n]])],
  remove: (fields, name) => fields.filter(([other]) => other !== name),
  reorder: (fields, name) => fields.toSorted(([a], [b]) => Number(b === name) - Number(a === name)),
};

const state = fc.uniqueArray(fc.tuple(field, small), { minLength: 3, maxLength: 8, selector: ([name]) => name });
const change = fc.record({
  place: fc.constantFrom(0, 0, 0, 1, 2),
  how: fc.constantFrom("set", "set", "set", "remove", "reorder"),
  name: field,
  n: small,
  restart: fc.nat(29).map((roll) => roll === 15),
});

export const fieldScenarios = fc
  .record({
    states: fc.tuple(state, state, state),
    functions: fc.tuple(fc.constantFrom(...READS), key, read),
    users: fc.array(user, { minLength: 4, maxLength: 9 }),
    changes: fc.array(change, { minLength: 3, maxLength: 6 }),
  })
  .map(({ states: first, functions: [picked, k, setting], users, changes }) => {
    const states = [...first];
    // Neither function may await, or call one of the two.
    const plain = (text) => (/await|pick|setting/.test(text) ? "a.v" : text);
    const functions = same(`pick = (own) => ${plain(picked("own", k))}; setting = () => ${plain(setting)};`);
    return {
      steps: [...MAKERS.map((make, at) => make(states[at])), functions, ...users],
      edits: changes.map(({ place, how, name, n, restart }) => {
        states[place] = CHANGES[how](states[place], name, n);
        return { edit: { type: "replace", place, step: MAKERS[place](states[place]) }, restart };
      }),
    };
  });

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { SecretVault } from "../../src/effects/secrets/secrets.ts";
import { open } from "../support/effects.ts";
import { service } from "../support/tools-service.ts";

const VALUE = 'sk/Zq7+w "$&é?>~Kx9Lm2';
const KEY = "esg-secret-KEY-placeholder";
const vaultOf = (value, hosts = ["api.example.com"]) => new SecretVault({ KEY: { value, hosts } });
const base64 = (text, alphabet = "base64") => Buffer.from(text).toString(alphabet);

function openWith(value, own, others = [], options = {}) {
  const net = [own, ...others].map(({ url }) => url);
  return open({ secrets: { KEY: { value, hosts: [new URL(own.url).host] } }, allow: { net }, ...options });
}

function storedIn({ root }) {
  const files = readdirSync(join(root, ".esg")).filter((name) => /db(-wal)?$/.test(name));
  return files.map((name) => readFileSync(join(root, ".esg", name), "latin1")).join();
}

test.each([
  ["as it is", (text) => text],
  ["as bytes", (text) => Buffer.from(text).toString("latin1")],
  ["in a URL", encodeURIComponent],
  ["in a URL, in part", encodeURI],
  ["in a URL in a URL", (text) => encodeURIComponent(encodeURIComponent(text))],
  ["in a form", (text) => String(new URLSearchParams({ text }))],
  ["in JSON", JSON.stringify],
  ["in JSON in JSON", (text) => JSON.stringify(JSON.stringify(text))],
  ["in PHP's JSON", (text) => JSON.stringify(text).replaceAll("/", "\\/").replace("é", "\\u00e9")],
  ["in HTML", (text) => text.replace("&", "&amp;").replace('"', "&#x22;").replace(">", "&#62;")],
  ...["", "a:", "ab:", "abc:"].map((user) => [`in base64 after "${user}"`, (text) => `Basic ${base64(user + text)}`]),
])("a value %s becomes its placeholder", (_, encode) => {
  expect(vaultOf(VALUE).redact(`<${encode(VALUE)}>`)).toBe(`<${encode(KEY)}>`);
});

test.each([
  ["hex", Buffer.from(VALUE).toString("hex")],
  ["base64 in a URL", encodeURIComponent(base64(VALUE))],
  ["base64url", base64(`x${VALUE}`, "base64url")],
])("a value in %s is taken out", (_, text) => {
  expect(vaultOf(VALUE).redact(text)).not.toContain(text.slice(4, 20));
});

test("the longest value is found, whatever it is made of", () => {
  const value = Array.from({ length: 8_192 }, (_, at) => 'ab/+"c-d'[(at * at + (at >> 3)) % 8]).join("");
  expect(vaultOf(value).redact(`(${value})`)).toBe(`(${KEY})`);
});

test.each([
  ["api.example.com", "https://api.example.com/x", 1],
  ["api.example.com", "http://api.example.com/x", 0],
  ["api.example.com", "https://api.example.com.example.org/x", 0],
  ["http://intranet:8080", "http://intranet:8080/", 1],
  ["localhost:8080", "http://localhost:8081/", 0],
])("a secret for %s and a request to %s", (host, url, count) => {
  expect(vaultOf(VALUE, [host]).valuesFor(new URL(url))).toHaveLength(count);
});

test.each([
  [{ KEY: { value: undefined, hosts: ["a.example"] } }, /KEY has no value/],
  [{ KEY: { value: "abc", hosts: ["a.example"] } }, /from 6 to 8192/],
  [{ KEY: { value: VALUE, hosts: ["*"] } }, /anywhere/],
  [{ KEY: { value: VALUE, hosts: ["a.example/path"] } }, /bad host/],
  [{ KEY: { value: VALUE, host: "a.example" } }, /must be an object/],
  [{ KEY: VALUE }, /must be an object/],
  [{ [VALUE]: {} }, /^A secret's name must be that of a variable, such as API_KEY.$/],
])("bad secrets are refused: %#", (secrets, message) => {
  expect(() => new SecretVault(secrets)).toThrow(message);
});

test("each part of a request gets the value in its own encoding, and none comes back", async () => {
  const own = await service((_, response) => {
    response.setHeader("x-echo", own.seen.at(-1).url).end(JSON.stringify(own.seen.at(-1)));
  });
  const session = await openWith(`\uFEFF${VALUE}\r\n`, own);
  const report = await session.workspace.exec(`
    const key = process.env.KEY;
    for (const body of [JSON.stringify({ key }), new URLSearchParams({ key })]) {
      const headers = { authorization: "Basic " + btoa("ada:" + key) };
      const response = await fetch("${own.url}/" + key + "?key=" + key, { method: "POST", headers, body });
      console.log(response.url, response.headers.get("x-echo"), await response.text());
    }`);
  const [json, form] = own.seen;
  const url = new URL(json.url, own.url);
  expect([decodeURIComponent(url.pathname), url.searchParams.get("key")]).toEqual([`/${VALUE}`, VALUE]);
  expect(json.headers.authorization).toBe(`Basic ${base64(`ada:${VALUE}`)}`);
  expect([JSON.parse(json.body).key, new URLSearchParams(form.body).get("key")]).toEqual([VALUE, VALUE]);
  expect(report.stdout).toContain(`Basic ${base64(`ada:${KEY}`)}`);
  expect(JSON.stringify(report) + storedIn(session)).not.toContain("Kx9Lm2");
});

test("a redirect takes the value to no other host, and a new value repeats no call", async () => {
  const other = await service();
  const own = await service(({ url }, response) => response.writeHead(307, { location: other.url + url }).end());
  const session = await openWith("first-value", own, [other]);
  const send = `await fetch("${own.url}/?k=${KEY}", { method: "POST", headers: { "x-key": "${KEY}" }, body: "${KEY}" })`;
  await session.run({ send });
  expect(own.seen).toMatchObject([{ url: "/?k=first-value", body: "first-value" }]);
  expect(other.seen).toMatchObject([{ url: `/?k=${KEY}`, headers: { "x-key": KEY }, body: KEY }]);

  await session.restart({ secrets: { KEY: { value: "second-value", hosts: [own.url] } } });
  expect((await session.run({ send: `${send}; 1` })).ok).toBe(true);
  expect(own.seen).toHaveLength(1);
});

test("tools' results and errors lose the value, and a header that cannot hold it is not sent", async () => {
  const value = "line one\nKx9Lm2";
  const own = await service();
  const tools = {
    give: () => ({ [value]: [value], bytes: Buffer.from(`<${value}>`) }),
    fail: () => Promise.reject(new Error("refused", { cause: new Error(`bad key ${value}`) })),
  };
  const session = await openWith(value, own, [], { tools });
  const { workspace } = session;
  await workspace.exec("const { bytes, ...rest } = await tools.give(); const text = String(bytes)");
  expect([await workspace.get("rest"), await workspace.get("text")]).toEqual([{ [KEY]: [KEY] }, `<${KEY}>`]);
  expect((await workspace.exec("await tools.fail().catch((e) => e.cause.message)")).value).toBe(`'bad key ${KEY}'`);
  const { error } = await workspace.exec(`await fetch("${own.url}", { method: "POST", headers: { key: "${KEY}" } })`);
  expect(error.message).toMatch(/secret KEY has a line break/);
  expect([(await workspace.calls()).at(-1).state, own.seen]).toEqual(["failed", []]);
  expect(storedIn(session)).not.toContain("Kx9Lm2");
});

test("a granted variable that holds the value shows the placeholder", async () => {
  vi.stubEnv("KEY", VALUE).stubEnv("SERVICE_URL", `https://ada:${encodeURIComponent(VALUE)}@a.example`);
  onTestFinished(() => void vi.unstubAllEnvs());
  const secrets = { KEY: { value: VALUE, hosts: ["a.example"] } };
  const { workspace } = await open({ secrets, allow: { env: ["KEY", "SERVICE_URL"] } });
  const { stdout } = await workspace.exec("console.log(process.env.KEY, process.env.SERVICE_URL)");
  expect(stdout).toBe(`${KEY} https://ada:${KEY}@a.example\n`);
  expect(await workspace.describe()).toContain("process.env.KEY stands for a secret");
});

import { dump } from "js-yaml";
import { expect, test } from "vitest";
import { toolsFromOpenApi } from "../../src/tools/index.ts";
import { open } from "../support/effects.ts";
import { call, object, service } from "../support/tools-service.ts";

const documentOf = (paths, schemas = {}) => ({ openapi: "3.0.3", paths, components: { schemas } });
const ref = (name) => ({ $ref: `#/components/schemas/${name}` });
const posting = (schema, type = "application/json") => ({
  "/x": { post: { operationId: "add", requestBody: { content: { [type]: { schema } } } } },
});
const baseUrl = "http://api.invalid";

test("arguments stay text in a path, a query and a header", async () => {
  const { url, seen } = await service();
  const parameters = [
    { name: "id", in: "path" },
    { name: "id", in: "query" },
    { name: "tags", in: "query", explode: false },
    { name: "f", in: "query", style: "deepObject" },
    { name: "note", in: "header" },
    { name: "X-Key", in: "header", required: true },
  ];
  const document = documentOf({ "/pets/{id}": { parameters, get: {} } });
  const { get_pets_id: get } = await toolsFromOpenApi(document, { baseUrl: `${url}/v1/`, headers: { "x-key": "k" } });
  await call(get, {
    id: "../a?b#",
    query_id: ["1&x=2", 3],
    tags: ["a,b", "c"],
    f: { k: "=" },
    note: "n",
    "X-Key": "z",
  });
  for (const args of [{ id: ".." }, { id: "" }, { id: "a", note: "a\r\nx-admin: 1" }])
    await expect(async () => call(get, args)).rejects.toThrow(TypeError);
  expect(seen).toMatchObject([
    { url: "/v1/pets/..%2Fa%3Fb%23?id=1%26x%3D2&id=3&tags=a%2Cb,c&f%5Bk%5D=%3D", headers: { note: "n", "x-key": "k" } },
  ]);
});

test.each([
  ["application/json", { a: 1 }, '{"a":1}'],
  ["application/x-www-form-urlencoded", { a: "x&y", b: { c: 1 } }, "a=x%26y&b%5Bc%5D=1"],
  ["multipart/form-data", { a: Buffer.from("hi") }, 'name="a"; filename="a"'],
  ["text/plain", "words", "words"],
])("a body is sent as %s", async (type, body, sent) => {
  const { url, seen } = await service();
  await call((await toolsFromOpenApi(documentOf(posting({}, type)), { baseUrl: url })).add, { body });
  expect(seen).toMatchObject([
    { body: expect.stringContaining(sent), headers: { "content-type": expect.stringContaining(type) } },
  ]);
});

test("the status decides whether a call is done, failed or unknown", async () => {
  const other = await service();
  const { url, seen } = await service((request, response) => {
    const status = Number(request.url.slice(1));
    if (status === 0) request.socket.destroy();
    else response.writeHead(status, { location: other.url }).end();
  });
  const api = await toolsFromOpenApi(documentOf({ "/{status}": { post: { operationId: "go" } } }), { baseUrl: url });
  const { workspace } = await open({ tools: { api } });
  const exec = (status) => workspace.exec(`await tools.api.go({ status: ${status} })`);
  const states = {
    0: "unknown",
    200: "done",
    303: "done",
    307: "failed",
    404: "failed",
    500: "unknown",
    503: "failed",
  };
  for (const status of Object.keys(states)) await exec(status);
  expect((await workspace.calls()).map(({ state }) => state)).toEqual(Object.values(states));
  expect((await exec(500)).error.code).toBe("outcome-unknown");
  expect([seen.length, other.seen.length]).toEqual([7, 0]);
});

test("a recursive 3.0 schema checks arguments", async () => {
  const fields = { id: { readOnly: true }, size: { type: "number", minimum: 0, exclusiveMinimum: true } };
  const Node = object({ ...fields, next: { nullable: true, allOf: [ref("Node")] } });
  const { add } = await toolsFromOpenApi(documentOf(posting(ref("Node")), { Node }), { baseUrl });
  const { validate } = add.input["~standard"];
  expect((await validate({ body: { size: 1, next: { size: 2, next: null } } })).issues).toBeUndefined();
  expect((await validate({ body: { size: 1, next: { size: 0, next: null } } })).issues[0].path).toEqual([
    "body",
    "next",
    "size",
  ]);
});

test("the version follows the declaration and the target, but not the file's form or a token", async () => {
  const document = (type) => documentOf(posting(ref("A")), { A: { type } });
  const versionOf = async (source, options = {}) =>
    (await toolsFromOpenApi(source, { baseUrl, ...options })).add.version;
  const version = await versionOf(document("string"));
  expect(await versionOf(`\uFEFF${JSON.stringify(document("string"))}`)).toBe(version);
  expect(await versionOf(Buffer.from(`\uFEFF${dump(document("string")).replaceAll("\n", "\r\n")}`))).toBe(version);
  expect(await versionOf(document("string"), { headers: { authorization: "new" } })).toBe(version);
  expect(await versionOf(document("number"))).not.toBe(version);
  expect(await versionOf(document("string"), { baseUrl: `${baseUrl}/v2` })).not.toBe(version);
});

test("a reference to a URL is not followed", async () => {
  const { url, seen } = await service();
  await expect(toolsFromOpenApi(documentOf(posting({ $ref: `${url}/a.json` })), { baseUrl })).rejects.toThrow(
    "outside it",
  );
  expect(seen).toEqual([]);
});

const aliases = Array.from({ length: 30 }, (_, at) => `a${at + 1}: &a${at + 1} [*a${at}, *a${at}]`).join("\n");
test.each([
  ["broken JSON", '{ "openapi": ', /not valid JSON/],
  ["broken YAML", "a: [", /not valid YAML/],
  ["a path to a file", "./api.json", /Read a file or URL first/],
  ["Swagger 2", { swagger: "2.0" }, /version 2.0/],
  ["a huge text", new Uint8Array(2 ** 26 + 1), /64 MB/],
  ["aliases that multiply", `openapi: 3.1.0\na0: &a0 [1]\n${aliases}`, /million parts|alias/],
  ["a reference to a file", documentOf(posting({ $ref: "./other.json" })), /outside it/],
  ["a reference to nothing", documentOf(posting(ref("A"))), /leads to nothing/],
  ["a reference to itself", documentOf(posting(ref("A")), { A: ref("A") }), /circle/],
  ["a circle of references", documentOf(posting(ref("A")), { A: ref("B"), B: ref("C"), C: ref("A") }), /circle/],
  ["no operations", documentOf({}), /no operations/],
])("%s is refused", async (_, source, message) => {
  await expect(toolsFromOpenApi(source, { baseUrl })).rejects.toThrow(message);
});

import { expect, test } from "vitest";
import { parseLocation } from "../../src/store/location.ts";
import { openStore, redact } from "../../src/store/open.ts";
import { inChild } from "../support/store.ts";

test.each([
  [undefined, ":memory:"],
  ["a:b@c/store.db", "a:b@c/store.db"],
  ["postgres://db.invalid:5432/app", "postgres://db.invalid:5432/app"],
  ["postgres://me@db.invalid:5432/app", "postgres://me@db.invalid:5432/app"],
  ["postgres://me:secret@db.invalid:5432/app", "postgres://me:***@db.invalid:5432/app"],
  [" POSTGRESQL://me@corp:se/c#r?e@t@db.invalid/app\n", "POSTGRESQL://me@corp:***@db.invalid/app"],
  ["postgres://me:se?password=cret@db.invalid/app", "postgres://me:***"],
  ["postgres:///app?password=secret&sslpassword=s&user=me", "postgres:///app?password=***&sslpassword=***&user=me"],
  ["postgres://db.invalid:5432/app?password=se@cret", "postgres://db.invalid:***"],
  ["host=db.invalid password=secret dbname=app", "host=db.invalid password=*** dbname=app"],
])("redacts %j", (location, shown) => {
  expect(redact(location)).toBe(shown);
});

test("a URL is read whatever its scheme's case and the space around it", () => {
  expect(parseLocation(" PostgreSQL://db.invalid/App\r\n")).toEqual({
    kind: "postgres",
    url: "postgresql://db.invalid/App",
  });
});

test.each([
  ["", {}, "bad-store"],
  ["mysql://me:secret@db.invalid/app", {}, "bad-store"],
  ["jdbc:postgresql://me:secret@db.invalid/app", {}, "bad-store"],
  ["postgres:/me:secret@db.invalid/app", {}, "bad-store"],
  ["host=db.invalid password=secret", {}, "bad-store"],
  ["postgres://me:1/secret@db.invalid/app", {}, "bad-store"],
  ["postgres://me:secret@db.invalid:port/app", {}, "bad-store"],
  [undefined, { waitMs: Number.NaN }, "bad-option"],
  [undefined, { leaseMs: 0 }, "bad-option"],
  [undefined, { name: 1 }, "bad-option"],
])("refuses %j with %j", async (location, options, code) => {
  const error = await openStore(location, options).catch((thrown) => thrown);
  expect(error).toMatchObject({ name: "EsgError", code });
  expect(error.stack).not.toContain("secret");
  expect(error.cause).toBeUndefined();
});

test("without pg, only a PostgreSQL store is refused, with what to install", async () => {
  const child = inChild(
    "postgres://db.invalid/app",
    `(await import("node:module")).registerHooks({
       resolve: (name, context, next) => next(name === "pg" ? "pg-is-not-installed" : name, context),
     });
     await openStore(undefined);
     await openStore(location).catch((error) => console.log(error.code, error.message));`,
  );
  expect(await child.line()).toMatch(/^missing-package .*npm install pg/);
});

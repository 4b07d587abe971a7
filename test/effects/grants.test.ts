import { expect, test } from "vitest";
import { AccessPolicy } from "../../src/effects/grants.ts";
import { folder } from "../support/effects.ts";

test.each([
  ["example.com", "https://example.com/a", true],
  [" EXAMPLE.com ", "http://example.com:8080", true],
  ["example.com", "https://api.example.com", false],
  ["example.com", "https://example.com.other.test", false],
  ["example.com", "https://example.com@other.test", false],
  ["*.example.com", "https://api.example.com", true],
  ["*.example.com", "https://badexample.com", false],
  ["example.com:80", "http://example.com", true],
  ["example.com:80", "https://example.com", false],
  ["example.com:8080", "http://example.com:8081", false],
  ["https://example.com/", "https://example.com", true],
  ["https://example.com", "http://example.com", false],
  ["https://example.com", "https://example.com:8443", false],
  ["[::1]:3000", "http://[::1]:3000", true],
  ["*", "https://example.com", true],
])("the grant %j and %s: %s", (grant, url, allowed) => {
  expect(new AccessPolicy(".", { net: [grant] }).canFetch(new URL(url))).toBe(allowed);
});

test.each([
  ["data", true],
  ["data/a/b", true],
  ["database", false],
  ["data/.esg/store", false],
  ["data/.ESG", false],
  ["data/own.db", false],
  ["data/own.db-wal", false],
])("a grant on data and the path %s: %s", (path, allowed) => {
  const root = folder();
  expect(new AccessPolicy(root, { read: ["data/"] }, ["data/own.db"]).canRead(`${root}/${path}`)).toBe(allowed);
});

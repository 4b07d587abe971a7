import { existsSync, globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { parse } from "@babel/parser";
import { marked, type Token } from "marked";
import { expect, test } from "vitest";

const repository = join(import.meta.dirname, "../..");
const read = (path: string) => readFileSync(join(repository, path), "utf8");
const list = (pattern: string) => globSync(pattern, { cwd: repository });
const pages = ["README.md", "CHANGELOG.md", "SECURITY.md", ...list("docs/**/*.md")];

function readTokens(page: string) {
  const tokens: Token[] = [];
  marked.walkTokens(marked.lexer(read(page)), (token) => void tokens.push(token));
  return tokens;
}

/** The anchors that GitHub gives a page's headings. A repeated one gets a number. */
function readAnchors(page: string) {
  const slugs = readTokens(page)
    .filter((token) => token.type === "heading")
    .map(({ text }) => text.toLowerCase().replace(/[^\p{L}\p{N} _-]/gu, ""))
    .map((text) => text.replaceAll(" ", "-"));
  return slugs.map((slug, index) => {
    const earlier = slugs.slice(0, index).filter((other) => other === slug).length;
    return earlier ? `${slug}-${earlier}` : slug;
  });
}

function resolves(page: string, href: string) {
  const [path, anchor] = href.split("#").map(decodeURIComponent);
  const target = path ? join(dirname(page), path) : page;
  return existsSync(join(repository, target)) && (!anchor || readAnchors(target).includes(anchor));
}

const PATH = /(?<![\w./-])(?:src|test)\/[\w./*-]*[\w/*]/g;

/** A command names a test file without its ending, as vitest allows. */
const findMissingPaths = (file: string, text: string) =>
  (text.match(PATH) ?? []).filter((path) => list(`${path}{,.test.ts}`).length === 0).map((path) => `${file}: ${path}`);

test.each(pages)("the links and anchors of %s resolve", (page) => {
  const relative = readTokens(page)
    .filter((token) => token.type === "link" || token.type === "image")
    .map(({ href }) => href)
    .filter((href) => !URL.canParse(href));
  expect(relative.filter((href) => !resolves(page, href))).toEqual([]);
});

test("the source and test paths that the pages name exist", () => {
  expect(pages.flatMap((page) => findMissingPaths(page, read(page)))).toEqual([]);
});

test("the source and test paths that comments name exist", () => {
  const naming = list("{src,scripts,bench,test}/**/*.ts").filter((file) => read(file).match(PATH));
  expect(naming).not.toEqual([]);
  const missing = naming.flatMap((file) => {
    const { comments } = parse(read(file), { sourceType: "module", plugins: ["typescript"], errorRecovery: true });
    return (comments ?? []).flatMap(({ value }) => findMissingPaths(file, value));
  });
  expect(missing).toEqual([]);
});

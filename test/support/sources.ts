/** The source as data, for the tests of its layout and names. */
import { globSync, readFileSync } from "node:fs";
import { join, posix, sep } from "node:path";
import { parse } from "@babel/parser";
import { traverseFast } from "@babel/types";

const root = join(import.meta.dirname, "../../src");

/** Each file's text, by its path from `src`. */
export function readSources(): Record<string, string> {
  const paths = globSync("**/*.{ts,js}", { cwd: root }).sort();
  return Object.fromEntries(paths.map((path) => [path.replaceAll(sep, "/"), readFileSync(join(root, path), "utf8")]));
}

function treeOf(path: string, text: string) {
  return parse(text, {
    sourceType: "module",
    createImportExpressions: true,
    plugins: [["typescript", { dts: path.endsWith(".d.ts") }]],
  }).program;
}

/** Every import of one source file by another: static, type-only, dynamic, in a type, or by a re-export. */
export function findImports(sources: Record<string, string>): { from: string; to: string }[] {
  const imports = [];
  for (const [from, text] of Object.entries(sources)) {
    traverseFast(treeOf(from, text), ({ source }) => {
      if (source?.type !== "StringLiteral") return;
      if (source.value.startsWith(".")) imports.push({ from, to: posix.join(posix.dirname(from), source.value) });
    });
  }
  return imports;
}

const TYPES = ["ClassDeclaration", "TSInterfaceDeclaration", "TSTypeAliasDeclaration"];

/** The types, interfaces and classes at the top level of each file. */
export function findTypes(sources: Record<string, string>): { name: string; path: string; isExported: boolean }[] {
  return Object.entries(sources).flatMap(([path, text]) => {
    const { body } = treeOf(path, text);
    const lists = body.filter(({ type, source }) => type === "ExportNamedDeclaration" && !source);
    const listed = new Set(lists.flatMap(({ specifiers }) => specifiers.map(({ local }) => local.name)));
    return body.flatMap((statement) => {
      const { type, id } = statement.declaration ?? statement;
      if (!TYPES.includes(type) || !id) return [];
      return { name: id.name, path, isExported: Boolean(statement.declaration) || listed.has(id.name) };
    });
  });
}

import type { NodePath } from "@babel/traverse";
import { children, isMember, keyOf } from "../../feedback/code.ts";
import type { Evidence } from "../../feedback/evidence.ts";
import type { Diagnosis } from "../../feedback/types.ts";
import type { Patch } from "../types.ts";
import { patchOf } from "./edits.ts";

/** The names under which modules are usually imported. */
const MODULES = new Map(
  Object.entries({
    fs: "node:fs",
    path: "node:path",
    util: "node:util",
    assert: "node:assert",
    querystring: "node:querystring",
    _: "lodash",
    Papa: "papaparse",
    dayjs: "dayjs",
    moment: "moment",
    yaml: "js-yaml",
    math: "mathjs",
    ss: "simple-statistics",
  }),
);

/** Only exports whose names mean one thing. `join`, `parse` or `format` may as well be a function that was never written. */
const EXPORTS = new Map(
  Object.entries({
    "node:fs": "readFileSync writeFileSync appendFileSync existsSync readdirSync mkdirSync statSync",
    "node:fs/promises": "readFile writeFile appendFile readdir",
    "node:path": "basename dirname extname",
    "node:crypto": "createHash createHmac randomUUID randomBytes",
    "node:util": "promisify isDeepStrictEqual",
    "node:events": "EventEmitter",
    "node:assert": "strictEqual deepStrictEqual notStrictEqual",
    zod: "z",
    marked: "marked",
  }).flatMap(([specifier, names]) => names.split(" ").map((name) => [name, specifier] as const)),
);

export async function addImport({ stepId, missing, place }: Diagnosis, evidence: Evidence): Promise<Patch | undefined> {
  if (missing?.what !== "name") return undefined;
  const { name } = missing;
  const codes = evidence.codesMentioning(name);
  const isUnbound = (use: NodePath): boolean => !use.scope.getBinding(name);
  if (codes.some((code) => code.declarationOf(name))) return undefined;
  const code = evidence.code(place?.stepId ?? stepId);
  const uses = code.references(name).filter(isUnbound);
  const calls = uses
    .map((use) => (use.key === "object" && use.parentPath ? use.parentPath : use))
    .filter(({ key }) => key === "callee");
  const members = uses.flatMap(({ key, parentPath }) =>
    key === "object" && parentPath ? [keyOf(parentPath) ?? ""] : [],
  );
  const isKnown = MODULES.has(name) || EXPORTS.has(name);
  // A module is called or has its members taken. Any other use is that of a variable which happens to have its name.
  if (uses.length === 0 || !uses.every(({ key }) => key === "callee" || key === "object" || key === "superClass"))
    return undefined;
  if (!isKnown && (calls.length < uses.length || members.length < uses.length)) return undefined;
  if (members.length > 0 && members.every((key) => isMethodOfData(key, calls))) return undefined;

  const specifier = name === "fs" ? chooseFs(calls) : (EXPORTS.get(name) ?? MODULES.get(name) ?? name);
  if (specifier === undefined || !(await evidence.view.isAvailable(specifier))) return undefined;
  // Without `await`, `readFile` may be meant with a callback.
  if (specifier === "node:fs/promises" && !calls.every(isAwaited)) return undefined;
  const statement = `import ${EXPORTS.has(name) ? `{ ${name} }` : name} from ${JSON.stringify(specifier)};`;
  const check = `${JSON.stringify(members)}.every((key) => key in ${name})${calls.some((callee) => !isMember(callee)) ? ` && typeof ${name} === "function"` : ""}`;
  if ((await evidence.probe(`${statement}\n${check}`, { before: code.id })) !== true) return undefined;

  const start = code.paths[0]?.isProgram() ? (code.paths[0].node.directives.at(-1)?.end ?? 0) : 0;
  return patchOf(`Import ${name} from ${specifier}`, [
    { code, start, end: start, text: start === 0 ? `${statement}\n` : `\n${statement}` },
  ]);
}

const isAwaited = (callee: NodePath): boolean => callee.parentPath?.parent.type === "AwaitExpression";

/** `path.join(" > ")` is as likely to be said of an array. */
function isMethodOfData(key: string, calls: readonly NodePath[]): boolean {
  const own = calls.filter((callee) => keyOf(callee) === key);
  const hasFewArguments = own.every(({ parentPath }) => {
    const given = parentPath ? children(parentPath, "arguments") : [];
    return given.length < 2 && !given[0]?.isSpreadElement();
  });
  return (key in Array.prototype || key in String.prototype) && hasFewArguments;
}

function chooseFs(calls: readonly NodePath[]): string | undefined {
  const promised = calls.filter((callee) => !keyOf(callee)?.endsWith("Sync"));
  if (promised.length === 0) return "node:fs";
  return promised.length === calls.length ? "node:fs/promises" : undefined;
}

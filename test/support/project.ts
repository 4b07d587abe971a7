import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, sep } from "node:path";
import { compileFunction } from "node:vm";
import { onTestFinished } from "vitest";
import { ES_MODULE } from "../../src/core/calls.ts";
import { Modules } from "../../src/modules/modules.ts";

/** Files by path. `{ link }` is a symbolic link, and any other object is written as JSON. */
export type Tree = Record<string, string | object>;

export function writeTree(root: string, tree: Tree): void {
  for (const [name, content] of Object.entries(tree)) {
    const path = join(root, name);
    mkdirSync(dirname(path), { recursive: true });
    if (typeof content === "object" && "link" in content) symlinkSync(String(content.link), path);
    else writeFileSync(path, typeof content === "string" ? content : JSON.stringify(content));
  }
}

/** A program's folder. It has a parent of its own, so a tree can put files outside it with "../". */
export function makeProject(tree: Tree = {}): string {
  const parent = realpathSync(mkdtempSync(join(tmpdir(), "esg-modules-")));
  onTestFinished(() => rmSync(parent, { recursive: true, force: true }));
  const root = join(parent, "program");
  mkdirSync(root);
  writeTree(root, tree);
  return root;
}

export function modulesOf(root: string, granted: string[] = []): Modules {
  const folders = granted.map((folder) => join(root, folder));
  return new Modules({ root, canRead: (path) => folders.some((folder) => (path + sep).startsWith(folder + sep)) });
}

export const resolving = (specifier: string, from?: string, required?: boolean) => ({
  kind: "module-resolve",
  payload: JSON.stringify({ specifier, from, required }),
});
export const loading = (id: string) => ({ kind: "module-load", payload: id });

/** A `require` over the answers alone. It is synchronous, so it fetches what is missing and starts over. It has no `import()`. */
export async function evaluate(modules: Modules, expression: string): Promise<unknown> {
  const answers = new Map();
  for (;;) {
    let missing: ReturnType<typeof loading> | undefined;
    const ask = (call) => {
      const answer = answers.get(call.payload);
      if (!answer) missing ??= call;
      if (!answer || answer.error) throw Object.assign(new Error(), answer?.error);
      return answer;
    };
    const instances = new Map();
    const load = (specifier: string, from?: string, required?: boolean) => {
      const { id } = ask(resolving(specifier, from, required));
      if (!instances.has(id)) {
        const module = { exports: {}, isModule: false };
        const { code } = ask(loading(id));
        instances.set(id, module);
        const body = compileFunction(code, ["module", "exports", "require"]);
        const run = body.call(module.exports, module, module.exports, requireFrom(id));
        module.isModule = code.startsWith(ES_MODULE);
        const importing = (name: string) => {
          const { exports, isModule } = load(name, id);
          return isModule ? exports : { ...exports, default: exports };
        };
        if (module.isModule) run(() => undefined, importing).next();
      }
      return instances.get(id);
    };
    const requireFrom = (from?: string) => (specifier: string) => load(specifier, from, true).exports;
    try {
      const value = await compileFunction(`return ${expression}`, ["require"])(requireFrom());
      if (!missing) return value;
    } catch (error) {
      if (!missing) throw error;
    }
    answers.set(missing.payload, JSON.parse(await modules.answer(missing)));
  }
}

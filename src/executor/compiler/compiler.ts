/** Compiles steps, modules and restored functions into units, and maps their stack frames back. Runs in the sandbox process. */
import type { AnyNode, Program } from "acorn";
import { hashOf } from "../../core/hash.ts";
import { CODE_ID_LENGTH, type CompiledUnit, type FunctionCode, type ModuleOrigin } from "../code.ts";
import { moduleNameIn, scriptNameOf, siteToken } from "../sites.ts";
import { Bindings } from "./bindings.ts";
import { openingOf, type SlicedModule } from "./cut.ts";
import { findSourceOffset, type OffsetMap } from "./emitter.ts";
import { visitFunction } from "./functions.ts";
import { parseScript, parseStep } from "./parse.ts";
import type { SliceNotes } from "./slices.ts";
import { guarded } from "./statements.ts";
import { declareTemplates } from "./templates.ts";
import { unwrap, visitStep } from "./top-level.ts";
import { Walker, type WalkerOptions } from "./walker.ts";

/** What is kept of a step's unit to name its stack frames. */
interface Sites {
  map: OffsetMap;
  /** Inner functions come before those that hold them; the unit's own code is last. */
  ranges: { id: string; start: number; end: number }[];
}

export interface CompiledStep {
  unit: CompiledUnit;
  /** Where each function starts in the step, and the step itself under its own id. */
  sites: Record<string, number>;
  id: string;
  /** The offsets are those of the step with its types stripped. */
  moved: boolean;
}

export class Compiler {
  readonly #sites = new Map<string, Sites>();

  step(text: string): CompiledStep {
    const { source, program: parsed, moved } = parseStep(text);
    const program = { ...parsed, body: parsed.body.flatMap((statement) => unwrap(statement) ?? []) } as Program;
    const strict = parsed.body.some((statement) => "directive" in statement && statement.directive === "use strict");
    const walker = new Walker({ source, strict, bindings: new Bindings(program, strict), isStep: true });
    visitStep(walker, parsed.body, program);
    const id = hashOf(text).slice(0, CODE_ID_LENGTH);
    const sites = Object.fromEntries([...walker.codes.map((code) => [code.id, code.start]), [id, 0]]);
    return { unit: this.#finish(walker, { id, start: 0, end: Infinity }), sites, id, moved };
  }

  /** Evaluates to a function of `module`, `exports` and `require`. */
  module(body: string, module: ModuleOrigin): { unit: CompiledUnit; sliced: SlicedModule } {
    const source = `(function(module,exports,require){${body.replace(/^#!/, "//")}\n})`;
    const walker = this.#walkExpression({ source, module, isSliced: true });
    const unit = this.#finish(walker);
    const { script, source: _, codes, ...facts } = unit;
    return { unit, sliced: { script, facts, ...(walker.slices as SliceNotes).finish() } };
  }

  expression(source: string, module?: ModuleOrigin): CompiledUnit {
    return this.#finish(this.#walkExpression({ source, module }));
  }

  #walkExpression(options: Pick<WalkerOptions, "source" | "module" | "isSliced">): Walker {
    const [walker, expression] = this.#prepare({ ...options, strict: false });
    const open = walker.out.insert(0);
    walker.visit(expression);
    if (walker.templates.size > 0) {
      open.text = `(()=>{${declareTemplates(walker)}return`;
      walker.out.insert(options.source.length, "})()");
    }
    return walker;
  }

  /**
   * Evaluates to a factory. Called with the arrow's `this` and the class that holds its private names, that returns
   * the function and a setter for its captures, which come later because they may include the function itself.
   */
  restored(code: FunctionCode): CompiledUnit {
    const opening = openingOf(code, code.text.slice(0, code.head));
    const [prefix, suffix] = code.form === "method" ? [`({${opening}`, "})"] : [`(${opening}`, ")"];
    const source = `${prefix}${code.text.slice(code.head)}${suffix}`;
    const [walker, expression] = this.#prepare({ source, strict: code.strict, module: code.module, restored: code });
    const { out } = walker;
    const { captures } = code;
    out.insert(
      0,
      `(function($esg_class){${code.strict ? '"use strict";' : ""}${captures.length > 0 ? `var ${captures.join(",")};` : ""}`,
    );
    guarded(walker, 0, () => {
      out.insert(0, "return[");
      // A method comes in its object, which `super` looks at. It must not be reported as a literal of the step's.
      const [method] = expression.type === "ObjectExpression" ? expression.properties : [];
      if (method?.type === "Property" && method.value.type === "FunctionExpression")
        visitFunction(walker, method.value, method.start);
      else if (code.label === undefined) walker.visit(expression);
      else {
        const key = JSON.stringify(code.label);
        out.insert(0, key === '"__proto__"' ? `{[${key}]:` : `{${key}:`);
        walker.visit(expression);
        out.insert(source.length, `}[${key}]`);
      }
    });
    out.insert(source.length, `,$esg_v=>{${captures.map((name, index) => `${name}=$esg_v[${index}]`).join(";")}}]})`);
    return this.#finish(walker, { id: code.id, start: prefix.length - code.head, end: Infinity });
  }

  /** Where a frame is, in words that do not depend on whether its function was restored. Undefined for esg's own frames. */
  locate(script: string, position: number): string | undefined {
    const sites = this.#sites.get(script);
    if (!sites) return moduleNameIn(script);
    const offset = findSourceOffset(sites.map, position);
    const range = sites.ranges.find(({ start, end }) => start <= offset && offset < end);
    return range ? siteToken(range.id, offset - range.start) : "<anonymous>";
  }

  #prepare(options: Omit<WalkerOptions, "bindings">): [Walker, AnyNode] {
    const program = parseScript(options.source);
    const [statement] = program.body;
    if (statement?.type !== "ExpressionStatement" || program.body.length > 1)
      throw new SyntaxError("Unbalanced brackets");
    return [
      new Walker({ ...options, bindings: new Bindings(program, options.strict, options.restored, !!options.module) }),
      statement.expression,
    ];
  }

  #finish(walker: Walker, own?: Sites["ranges"][number]): CompiledUnit {
    const { script, map } = walker.out.finish();
    const { source, module } = walker.options;
    const name = module ? scriptNameOf(module.name) : `esg-unit:${hashOf(script + (own?.id ?? ""))}`;
    if (!module) {
      const ranges = walker.codes.map(({ id, start, end }) => ({ id, start, end }));
      this.#sites.set(name, { map, ranges: own ? [...ranges, own] : ranges });
    }
    return {
      script: `${script}\n//# sourceURL=${name}`,
      source,
      codes: walker.codes,
      names: [...walker.names],
      mentionsEval: walker.mentionsEval,
      hidesAssignments: !module && (walker.mentionsEval || walker.usesWith),
      assigned: [...walker.assigned],
      hidesKeys: walker.hidesKeys,
    };
  }
}

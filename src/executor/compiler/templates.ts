/**
 * Makes a tagged template's strings an ordinary captured constant. V8 keeps its own where no property leads to them, so
 * they would belong to whichever step first kept them, and a restored function would get new ones.
 */
import type { TaggedTemplateExpression } from "acorn";
import { hashOf } from "../../core/hash.ts";
import type { Local } from "./bindings.ts";
import { visitIdentifier } from "./names.ts";
import type { Walker } from "./walker.ts";

export interface Template extends Local {
  /** An expression that makes the strings. */
  readonly making: string;
}

export function visitTagged(walker: Walker, node: TaggedTemplateExpression): void {
  const { out, templates } = walker;
  const { quasis, expressions } = node.quasi;
  if (node.tag.type === "Identifier") visitIdentifier(walker, node.tag, "callee");
  else walker.visit(node.tag);
  if (walker.place.isInWith) {
    for (const frame of walker.frames) frame.opaque = "a function with a tagged template in reach of with";
    walker.visit(node.quasi);
    return;
  }

  const cooked = quasis.map(({ value }) =>
    typeof value.cooked === "string" ? JSON.stringify(value.cooked) : "void 0",
  );
  const raw = JSON.stringify(quasis.map(({ value }) => value.raw));
  const name = nameTemplate(walker, raw);
  const template = { name, cell: false, making: `$esg.template([${cooked}],${raw})` };
  templates.set(name, template);
  for (const frame of walker.frames) if (!frame.paused) frame.captures.add(template);

  // From the backtick or the closing brace before each piece of text, to the `${` or the backtick after it.
  for (const [at, { start, end, tail }] of quasis.entries()) {
    out.replace(start - 1, end + (tail ? 1 : 2), `${at === 0 ? `(${name}` : ")"}${tail ? ")" : ",("}`);
    walker.visit(expressions[at]);
  }
}

/** By its text and not its place, so that a function's captures stay the same when it moves. Equal texts are numbered. */
function nameTemplate({ templateCounts, options }: Walker, raw: string): string {
  const stem = `$esg_t${hashOf(raw).replaceAll("-", "$")}_`;
  const count = templateCounts.get(stem) ?? 0;
  templateCounts.set(stem, count + 1);
  if (!options.restored) return stem + String(count).padStart(6, "0");
  // The numbers began outside this function. Its captures are sorted, which is the order in which the walk meets them.
  return options.restored.captures.filter((name) => name.startsWith(stem))[count] as string;
}

export function declareTemplates({ templates }: Walker): string {
  return [...templates.values()].map(({ name, making }) => `const ${name}=${making};`).join("");
}

/** Turns a step's own declarations, imports and exports into calls on the program's one namespace. */
import type { AnyNode, ImportDeclaration, Program, VariableDeclaration } from "acorn";
import { visitClass } from "./classes.ts";
import { visitFunction } from "./functions.ts";
import { visitAssigned, visitNamed, visitPattern } from "./names.ts";
import { guarded, visitParts } from "./statements.ts";
import { declareTemplates } from "./templates.ts";
import type { Walker } from "./walker.ts";

const quote = JSON.stringify;

/** The statement that an `export` wraps. Exporting means nothing where every name is shared. */
export function unwrap(statement: AnyNode): AnyNode | undefined {
  switch (statement.type) {
    case "ImportDeclaration":
    case "ExportAllDeclaration":
      return undefined;
    case "ExportNamedDeclaration":
      return statement.declaration ?? undefined;
    case "ExportDefaultDeclaration": {
      const { declaration } = statement;
      if (declaration.type.endsWith("Declaration") && "id" in declaration && declaration.id) return declaration;
      const expression = { ...declaration, type: declaration.type.replace("Declaration", "Expression") };
      return { ...statement, type: "ExpressionStatement", expression } as unknown as AnyNode;
    }
    default:
      return statement;
  }
}

/**
 * `program` holds the unwrapped `statements`. The function that this writes leaves its last expression in `$esg.result`,
 * unless the step returns first.
 */
export function visitStep(walker: Walker, statements: readonly AnyNode[], program: Program): void {
  const { out, options } = walker;
  const { bindings } = options;
  out.insert(0, `(async function(){${options.strict ? '"use strict";' : ""}`);

  const declared = bindings.declaredBy(program);
  const lexical = new Set(
    declared
      .filter(
        ({ defs: [first] }) =>
          first?.type === "ClassName" || (first?.type === "Variable" && first.parent.kind !== "var"),
      )
      .map(({ name }) => name),
  );
  const hoisted = declared
    .filter(({ name, defs }) => !lexical.has(name) && defs.every(({ type }) => type === "Variable"))
    .map(({ name }) => name);
  for (const variable of bindings.liftedToTop()) {
    if (lexical.has(variable.name)) continue;
    bindings.localOf(variable).alias = `${walker.fresh("f")}_${variable.name}`;
    hoisted.push(variable.name);
  }
  if (lexical.size > 0) out.insert(0, `$esg.reserve(${quote([...lexical].join())});`);
  for (const name of hoisted) out.insert(0, `$esg.hoist(${quote(name)});`);
  const imports = statements.filter((statement) => statement.type === "ImportDeclaration");
  // As in Node, a module that awaits at its top level does not keep the next one from starting.
  for (const { source, start } of imports) out.insert(0, `$esg.startImport(${quote(source.value)});`, start);
  for (const statement of imports) out.insert(0, importText(statement), statement.start);
  const functions = out.insert(0);
  walker.place.keyed = out.insert(0);

  const last = statements.findLast((statement) => statement.type !== "EmptyStatement");
  let next = 0;
  for (const statement of statements) {
    const node = (program.body[next]?.start ?? Infinity) < statement.end ? program.body[next++] : undefined;
    if (!node) out.replace(statement.start, statement.end, ";");
    else if (node.type === "FunctionDeclaration") {
      // Under its own name it would hide the top-level name, which later steps may replace.
      const alias = `${walker.fresh("f")}_${node.id.name}`;
      functions.text += `$esg.function(${quote(node.id.name)},${alias});`;
      out.replace(statement.start, node.start, "");
      out.replace(node.id.start, node.id.end, alias);
      visitFunction(walker, node);
    } else {
      guarded(walker, statement.start, () => visitTopLevel(walker, statement, node, statement === last));
    }
  }
  functions.text += declareTemplates(walker);
  out.insert(options.source.length, "\n;$esg.done()})");
}

function visitTopLevel(walker: Walker, statement: AnyNode, node: AnyNode, isLast: boolean): void {
  const { out } = walker;
  if (node.type === "ExpressionStatement" && (isLast || statement.type !== node.type)) {
    // Returning the value would await it.
    if (statement.type === node.type) out.insert(node.start, "$esg.result=(");
    else out.replace(statement.start, walker.options.source.indexOf("default", statement.start) + 7, "void(");
    walker.visitUnquoted(node.expression);
    out.insert(walker.options.source[node.end - 1] === ";" ? node.end - 1 : node.end, ");");
    return;
  }
  out.replace(statement.start, node.start, "");
  if (node.type === "ClassDeclaration" && node.id) {
    out.insert(node.start, `$esg.let.${node.id.name}=`);
    visitClass(walker, node);
    out.insert(node.end, ";");
  } else if (node.type === "VariableDeclaration" && (node.kind === "let" || node.kind === "const")) {
    visitTopLevelVariables(walker, node);
    out.insert(node.end, ";");
  } else if (node.type === "VariableDeclaration" && node.kind !== "var") {
    throw Object.assign(
      new SyntaxError(`"${node.kind}" cannot stand at the top of a step, whose names outlive it. Put it in a block`),
      { offset: node.start },
    );
  } else visitParts(walker, node);
}

export function visitTopLevelVariables(walker: Walker, node: VariableDeclaration): void {
  const { out } = walker;
  const binder = node.kind === "var" ? "names" : (node.kind as "let" | "const");
  out.replace(node.start, node.start + node.kind.length, "void(");
  for (const { id, init } of node.declarations) {
    if (id.type !== "Identifier") {
      const bound = visitPattern(walker, id, binder);
      walker.visit(init);
      for (const name of bound) walker.place.region.cover(name);
    } else if (binder === "names") {
      if (init) visitAssigned(walker, id, "=", init);
      else out.replace(id.start, id.end, "0");
    } else {
      out.replace(id.start, id.end, `$esg.${binder}.${id.name}${init ? "" : "=void 0"}`);
      if (init) visitNamed(walker, id, init);
      walker.place.region.cover(id.name);
    }
  }
  out.insert(node.declarations.at(-1)?.end ?? node.end, ")");
}

/** Sloppy mode copies a function that is declared in a top-level block to the top-level name. Returns whether `node` is one. */
export function visitLiftedFunction(walker: Walker, node: AnyNode): boolean {
  const { bindings, isStep } = walker.options;
  if (!isStep || walker.frames.length > 0 || node.type !== "FunctionDeclaration" || !node.id) return false;
  const variable = [...bindings.liftedToTop()].find(({ defs }) =>
    defs.some((definition) => definition.node === (node as unknown)),
  );
  const alias = variable && bindings.localOf(variable).alias;
  if (!alias) return false;
  walker.out.replace(node.id.start, node.id.end, alias);
  visitFunction(walker, node);
  walker.out.insert(node.end, `$esg.function(${quote(node.id.name)},${alias});`);
  return true;
}

/** The export that a specifier asks for, or "*" for all of them. */
export function exportNameOf(specifier: ImportDeclaration["specifiers"][number]): string {
  if (specifier.type !== "ImportSpecifier") return specifier.type === "ImportDefaultSpecifier" ? "default" : "*";
  return specifier.imported.type === "Identifier" ? specifier.imported.name : String(specifier.imported.value);
}

function importText({ source, specifiers }: ImportDeclaration): string {
  const from = quote(source.value);
  const bindings = specifiers.map(
    (each) => `$esg.link(${quote(each.local.name)},${from},${quote(exportNameOf(each))});`,
  );
  return `if($esg.startImport(${from}))await $esg.startImport(${from});${bindings.join("")}`;
}

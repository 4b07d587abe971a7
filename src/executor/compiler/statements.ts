/** Walks statements: places guards, and declares the variables that hold cells. */
import type { AnyNode, ForInStatement, ForOfStatement, ForStatement, Node, VariableDeclaration } from "acorn";
import { visitAsyncIterable } from "./awaits.ts";
import { visitClass } from "./classes.ts";
import { visitFunction } from "./functions.ts";
import { guardText, Region } from "./guards.ts";
import { visitPattern } from "./names.ts";
import { visitLiftedFunction, visitTopLevelVariables } from "./top-level.ts";
import type { Walker } from "./walker.ts";
import { noteReturn } from "./writes.ts";

const ENDS_IN_EXPRESSION = new Set(["ExpressionStatement", "VariableDeclaration", "ReturnStatement", "ThrowStatement"]);

/** Names the cells of `scope`'s changing variables, which will be in scope throughout `range`. */
function nameCells(walker: Walker, scope: Node, range: Node): string[] {
  const { bindings } = walker.options;
  const names: string[] = [];
  for (const variable of bindings.declaredBy(scope)) {
    const local = bindings.localOf(variable);
    if (!local.cell) continue;
    local.token = { name: walker.fresh("c"), start: range.start, end: range.end };
    names.push(local.token.name);
  }
  return names;
}

export function declareCells(walker: Walker, scope: Node, range: Node): string {
  const names = nameCells(walker, scope, range);
  return names.length > 0 ? `;let ${names.join(",")};` : "";
}

/** Runs `walk`, and puts the guards and variables that it asks for at `offset`. Returns whether there were any. */
export function guarded(walker: Walker, offset: number, walk: () => void): boolean {
  const hole = walker.out.insert(offset);
  const guards: string[] = [];
  const variables: string[] = [];
  walker.within(walker.place.hoisting ? { variables } : { guards, variables }, walk);
  if (variables.length > 0) hole.text += `let ${variables.join(",")};`;
  if (guards.length > 0) hole.text += `${guardText(guards)};`;
  return hole.text !== "";
}

export function visitStatements(walker: Walker, statements: readonly AnyNode[]): void {
  for (const statement of statements) visitStatement(walker, statement, true);
}

/** `listed`: it stands in a list of statements, so others can be put before it without braces. */
export function visitStatement(walker: Walker, node: AnyNode, listed: boolean): void {
  const open = walker.out.insert(node.start);
  const grew = guarded(walker, node.start, () => visitParts(walker, node));
  if (listed || !(grew || node.type === "FunctionDeclaration")) return;
  open.text = "{";
  walker.out.insert(node.end, "}");
}

function branch(walker: Walker, walk: () => void): void {
  walker.within({ region: new Region(walker.place.region), hoisting: false }, walk);
}

export function visitParts(walker: Walker, node: AnyNode): void {
  const { out } = walker;
  switch (node.type) {
    case "ExpressionStatement":
      walker.visitUnquoted(node.expression);
      break;
    case "BlockStatement":
      out.insert(node.start + 1, declareCells(walker, node, node));
      walker.within({ region: new Region(walker.place.region) }, () => visitStatements(walker, node.body));
      break;
    case "VariableDeclaration":
      visitVariables(walker, node);
      break;
    case "FunctionDeclaration":
      if (!visitLiftedFunction(walker, node)) visitFunction(walker, node);
      break;
    case "ClassDeclaration":
      visitClass(walker, node);
      break;
    case "LabeledStatement":
      visitParts(walker, node.body);
      break;
    case "IfStatement":
      walker.visit(node.test);
      branch(walker, () => walker.visit(node.consequent));
      branch(walker, () => walker.visit(node.alternate));
      break;
    case "SwitchStatement": {
      const cells = declareCells(walker, node, node);
      if (cells) out.insert(node.start, `{${cells}`);
      walker.visit(node.discriminant);
      for (const { test, consequent } of node.cases) {
        if (test) walker.conditionally(test);
        branch(walker, () => visitStatements(walker, consequent));
      }
      if (cells) out.insert(node.end, "}");
      break;
    }
    case "TryStatement":
      walker.visit(node.block);
      branch(walker, () => {
        if (!node.handler) return;
        const { param, body } = node.handler;
        // A pattern would take the message before it is scrubbed, so the error is caught twice.
        const isPattern = param?.type === "ObjectPattern";
        if (isPattern) out.insert(node.handler.start, "catch($esg_e){$esg.caught($esg_e);try{throw $esg_e}");
        visitPattern(walker, param ?? null, "names");
        const caught = param?.type === "Identifier" ? `$esg.caught(${param.name});` : isPattern ? "" : "$esg.caught();";
        out.insert(body.start + 1, `${caught}${declareCells(walker, node.handler, body)}`);
        visitParts(walker, body);
        if (isPattern) out.insert(body.end, "}");
      });
      walker.visit(node.finalizer);
      break;
    case "ThrowStatement":
      // A thrown value need not have a stack, and its line is wanted all the same.
      if (walker.options.isStep && walker.frames.length === 0) {
        out.insert(node.argument.start, " $esg.thrown((");
        walker.visit(node.argument);
        out.insert(node.argument.end, `),${node.start})`);
      } else walker.visit(node.argument);
      break;
    case "ReturnStatement":
      noteReturn(walker, node);
      walker.visit(node.argument);
      break;
    case "WithStatement":
      walker.usesWith = true;
      // An assignment to a name may now change this object.
      out.insert(node.object.start, "$esg.unlogged((");
      walker.visit(node.object);
      out.insert(node.object.end, "))");
      // No name can be trusted here, so the global object is reached through `this`.
      out.insert(node.body.start, "with((function(){return this})().$esg_scope)");
      walker.within({ isInWith: true }, () => walker.visit(node.body));
      break;
    case "WhileStatement":
    case "DoWhileStatement":
      repeatedly(walker, () => walker.children(node));
      break;
    case "ForStatement":
      visitFor(walker, node);
      break;
    case "ForInStatement":
    case "ForOfStatement":
      visitForEach(walker, node);
      break;
    default:
      walker.children(node);
  }
  // A rewritten `n++` or `f = () => {}` ends in a bracket, which a next line that starts with one would continue.
  if (ENDS_IN_EXPRESSION.has(node.type) && walker.options.source[node.end - 1] !== ";") out.insert(node.end, ";");
}

function repeatedly(walker: Walker, walk: () => void): void {
  walker.within({ hoisting: true, variables: undefined }, walk);
}

function visitVariables(walker: Walker, node: VariableDeclaration): void {
  if (node.kind === "var" && walker.options.isStep && walker.frames.length === 0) {
    visitTopLevelVariables(walker, node);
    return;
  }
  for (const { id, init } of node.declarations) {
    visitPattern(walker, id, "names");
    walker.label(id, init);
    walker.visit(init);
  }
}

function visitFor(walker: Walker, node: ForStatement): void {
  const { init, test, update, body } = node;
  const cells = nameCells(walker, node, { ...node, start: init?.end ?? node.start });
  if (init?.type === "VariableDeclaration") visitVariables(walker, init);
  else walker.visit(init);
  if (init && cells.length > 0) walker.out.insert(init.end, `,${cells.join(",")}`);
  repeatedly(walker, () => {
    walker.visit(test);
    if (cells.length > 0) {
      // Each turn has its own variables, so it must not inherit the cells of the turn before.
      const reset = `${cells.join("=")}=void 0`;
      if (update) walker.out.insert(update.start, `${reset},`);
      else walker.out.insert(walker.options.source.lastIndexOf(")", body.start - 1), reset);
    }
    walker.visit(update);
    walker.visit(body);
  });
}

function visitForEach(walker: Walker, node: ForInStatement | ForOfStatement): void {
  const { left, right, body } = node;
  const target = left.type === "VariableDeclaration" ? (left.declarations[0]?.id ?? null) : left;
  const isTopLevel =
    left.type === "VariableDeclaration" && left.kind === "var" && walker.options.isStep && walker.frames.length === 0;
  if (isTopLevel) walker.out.replace(left.start, left.start + 3, "");
  const bound = visitPattern(walker, target, "names");
  if (node.type === "ForOfStatement" && node.await) visitAsyncIterable(walker, right);
  else walker.visit(right);
  for (const name of bound) walker.place.region.cover(name);
  const cells = declareCells(walker, node, body);
  if (cells) walker.out.insert(body.start, `{${cells}`);
  repeatedly(walker, () => walker.visit(body));
  if (cells) walker.out.insert(body.end, "}");
}

/**
 * Makes classes able to tell what they captured, and to read and write their private fields.
 *
 * A class is restored without its public methods, which are ordinary functions in ordinary properties, and without its
 * static initialisers and blocks, whose results are part of the stored state.
 */
import type { AnyNode, Class, ClassBody, MethodDefinition, PrivateIdentifier, PropertyDefinition } from "acorn";
import { findReturns } from "../../core/syntax.ts";
import { closeFrame, findProbeObstacle, noteSlice, openFrame, visitBody, visitFunction } from "./functions.ts";
import { Region } from "./guards.ts";
import { noteDerivedField } from "./keys.ts";
import { isAnonymous } from "./names.ts";
import { declareCells, visitStatements } from "./statements.ts";
import { skip, TRIVIA } from "./trivia.ts";
import type { FunctionFrame, Walker } from "./walker.ts";

type Member = ClassBody["body"][number];
type PartVisitor = (part: AnyNode, text: string, walk: () => void) => void;
const STATIC = new RegExp(`static${TRIVIA}*`, "y");

export function visitClass(walker: Walker, node: Class & AnyNode): void {
  const { out, options } = walker;
  const isRoot = !!options.restored && walker.frames.length === 0;
  const members = node.body.body;
  const privates = members.filter(
    (member): member is MethodDefinition | PropertyDefinition =>
      "key" in member && member.key.type === "PrivateIdentifier",
  );
  const brand = privates.find((member) => !member.static);
  const isBranded = brand !== undefined;

  const from = walker.slices && out.insert(node.start);
  const declaredBefore = walker.place.variables?.length;
  /** Walks a part that a restored class has `text` in place of. */
  const visitReplaced: PartVisitor = (part, text, walk) => {
    if (isRoot) out.replace(part.start, part.end, text);
    else if (walker.slices) walker.slices.whereRoot(node, part, text, walk);
    else walk();
  };

  const { superClass } = node;
  if (superClass)
    visitReplaced(superClass, " $esg.Base", () => walker.within({ strict: true }, () => walker.visit(superClass)));

  const frame = openFrame(walker, node, "class");
  if (privates.length > 0) {
    const variable = walker.place.variables && walker.fresh("k");
    if (variable) walker.place.variables?.push(variable);
    frame.privates = { names: new Set(privates.map(privateName)), variable };
  }
  const tag = out.insert(node.body.start + 1);
  walker.within({ strict: true }, () => {
    for (const member of members) {
      const walk = (): void => visitMember(walker, frame, member, isBranded, visitReplaced);
      const isPrivateField = member.type === "PropertyDefinition" && privates.includes(member);
      if (isRestored(member)) walk();
      else visitReplaced(member, isPrivateField ? `static #${privateName(member)};` : ";", walk);
    }
  });

  const maker = members.find(
    (member): member is MethodDefinition => member.type === "MethodDefinition" && member.kind === "constructor",
  );
  if (isBranded) frame.opaque ??= findProbeObstacle(maker?.value.params ?? []);
  const variable = frame.privates?.variable;
  if (isBranded && !variable) frame.opaque = "a class with private members in a parameter, a field or a loop's head";
  const facts = { head: 0, async: false, generator: false, strict: true, arity: maker?.value.params.length ?? 0 };
  const { marker, reveal } = closeFrame(walker, frame, node.start, facts);
  const hooks = [`derived:${!!node.superClass}`, ...(reveal ? [`reveal:${reveal}`] : []), ...privateHooks(privates)];
  if (maker && findReturns<AnyNode>(maker.value.body).length > 0) hooks.push("returns:true");
  // By the text, as a restored class must list the same ones without the methods that use them.
  const text = options.source.slice(node.start, node.end);
  const escaping = privates.filter(
    (member) =>
      member.type === "MethodDefinition" &&
      member.kind === "method" &&
      new RegExp(`#${privateName(member).replaceAll("$", "\\$")}(?![\\w$]|\\s*\\()`).test(text),
  );
  if (escaping.length > 0 && !frame.opaque)
    hooks.push(`methods:(c,o)=>[${escaping.map((member) => `${member.static ? "c" : "o"}.#${privateName(member)}`)}]`);
  tag.text = `static{${variable ? `${variable}=this;` : ""}$esg.class(this,{__proto__:null,${hooks.join(",")}})}`;
  if (brand && variable) tag.text += stampField(walker, brand, variable);
  out.insert(node.end - 1, marker);
  if (from) noteSlice(walker, frame, from, reveal ? tag : undefined, walker.place.variables?.slice(declaredBefore));
}

const privateName = (member: MethodDefinition | PropertyDefinition): string => (member.key as PrivateIdentifier).name;

/**
 * A first field, which tells the kernel of each object that gets the class's private members: a base class may return
 * any object to be given them. The kernel may answer with a prototype whose further objects it need not hear of.
 * The field is named so that V8's message about stamping an object twice reads as it would without it.
 */
function stampField(walker: Walker, first: MethodDefinition | PropertyDefinition, maker: string): string {
  const trusted = walker.fresh("p");
  walker.place.variables?.push(trusted);
  const isKnown = `$esg_probing||${trusted}&&$esg.prototypeOf(this)===${trusted}`;
  return `#$esg_f0_${privateName(first)}=void(${isKnown}||(${trusted}=$esg.stamped(this,${maker})));`;
}

function isRestored(member: Member): boolean {
  if (member.type === "MethodDefinition")
    return member.kind === "constructor" || member.key.type === "PrivateIdentifier";
  return member.type === "PropertyDefinition" && !member.static;
}

function privateHooks(privates: readonly (MethodDefinition | PropertyDefinition)[]): string[] {
  if (privates.length === 0) return [];
  const fields = (isStatic: boolean): string => {
    const places = privates
      .filter((member) => member.type === "PropertyDefinition" && member.static === isStatic)
      .map((member) => `o.#${privateName(member)}`);
    return `{read:o=>[${places.join(",")}],write:(o,v)=>{${places.map((place, index) => `${place}=v[${index}]`).join(";")}}}`;
  };
  const brand = privates.find((member) => !member.static);
  return [
    "evaluate:$esg_v=>eval($esg_v)",
    `statics:${fields(true)}`,
    ...(brand ? [`owns:o=>#${privateName(brand)} in o`, `fields:${fields(false)}`] : []),
  ];
}

/** In a branded class a probe constructs a blank instance, so that private fields can be restored without running step code. */
function visitMember(
  walker: Walker,
  frame: FunctionFrame,
  member: Member,
  isBranded: boolean,
  visitReplaced: PartVisitor,
): void {
  const { out } = walker;
  const apart = { region: new Region(), guards: undefined, hoisting: false, variables: undefined };
  if (member.type !== "StaticBlock" && member.computed) visitKey(walker, frame, member, visitReplaced);
  frame.paused = !isRestored(member);

  if (member.type === "StaticBlock") {
    const start = member.body[0]?.start ?? member.end - 1;
    out.insert(start, declareCells(walker, member, member));
    walker.within(apart, () => visitStatements(walker, member.body));
  } else if (member.type === "PropertyDefinition") {
    const { value } = member;
    if (!member.static && (frame.node as Class).superClass) noteDerivedField(walker, member);
    if (!member.computed) walker.label(member.key, value);
    if (value) {
      const skipped = isBranded && !member.static && !isAnonymous(value);
      // It must stay bare to get its name, and a probe would run its static parts.
      if (isBranded && !member.static && !skipped && value.type === "ClassExpression")
        frame.opaque = "a class with private members and a class in a field";
      if (skipped) out.insert(value.start, "$esg_probing?void 0:(");
      walker.within({ ...apart, keyed: undefined }, () => walker.conditionally(value));
      if (skipped) out.insert(value.end, ")");
    }
    // What the compiler adds could otherwise join this field to the next member.
    out.insert(member.end, ";");
  } else if (member.kind === "constructor") {
    const probe = visitBody(walker, member.value);
    if (isBranded) probe.text = `;if($esg_probing)return${(frame.node as Class).superClass ? " super()" : ""};`;
  } else {
    const start = member.static ? skip(STATIC, walker.options.source, member.start) : member.start;
    visitFunction(
      walker,
      member.value,
      start,
      member.key.type === "PrivateIdentifier" ? "a private method" : undefined,
    );
  }
  frame.paused = false;
}

function visitKey(
  walker: Walker,
  frame: FunctionFrame,
  member: MethodDefinition | PropertyDefinition,
  visitReplaced: PartVisitor,
): void {
  const { key } = member;
  const isWellKnown =
    key.type === "MemberExpression" &&
    !key.computed &&
    key.object.type === "Identifier" &&
    key.object.name === "Symbol" &&
    walker.options.bindings.resolve(key.object)?.kind === "top-level" &&
    typeof Reflect.get(Symbol, (key.property as PrivateIdentifier).name) === "symbol";
  if (isRestored(member) && !isWellKnown && key.type !== "Literal") frame.opaque = "a class with a computed field name";
  // A key is evaluated once, outside the class.
  Object.assign(frame, { paused: true, bindsThis: false });
  if (isWellKnown && isRestored(member))
    visitReplaced(key, `$esg.${walker.options.source.slice(key.start, key.end)}`, () => walker.visit(key));
  else walker.visit(key);
  frame.bindsThis = true;
}

export function visitPrivateName(walker: Walker, node: PrivateIdentifier): void {
  const owner = walker.frames.findLastIndex((frame) => frame.privates?.names.has(node.name));
  for (const frame of walker.frames.slice(owner + 1)) frame.usesPrivate = true;
}

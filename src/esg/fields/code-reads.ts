/**
 * What one step's or function's text can read of the objects that earlier steps made. It is told in two ways, either of
 * which bounds the reads: the paths from top-level names, and the keys of fields.
 */
import type { AnyNode, CallExpression, MemberExpression } from "acorn";
import {
  KEY_TESTS,
  LOCALE_FIELDS,
  LOCALE_METHODS,
  NAMESPACES,
  PRINTING_METHODS,
  PROTOCOL_FIELDS,
  PROTOCOL_KEYS,
  WIDE_KEYS,
  WIDE_METHODS_OF_OBJECT,
} from "./built-ins.ts";
import { type CodeSyntax, childrenOf } from "./syntax.ts";

/** A top-level name, and the keys that follow it. The empty path is `this`, which may be the global object. */
export type FieldPath = readonly string[];

export type CodeTrait =
  /** It can tell which keys an object has. */
  | "lists-keys"
  /** A computed key may give it a built-in, such as `Object`. */
  | "computes-keys"
  /** It names a method that reads any field if it is that of `Object`. */
  | "names-wide-method"
  /** `fields` does not bound what it reads. */
  | "any-field"
  /** `paths` does not. */
  | "any-variable";

export interface CodeReads {
  /** The values that it takes hold of. It can do anything with those, and only passes through the objects on the way. */
  readonly paths: readonly FieldPath[];
  /** The keys that it reads or assigns to. Assigning counts, as a record keeps no write that changed nothing. */
  readonly fields: ReadonlySet<string>;
  /** The top-level names whose own fields it reads without naming them. */
  readonly indexed: ReadonlySet<string>;
  /** The methods that it calls on `this`. If one is a global, it is handed the global object, and may hand that back. */
  readonly calledOnThis: ReadonlySet<string>;
  readonly traits: ReadonlySet<CodeTrait>;
  readonly assumedBuiltIn: ReadonlySet<string>;
  readonly assumedOwn: ReadonlySet<string>;
}

export function findCodeReads(syntax: CodeSyntax): CodeReads {
  const finder = new ReadFinder(syntax);
  finder.visit(syntax.program);
  const { paths, fields, indexed, calledOnThis, traits } = finder;
  const { assumedBuiltIn, assumedOwn } = syntax;
  return { paths, fields, indexed, calledOnThis, traits, assumedBuiltIn, assumedOwn };
}

type Keyed = { key: AnyNode; computed: boolean };

function fixedKeyOf({ key, computed }: Keyed): string | undefined {
  if (key.type === "Literal") return key.regex ? undefined : String(key.value);
  return key.type === "Identifier" && !computed ? key.name : undefined;
}

class ReadFinder {
  readonly paths: FieldPath[] = [];
  readonly fields = new Set<string>();
  readonly indexed = new Set<string>();
  readonly calledOnThis = new Set<string>();
  readonly traits = new Set<CodeTrait>();
  readonly #syntax: CodeSyntax;

  constructor(syntax: CodeSyntax) {
    this.#syntax = syntax;
  }

  visit(node: AnyNode | null | undefined): void {
    if (node) this.#take(this.#follow(node));
  }

  #take(path: FieldPath | undefined): void {
    if (path?.length) this.paths.push(path);
  }

  /** Visits the node. If it is a path, that is returned, for the caller to take or to make longer. */
  #follow(node: AnyNode): FieldPath | undefined {
    if (node.type === "Identifier") return this.#syntax.isTopLevel(node) ? [node.name] : undefined;
    if (node.type === "ThisExpression") return [];
    if (node.type === "ChainExpression") return this.#follow(node.expression);
    if (node.type !== "MemberExpression") return void this.#visitOther(node);
    const [holder, key] = this.#enter(node);
    return holder && key !== undefined ? [...holder, key] : void this.#take(holder);
  }

  /** `call` is given where the member is called on the spot. */
  #enter(node: MemberExpression, call?: CallExpression): [holder: FieldPath | undefined, key: string | undefined] {
    const holder = this.#follow(node.object);
    const key = this.#readKey({ key: node.property, computed: node.computed }, node.object, call);
    if (holder?.length === 0 && node.computed && key === undefined) this.traits.add("any-variable");
    return [holder, key];
  }

  #readKey(keyed: Keyed, holder: AnyNode | undefined, call?: CallExpression): string | undefined {
    const fixed = fixedKeyOf(keyed);
    if (fixed !== undefined) this.#readField(fixed, call);
    else if (keyed.computed) {
      this.visit(keyed.key);
      const texts = this.#syntax.isNumber(keyed.key) ? [] : this.#syntax.textsOf(keyed.key);
      for (const text of texts ?? []) this.#readField(text);
      if (!texts) {
        this.traits.add("computes-keys");
        this.#readEveryField(holder);
      }
    }
    return fixed;
  }

  #readField(key: string, call?: CallExpression): void {
    this.fields.add(key);
    if (WIDE_KEYS.has(key) && !(call && key === "exec")) this.traits.add("any-field");
    if (WIDE_METHODS_OF_OBJECT.has(key) && call?.arguments.length !== 0) this.traits.add("names-wide-method");
    if (KEY_TESTS.has(key)) this.traits.add("lists-keys");
    if (PROTOCOL_KEYS.has(key) && !(call && (key === "toString" || key === "test"))) this.#imply(PROTOCOL_FIELDS);
    if (LOCALE_METHODS.has(key)) this.#imply(LOCALE_FIELDS);
  }

  #imply(fields: Iterable<string>): void {
    for (const field of fields) this.fields.add(field);
  }

  #readEveryField(holder: AnyNode | undefined): void {
    if (holder && this.#syntax.isNew(holder)) return;
    const name = holder && this.#syntax.freeNameOf(holder);
    if (name === undefined) this.traits.add("any-field");
    else this.indexed.add(name);
  }

  #visitOther(node: AnyNode): void {
    switch (node.type) {
      case "CallExpression":
        this.#visitCall(node);
        return;
      case "TaggedTemplateExpression":
        this.#visitCallee(node.tag);
        this.visit(node.quasi);
        return;
      case "VariableDeclarator":
        // A `var` without a value takes over that of an earlier step, and is no reference to it.
        if (node.id.type === "Identifier" && !node.init) this.#take([node.id.name]);
        this.#visitTarget(node.id, node.init ? this.#follow(node.init) : undefined, node.init ?? undefined);
        return;
      case "AssignmentExpression":
        this.#visitTarget(node.left, undefined, node.right);
        this.visit(node.right);
        return;
      case "UpdateExpression":
        this.#visitTarget(node.argument);
        return;
      case "ForInStatement":
      case "ForOfStatement":
        if (node.type === "ForInStatement") this.traits.add("lists-keys");
        if (node.left.type === "VariableDeclaration") this.visit(node.left);
        else this.#visitTarget(node.left);
        this.visit(node.right);
        this.visit(node.body);
        return;
      case "ObjectPattern":
      case "ArrayPattern":
      case "AssignmentPattern":
      case "RestElement":
        this.#visitTarget(node);
        return;
      case "UnaryExpression":
        if (node.operator !== "delete") break;
        // A field that is deleted and put back moves behind the others, if there are any.
        this.traits.add("lists-keys");
        this.#visitTarget(node.argument.type === "ChainExpression" ? node.argument.expression : node.argument);
        return;
      case "BinaryExpression": {
        if (node.operator !== "in" || node.left.type === "PrivateIdentifier") break;
        const keys = this.#syntax.textsOf(node.left);
        if (!keys) this.traits.add("lists-keys");
        this.#imply(keys ?? []);
        break;
      }
      case "ObjectExpression":
        for (const property of node.properties) {
          if (property.type === "SpreadElement") this.#readEveryField(property.argument);
          else this.#define(fixedKeyOf(property));
        }
        break;
      case "MethodDefinition":
      case "PropertyDefinition": {
        // A constructor can return an older object, which then gets the fields of the classes that extend it.
        const isConstructor = node.type === "MethodDefinition" && node.kind === "constructor";
        if (isConstructor) break;
        this.#readKey(node, undefined);
        this.visit(node.value);
        return;
      }
      case "Super":
        // What it finds is handed `this`, which in sloppy mode may be the global object.
        if (!this.#syntax.isStrictAt(node)) this.traits.add("any-variable");
        break;
      case "WithStatement":
        this.traits.add("any-field").add("any-variable");
        break;
      case "ImportExpression":
      case "MetaProperty":
        this.traits.add("any-field");
        break;
    }
    for (const child of childrenOf(node)) this.visit(child);
  }

  /** A key of an object literal, which is undefined if it is computed. */
  #define(key: string | undefined): void {
    if (key === "__proto__" || key === "exec") this.traits.add("any-field");
    if (key === undefined || PROTOCOL_KEYS.has(key)) this.#imply(PROTOCOL_FIELDS);
  }

  /** Visits what is declared or assigned to. `path` and `source` are what it gets its value from, where that is known. */
  #visitTarget(node: AnyNode | null, path?: FieldPath, source?: AnyNode): void {
    if (node?.type === "ObjectPattern") {
      if (node.properties.length === 0) this.#take(path);
      for (const property of node.properties) {
        const key = property.type === "Property" ? this.#readKey(property, source) : undefined;
        if (property.type === "RestElement") this.#readEveryField(source);
        if (key === undefined) this.#take(path);
        // Where `this` is more than the holder of a member, the compiler puts `globalThis` in its place.
        const inner = path?.length && key !== undefined ? [...path, key] : undefined;
        this.#visitTarget(property.type === "Property" ? property.value : property.argument, inner);
      }
      return;
    }
    if (node?.type === "AssignmentPattern") {
      this.visit(node.right);
      this.#visitTarget(node.left, path);
      return;
    }
    this.#take(path);
    if (node?.type === "ArrayPattern") for (const element of node.elements) this.#visitTarget(element);
    else if (node?.type === "RestElement") this.#visitTarget(node.argument);
    else if (node?.type === "MemberExpression") this.#takeHolder(node);
    else this.visit(node);
  }

  /** Returns the key if the holder is `this`. */
  #takeHolder(node: MemberExpression, call?: CallExpression): string | undefined {
    const [holder, key] = this.#enter(node, call);
    const keyOfThis = holder?.length === 0 ? key : undefined;
    this.#take(keyOfThis === undefined ? holder : [keyOfThis]);
    return keyOfThis;
  }

  /** A method is handed the object in which it was found. */
  #visitCallee(node: AnyNode, call?: CallExpression): void {
    const callee = node.type === "ChainExpression" ? node.expression : node;
    if (callee.type !== "MemberExpression") this.visit(callee);
    else {
      const keyOfThis = this.#takeHolder(callee, call);
      if (keyOfThis !== undefined) this.calledOnThis.add(keyOfThis);
    }
  }

  #visitCall(node: CallExpression): void {
    const [global, method] = this.#syntax.memberOf(node.callee) ?? [];
    if (global && method && NAMESPACES.has(global) && this.#readsAsBuiltIn(global, method, node.arguments))
      this.#syntax.assumedBuiltIn.add(global);
    else this.#visitCallee(node.callee, node);
    for (const argument of node.arguments) this.visit(argument);
  }

  /** Notes what a known method of a global reads of its arguments. Returns false for any other. */
  #readsAsBuiltIn(global: string, method: string, given: readonly AnyNode[]): boolean {
    const [first] = given;
    if (global === "Math") return Object.hasOwn(Math, method);
    if (global === "console") return PRINTING_METHODS.has(method);
    if (global === "JSON") return method === "parse" && given.length === 1 && first?.type !== "SpreadElement";
    switch (method) {
      case "is":
      case "fromEntries":
      case "groupBy":
        // These may define any key, as a literal with a computed one does.
        if (method !== "is") this.#define(undefined);
        return true;
      case "create":
        return given.length === 1 && first?.type === "Literal" && first.raw === "null";
      case "keys":
      case "hasOwn":
        this.traits.add("lists-keys");
        return true;
      case "values":
      case "entries":
        this.#readEveryField(first);
        return true;
      case "assign":
        for (const argument of given) this.#readEveryField(argument);
        return true;
      default:
        return false;
    }
  }
}

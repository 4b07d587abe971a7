/** The one pass that rewrites a unit. It keeps the walk's state; what each kind of node becomes is in the files that it calls. */
import type { AnyNode, Node } from "acorn";
import { KEYS } from "eslint-visitor-keys";
import type { FunctionCode, ModuleOrigin, UnitCode } from "../code.ts";
import { visitSuspension } from "./awaits.ts";
import type { Bindings, Local } from "./bindings.ts";
import { visitClass, visitPrivateName } from "./classes.ts";
import { Emitter } from "./emitter.ts";
import { visitFunction, visitObject, visitSuper, visitThis } from "./functions.ts";
import { guardText, Region } from "./guards.ts";
import { visitAssignment, visitCall, visitIdentifier, visitUnary, visitUpdate } from "./names.ts";
import { visitPatch } from "./patches.ts";
import { SliceNotes } from "./slices.ts";
import { visitStatement } from "./statements.ts";
import { type Template, visitTagged } from "./templates.ts";

/** A function or class that the walk is inside. */
export interface FunctionFrame {
  readonly node: AnyNode;
  readonly form: FunctionCode["form"];
  readonly captures: Set<Local>;
  /** A class is restored without its methods and static parts, so what those use is not its capture. */
  paused: boolean;
  /** Has a `this` of its own at the point of the walk. */
  bindsThis: boolean;
  usesThis: boolean;
  usesPrivate: boolean;
  usesSuper: boolean;
  opaque?: string;
  /** For a class with private names: those, and the variable that will hold the class, if there is room for one. */
  privates?: { names: Set<string>; variable?: string };
}

/** Where guards and declarations go. It is replaced on entering a function, and restored on leaving. */
export interface EmitScope {
  region: Region;
  /** The names to guard before the statement or expression at hand. */
  guards: string[] | undefined;
  /** Inside a loop, statements leave their guards to it. */
  hoisting: boolean;
  /** Variables to declare before the statement at hand. */
  variables: string[] | undefined;
  /** The start of the body that runs this code. Parameters and field initialisers have none. */
  keyed: { text: string } | undefined;
  strict: boolean;
  /** The variables that the compiler declared further out may be hidden. */
  isInWith?: boolean;
}

export interface WalkerOptions {
  source: string;
  bindings: Bindings;
  strict: boolean;
  isStep?: boolean;
  module?: ModuleOrigin;
  isSliced?: boolean;
  /** The code that is being made again. Its node is the first frame. */
  restored?: FunctionCode;
}

export class Walker {
  readonly options: WalkerOptions;
  readonly out: Emitter;
  /** Only for a module's whole text. */
  readonly slices: SliceNotes | undefined;
  readonly frames: FunctionFrame[] = [];
  readonly codes: UnitCode[] = [];
  readonly names = new Set<string>();
  readonly assigned = new Set<string>();
  readonly templates = new Map<string, Template>();
  /** The expression at hand whose value no error message can quote. */
  unquoted: AnyNode | undefined;
  /** The object of the latest `delete`. The kernel would not notice that the real global object has lost a name. */
  deletedFrom: AnyNode | undefined;
  /** How many tagged templates with each text the walk has met. */
  readonly templateCounts = new Map<string, number>();
  /** The names that anonymous functions and classes take from where they stand. */
  readonly labels = new Map<AnyNode, string>();
  /** A module's functions that are called where they stand, so that their `this` is the global object. */
  readonly globalCallees = new Set<AnyNode | undefined>();
  /** What a module puts on built-ins, each with the key of the descriptor that holds it, if one does. */
  readonly patches = new Map<AnyNode, string | undefined>();
  mentionsEval = false;
  usesWith = false;
  hidesKeys = false;
  place: EmitScope;
  #serial = 0;
  #tagged = 0;

  constructor(options: WalkerOptions) {
    this.options = options;
    this.out = new Emitter(options.source);
    this.slices = options.isSliced ? new SliceNotes(this.out) : undefined;
    this.place = {
      region: new Region(),
      guards: undefined,
      hoisting: false,
      variables: undefined,
      keyed: undefined,
      strict: options.strict,
    };
  }

  /** A variable name that no other in the unit has. */
  fresh(kind: string): string {
    return `$esg_${kind}${this.#serial++}`;
  }

  within(changes: Partial<EmitScope>, walk: () => void): void {
    const outer = this.place;
    this.place = { ...outer, ...changes };
    walk();
    this.place = outer;
  }

  /** Walks an expression that may not be evaluated, with guards of its own. */
  conditionally(node: AnyNode, walk: () => void = () => this.visit(node)): void {
    // Parentheses would cost an anonymous class the name that its position gives it.
    const guards: string[] | undefined = node.type === "ClassExpression" ? undefined : [];
    const open = this.out.insert(node.start);
    this.within({ guards, region: new Region(this.place.region) }, walk);
    if (!guards?.length) return;
    open.text = `(${guardText(guards)},`;
    this.out.insert(node.end, ")");
  }

  children(node: Node): void {
    for (const key of KEYS[node.type] ?? []) {
      const child = (node as unknown as Record<string, AnyNode | (AnyNode | null)[] | null>)[key];
      if (Array.isArray(child)) for (const item of child) this.visit(item);
      else this.visit(child);
    }
  }

  visit(node: AnyNode | null | undefined): void {
    switch (node?.type) {
      case undefined:
      case "Literal":
        break;
      case "Identifier":
        visitIdentifier(this, node, "read");
        break;
      case "PrivateIdentifier":
        visitPrivateName(this, node);
        break;
      case "ThisExpression":
        visitThis(this, node, true);
        break;
      case "Super":
        visitSuper(this);
        break;
      case "MemberExpression":
        this.visitHolder(node.object);
        if (node.computed || node.property.type === "PrivateIdentifier") this.visit(node.property);
        break;
      case "FunctionExpression":
      case "ArrowFunctionExpression":
        if (this.patches.has(node)) visitPatch(this, node);
        else visitFunction(this, node);
        break;
      case "ClassExpression":
        visitClass(this, node);
        break;
      case "ObjectExpression":
        visitObject(this, node);
        break;
      case "AssignmentExpression":
        visitAssignment(this, node);
        break;
      case "UpdateExpression":
        visitUpdate(this, node);
        break;
      case "UnaryExpression":
        visitUnary(this, node);
        break;
      case "CallExpression":
        visitCall(this, node);
        break;
      case "NewExpression":
        // `new` would take the arguments of a call that was put around `this`, or in place of a template.
        if (node.callee.type === "ThisExpression") visitThis(this, node.callee, false);
        else {
          const [open, before] = [this.out.insert(node.callee.start), this.#tagged];
          this.visit(node.callee);
          if (this.#tagged > before) {
            open.text = "(";
            this.out.insert(node.callee.end, ")");
          }
        }
        for (const argument of node.arguments) this.visit(argument);
        break;
      case "TaggedTemplateExpression":
        this.#tagged++;
        visitTagged(this, node);
        break;
      case "AwaitExpression":
      case "YieldExpression":
        visitSuspension(this, node);
        break;
      case "LogicalExpression":
        this.visit(node.left);
        this.conditionally(node.right);
        break;
      case "ConditionalExpression":
        this.visit(node.test);
        this.conditionally(node.consequent);
        this.conditionally(node.alternate);
        break;
      case "ImportExpression":
        this.out.replace(node.start, node.start + 6, "$esg.import");
        this.out.insert(node.source.start, "[");
        this.visit(node.source);
        this.out.insert(node.source.end, `,${JSON.stringify(this.options.module?.id || null)}]`);
        this.visit(node.options);
        break;
      case "MetaProperty":
        if (node.meta.name === "import") this.out.replace(node.start, node.end, "$esg.meta");
        else for (const frame of this.arrows()) frame.opaque = "an arrow function that uses new.target";
        break;
      default:
        if (/(?:Statement|Declaration)$/.test((node as AnyNode).type)) visitStatement(this, node as AnyNode, false);
        else this.children(node as AnyNode);
    }
  }

  /** Notes that `value` takes its name from `target`, a variable or a key, if it is a constructor without a name. */
  label(target: AnyNode, value: AnyNode | null | undefined): void {
    if ((value?.type !== "ClassExpression" && value?.type !== "FunctionExpression") || value.id) return;
    if (target.type === "Identifier") this.labels.set(value, target.name);
    else if (target.type === "PrivateIdentifier") this.labels.set(value, `#${target.name}`);
    else if (target.type === "Literal") this.labels.set(value, String(target.value));
  }

  /** Walks an object that is only used to reach a property. */
  visitHolder(node: AnyNode): void {
    if (node.type !== "ThisExpression") this.visit(node);
    else if (node === this.deletedFrom) visitThis(this, node, true);
    else visitThis(this, node, this.globalCallees.has(this.frames.findLast((frame) => frame.bindsThis)?.node));
  }

  /** Walks a whole statement or result. */
  visitUnquoted(node: AnyNode): void {
    this.unquoted = node;
    this.visit(node);
  }

  /** The arrows between the walk and the function that gives it its `this`. */
  arrows(): FunctionFrame[] {
    return this.frames
      .slice(this.frames.findLastIndex((frame) => frame.bindsThis) + 1)
      .filter((frame) => !frame.paused);
  }
}

/**
 * The program's one namespace, as the running step sees it.
 *
 * Between steps the real global object is empty. A name is put there when the step first uses it, which records how it
 * was looked at and loads its value; from then on it is a plain property, and costs nothing. At the step's end, whatever
 * differs from what was loaded is a write.
 *
 * Modules see none of a step's declarations. They have a layer of their own, `shared`, which follows the global object's
 * property except where a `var` or a function is behind that.
 */
import { LAZY_GLOBALS } from "../../../core/globals.ts";
import {
  ACCESSOR,
  addressOf,
  type Binding,
  CONFIGURABLE,
  DECLARED,
  DELETED,
  ENUMERABLE,
  flagsOf,
  ORDINARY,
  propertyKey,
  type ReadKind,
  sharedKey,
  WRITABLE,
} from "../../../core/state.ts";
import { cacheOf, flagOf, HOT_GLOBALS, isReserved } from "../../code.ts";
import { isObject, realm, stepError } from "../bridge.ts";
import { codeTable } from "../heap/code-table.ts";
import { decodePrimitive } from "../heap/encode.ts";
import { caution, facts } from "../heap/facts.ts";
import { heap } from "../heap/segments.ts";
import type { Boxed } from "../heap/slots.ts";
import type { DeclarationKind } from "../realm-api.ts";
import { current } from "./execution.ts";
import { requireModule } from "./modules.ts";

export const ABSENT = -1;
export const FIXED = new Set(["undefined", "NaN", "Infinity", "eval"]);
/** What `var` and `function` make: a property that cannot be deleted. */
const VAR = WRITABLE | ENUMERABLE | DECLARED;
const FLAGS: Record<DeclarationKind, number> = { var: VAR, let: WRITABLE, const: 0, live: ACCESSOR };

export interface NameLayer {
  readonly key: string;
  /** Undefined for a name that no step has bound, which may still be a built-in. */
  readonly stored: Binding | undefined;
  flags: number;
  value: unknown;
  known: boolean;
  written: boolean;
}

export interface NameEntry {
  readonly name: string;
  readonly lexical: NameLayer;
  readonly property: NameLayer;
  readonly shared: NameLayer;
  readonly views: Set<ReadKind>;
  blocked: boolean;
  /** The layer whose value is on the real global object. */
  installed?: NameLayer;
  /** The step declares it with `var`, and has not touched it yet. */
  hoisted?: boolean;
  /** The step declares it with `let`, `const` or `class`, and has not got there yet. */
  reserved?: boolean;
}

export function builtinFlags(name: string): number {
  if (FIXED.has(name)) return 0;
  return name in realm.globals || Object.hasOwn(LAZY_GLOBALS, name) ? WRITABLE | CONFIGURABLE : ABSENT;
}

/** A `var` or function of this name is kept as a `let`, so that `globalThis` still has the built-in, as in a Node module. */
const isBuiltinName = (name: string): boolean => builtinFlags(name) > 0;

function layerOf(key: string, stored: Binding | undefined, builtin: number): NameLayer {
  const flags = stored === undefined ? builtin : stored === DELETED ? ABSENT : flagsOf(stored);
  return { key, stored, flags, value: undefined, known: false, written: false };
}

export function entryOf(name: string): NameEntry {
  let entry = current.entries.get(name);
  if (!entry) {
    const { lexical, property, shared, blocked = false } = current.describe(name);
    entry = {
      name,
      lexical: layerOf(name, lexical, ABSENT),
      property: layerOf(propertyKey(name), property, builtinFlags(name)),
      shared: layerOf(sharedKey(name), shared, builtinFlags(name)),
      views: new Set(),
      blocked,
    };
    current.entries.set(name, entry);
  }
  return entry;
}

const activeLayer = (entry: NameEntry): NameLayer => (entry.lexical.flags === ABSENT ? entry.property : entry.lexical);

/** Records a look at the variable, unless the step's own write decides what it sees. */
function look(entry: NameEntry, view: ReadKind): NameLayer {
  const layer = activeLayer(entry);
  if (!layer.written) entry.views.add(entry.lexical.written ? (view === "value" ? "property" : "property-kind") : view);
  // Its own write to the property is seen only as long as no earlier step hides that.
  else if (layer === entry.property && !entry.lexical.written) entry.views.add("assign");
  return layer;
}

export function write(entry: NameEntry, layer: NameLayer, flags: number, value: unknown): void {
  pull(entry);
  Object.assign(layer, { flags, value, known: true, written: true });
  current.written.delete(layer);
  current.written.add(layer);
  entry.blocked = false;
  if (layer === entry.property) follow(entry);
  install(entry);
}

/** Writes what modules see under the name. */
export function share({ name, shared }: NameEntry, flags: number, value: unknown): void {
  Object.assign(shared, { flags, value, known: true, written: true });
  current.written.add(shared);
  if (HOT_GLOBALS.has(name)) realm.real.set(cacheOf(name), undefined);
}

export const isDeclared = ({ flags }: NameLayer): boolean => flags !== ABSENT && !!(flags & DECLARED);

function follow(entry: NameEntry): void {
  if (!isDeclared(entry.property)) share(entry, entry.property.flags, entry.property.value);
}

/** Takes in what the step has assigned to the plain property. */
export function pull(entry: NameEntry): void {
  const { name, installed: layer } = entry;
  if (!layer || layer.flags & ACCESSOR) return;
  const value = realm.real.get(name);
  if (Object.is(value, layer.value)) return;
  Object.assign(layer, { value, written: true });
  current.written.add(layer);
  if (layer === entry.property) follow(entry);
}

function install(entry: NameEntry): void {
  const { name } = entry;
  const layer = activeLayer(entry);
  if (FIXED.has(name) || name.startsWith("@") || isReserved(name)) return;
  const isUsable = layer.known && layer.flags !== ABSENT;
  const isAccessor = isUsable && !!(layer.flags & ACCESSOR);
  if (entry.installed && (!isUsable || isAccessor)) realm.real.remove(name);
  entry.installed = isUsable && !isAccessor ? layer : undefined;
  if (entry.installed && caution.hiddenAssignments && layer === entry.lexical && !(layer.flags & WRITABLE))
    realm.real.defineConstant(name, layer.value);
  else if (entry.installed)
    realm.real.define(name, { value: layer.value, writable: !!(layer.flags & WRITABLE), configurable: true });
  // The kernel must hear at once of an assignment to a global that modules keep at hand.
  const isFree = entry.installed && layer.flags & WRITABLE && !(layer === entry.property && HOT_GLOBALS.has(name));
  const flag = isFree ? 2 : 1;
  // As a constant, so that V8 drops the guard. Otherwise a small function that has one is up to four times slower in a loop.
  if (codeTable.hasFlag(name) && realm.real.get(flagOf(name)) !== flag) realm.real.renew(flagOf(name), flag);
}

/** From now on, code may assign to a name without asking the kernel. Constants are then slower to read, but refuse it. */
export function guardConstants(): void {
  if (caution.hiddenAssignments) return;
  caution.hiddenAssignments = true;
  for (const entry of current.entries.values())
    if (entry.installed && !(entry.installed.flags & WRITABLE)) install(entry);
}

/** Loads a layer's value. Returns false if the name is blocked, unless the step `insists`, which then stops it. */
export function fetch(entry: NameEntry, layer: NameLayer, insists: boolean): boolean {
  if (entry.blocked) return insists && current.stop({ status: "blocked", name: entry.name });
  if (layer.known || layer.flags === ABSENT) {
    pull(entry);
    return true;
  }
  const address = addressOf(layer.stored);
  let value: unknown;
  if (address) {
    // Even for a guard, or what the step is recorded to read would depend on what the isolate happened to hold.
    if (!current.reach(address.segment)) current.stop({ status: "rebuild", segments: [address.segment] });
    value = heap.live.get(address.segment)?.members[address.index];
    if (isObject(value) && facts.get(value)?.kind === "boxed") value = (value as Boxed).value;
  } else if (layer.stored) {
    value = decodePrimitive(JSON.parse(layer.stored.slice(layer.stored.indexOf("=") + 1)));
  } else if (entry.name in realm.globals) {
    value = realm.globals[entry.name];
    if (layer === entry.shared && value === realm.globals.globalThis) value = realm.hidden.moduleGlobal;
  } else {
    const [specifier, exported] = LAZY_GLOBALS[entry.name] as readonly [string, string];
    value = (requireModule(specifier, null) as Record<string, unknown>)[exported];
  }
  if (value === realm.native.eval) {
    caution.evalSeen = true;
    guardConstants();
  }
  Object.assign(layer, { value, known: true });
  return true;
}

export function valueIn({ flags, value }: NameLayer): unknown {
  if (flags === ABSENT) return undefined;
  if (!(flags & ACCESSOR)) return value;
  const { get } = value as PropertyDescriptor;
  return get && Reflect.apply(get, realm.globals.globalThis, []);
}

/** Above its declaration, a name means what an earlier step bound it to, as in `const rows = rows.filter(…)`, or else nothing. */
function isUninitialized({ reserved, blocked, lexical, property, views }: NameEntry): boolean {
  if (!reserved || blocked) return false;
  views.add("kind");
  return lexical.stored === undefined && (property.stored ?? DELETED) === DELETED;
}

function checkInitialized(entry: NameEntry): void {
  if (isUninitialized(entry)) throw stepError("ReferenceError", `Cannot access '${entry.name}' before initialization`);
}

function bring(entry: NameEntry, insists: boolean): NameLayer | undefined {
  if (!insists && isUninitialized(entry)) return undefined;
  checkInitialized(entry);
  if (entry.hoisted && !entry.blocked && isBuiltinName(entry.name) && activeLayer(entry) === entry.property) {
    look(entry, "kind");
    declare(entry.name, "var", undefined);
  }
  const layer = activeLayer(entry);
  if (!fetch(entry, layer, insists)) return undefined;
  look(entry, "value");
  if (entry.hoisted && (layer === entry.lexical || layer.flags === ABSENT))
    declare(entry.name, "var", layer === entry.lexical ? valueIn(layer) : layer.value);
  else install(entry);
  entry.hoisted = false;
  return activeLayer(entry);
}

/** A guard's load. A blocked name does not stop the step, since the guarded code may not be reached. */
export function load(name: string): void {
  bring(entryOf(name), false);
}

export function read(name: string): unknown {
  return valueIn(bring(entryOf(name), true) as NameLayer);
}

/** V8 asks this before it reads, so it must not call a name absent that a failed step should have made. */
export function has(name: string): boolean {
  const entry = entryOf(name);
  if (entry.blocked) fetch(entry, entry.lexical, true);
  checkInitialized(entry);
  return entry.hoisted || look(entry, "kind").flags !== ABSENT;
}

export function declare(name: string, kind: DeclarationKind, value: unknown): void {
  const entry = entryOf(name);
  entry.hoisted = false;
  entry.reserved = false;
  if (kind === "var" && !isBuiltinName(name)) {
    write(entry, entry.lexical, ABSENT, undefined);
    write(entry, entry.property, VAR, value);
  } else write(entry, entry.lexical, FLAGS[kind === "var" ? "let" : kind], value);
}

export function reserve(names: string): void {
  for (const name of names.split(",")) entryOf(name).reserved = true;
}

export function hoist(name: string): void {
  entryOf(name).hoisted = true;
}

/** Called before an assignment to a name that is not on the global object, or is there read-only. */
export function assign(name: string, value: unknown, strict: boolean): void {
  const entry = entryOf(name);
  if (entry.hoisted) {
    declare(name, "var", value);
    return;
  }
  checkInitialized(entry);
  const layer = look(entry, strict ? "kind" : "assign");
  if (layer.flags === ABSENT && strict) {
    if (entry.blocked) fetch(entry, layer, true);
    throw stepError("ReferenceError", `${name} is not defined`);
  }
  if (layer === entry.lexical && !(layer.flags & WRITABLE))
    throw stepError("TypeError", "Assignment to constant variable.");
  if (layer.flags === ABSENT || layer.flags & WRITABLE)
    write(entry, layer, layer.flags === ABSENT ? ORDINARY : layer.flags, value);
  else bring(entry, true);
}

/** An assignment that the kernel must also carry out. Returns whether the name took it. */
export function store(name: string, value: unknown, strict: boolean): boolean {
  const installed = current.entries.get(name)?.installed;
  if (installed && installed.flags & WRITABLE) {
    realm.real.set(name, value);
    pull(entryOf(name));
    return true;
  }
  assign(name, value, strict);
  return storeThroughSetter(activeLayer(entryOf(name)), value);
}

export function storeThroughSetter(layer: NameLayer, value: unknown): boolean {
  const setter = layer.flags & ACCESSOR ? (layer.value as PropertyDescriptor).set : undefined;
  if (setter) Reflect.apply(setter, realm.globals.globalThis, [value]);
  return !!setter || !!(layer.flags & WRITABLE);
}

export function update(name: string): void {
  const entry = entryOf(name);
  if (bring(entry, true) === entry.lexical && !(entry.lexical.flags & WRITABLE))
    throw stepError("TypeError", "Assignment to constant variable.");
}

export function remove(name: string): boolean {
  const entry = entryOf(name);
  const layer = look(entry, "kind");
  if (entry.hoisted || (layer.flags !== ABSENT && !(layer.flags & CONFIGURABLE))) return false;
  write(entry, layer, ABSENT, undefined);
  return true;
}

export function readHidden(name: string): unknown {
  const entry = entryOf(name);
  fetch(entry, entry.lexical, true);
  if (!entry.lexical.written) entry.views.add("value");
  return entry.lexical.value;
}

export function writeHidden(name: string, value: unknown): void {
  const entry = entryOf(name);
  write(entry, entry.lexical, value === undefined ? ABSENT : WRITABLE, value);
}

/** The layers that the step wrote. It may stop the step, if an untouched `var` takes over a value that cannot be loaded. */
export function settleNames(): NameLayer[] {
  for (const entry of current.entries.values()) {
    if (
      entry.hoisted &&
      (look(entry, "kind") === entry.lexical || entry.property.flags === ABSENT || isBuiltinName(entry.name))
    ) {
      entry.blocked = false;
      bring(entry, true);
    }
    pull(entry);
  }
  // Only `eval` can put a `var` on the global object unseen.
  for (const name of caution.evalSeen ? findStrays() : []) {
    const value = realm.real.get(name);
    realm.real.remove(name);
    const entry = entryOf(name);
    write(entry, entry.lexical, ABSENT, undefined);
    write(entry, entry.property, ORDINARY, value);
  }
  return [...current.written];
}

function findStrays(): string[] {
  const keys = realm.real.keys();
  return Array.from({ length: keys.length }, (_, index) => keys[index] as string).filter(
    (name) => !FIXED.has(name) && !isReserved(name) && !current.entries.get(name)?.installed,
  );
}

export function clearNames(): void {
  for (const name of caution.evalSeen ? findStrays() : []) realm.real.remove(name);
  for (const { name, installed } of current.entries.values()) {
    if (installed) realm.real.remove(name);
    if (HOT_GLOBALS.has(name)) realm.real.set(cacheOf(name), undefined);
    if (codeTable.hasFlag(name)) realm.real.set(flagOf(name), 0);
  }
  current.entries.clear();
  current.written.clear();
}

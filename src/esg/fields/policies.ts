/** The two bounds on what a step reads of the objects that it takes hold of. Both gather the functions that they meet. */
import { PLAIN_CONSTRUCTORS } from "../../core/fields.ts";
import { BUILTINS } from "../../core/state.ts";
import { isNumericKey, PROTOCOL_FIELDS } from "./built-ins.ts";
import type { ObjectVisit, ReadPolicy } from "./comparison.ts";
import type { StepReads } from "./step-reads.ts";
import { type StoredAddress, StoredFunction } from "./stored-chunk.ts";
import { builtInIndexOf, isPlain, type StoredObject } from "./stored-object.ts";
import { Unsure } from "./unsure.ts";
import type { InputVersions } from "./versions.ts";

function meetFunction({ inner }: StoredObject, reads: StepReads): void {
  for (const slot of inner) if (slot instanceof StoredFunction) reads.addFunction(slot.code);
}

/** Every field counts. This holds for any code, and needs no look inside a segment that is unchanged. */
export class EveryField implements ReadPolicy {
  readonly listsKeys = true;
  /** The unchanged segments that were met. Their functions are still to be gathered. */
  readonly skipped = new Set([BUILTINS]);
  readonly #reads: StepReads;
  readonly #versions: InputVersions;

  constructor(reads: StepReads, versions: InputVersions) {
    this.#reads = reads;
    this.#versions = versions;
  }

  get areBuiltInsPatched(): boolean {
    return this.#versions.areBuiltInsPatched;
  }

  fieldsOf(): undefined {
    return undefined;
  }

  meetObject(object: StoredObject): void {
    if (object.kind === "function") meetFunction(object, this.#reads);
  }

  meetKey(): void {}

  enters({ segment }: StoredAddress): boolean {
    if (!this.#versions.isUnchanged(segment)) return true;
    this.skipped.add(segment);
    return false;
  }
}

/** Kinds that run no code, and hand nothing to a built-in, but for what their slots lead to. */
const ORDINARY_KINDS = new Set(
  `object dense array function prototype private-method bound cell boxed symbol map set weak-map weak-set date regexp
  promise buffer typed`.split(/\s+/),
);

/** Only the fields that the code names count. It throws `Unsure` on meeting anything that could read others. */
export class NamedFields implements ReadPolicy {
  readonly areBuiltInsPatched = false;
  readonly maxItems: number | undefined;
  readonly #reads: StepReads;
  readonly #isRead = (key: string): boolean => this.#reads.fields.has(key) || isNumericKey(key);

  constructor(reads: StepReads, maxItems?: number) {
    this.#reads = reads;
    this.maxItems = maxItems;
  }

  get listsKeys(): boolean {
    return this.#reads.traits.has("lists-keys");
  }

  fieldsOf({ kind }: StoredObject): ((key: string) => boolean) | undefined {
    return kind === "object" ? this.#isRead : undefined;
  }

  meetObject(object: StoredObject, { isIndexed }: ObjectVisit): void {
    const { kind } = object;
    const builtIn = builtInIndexOf(object) ?? 0;
    if (!ORDINARY_KINDS.has(kind) || builtIn >= PLAIN_CONSTRUCTORS.length) throw new Unsure(`a special ${kind}`);
    // A computed key reaches what the object inherits too.
    if (isIndexed && kind !== "typed" && !(/^(?:object|dense|array)$/.test(kind) && isPlain(object)))
      throw new Unsure("a computed key of an object that is not plain");
    // What inherits the methods of a built-in, without being one, is read by them like any other object.
    if (builtIn > 0 && (kind === "object" || kind === "prototype")) this.#reads.addFields(PROTOCOL_FIELDS);
    if (kind !== "function") return;
    meetFunction(object, this.#reads);
    if (this.#reads.readsAnyField) throw new Unsure("a function that can read any field");
  }

  meetKey(key: unknown): void {
    if (typeof key !== "string" || key === "exec") throw new Unsure("a key that changes what built-ins read");
    if (key === "next") this.#reads.addFields(PROTOCOL_FIELDS);
  }

  enters({ segment }: StoredAddress): boolean {
    if (segment === BUILTINS) throw new Unsure("a built-in among the values");
    return true;
  }
}

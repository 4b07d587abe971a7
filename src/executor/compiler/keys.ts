/**
 * Tells the kernel which keys code may add to objects. Listing an object's symbols is half the cost of looking for changes,
 * and listing a typed array's names takes a pass over its elements, so the kernel does neither unless it must.
 *
 * A fixed key is listed in the unit. A computed one passes through `$esg.key`, which V8 inlines. Where V8 might quote the
 * assignment in an error message, it is left as the user wrote it, and the body that holds it raises the flags as it starts.
 */
import type { AnyNode, PropertyDefinition } from "acorn";
import { ANY_KEY } from "../code.ts";
import type { Walker } from "./walker.ts";
import { runAtStart, visitWritten } from "./writes.ts";

/** Walks whatever is assigned to, other than a variable. `isQuotable`: the assignment's value is used. */
export function visitStored(walker: Walker, target: AnyNode | null, isQuotable: boolean): void {
  if (target?.type !== "MemberExpression") {
    walker.visit(target);
  } else if (!target.computed || target.property.type === "Literal" || isQuotable) {
    noteKey(walker, target.property, target.computed);
    visitWritten(walker, target, isQuotable);
  } else {
    visitWritten(walker, target, false, () => {
      walker.out.insert(target.property.start, "$esg.key((");
      walker.visit(target.property);
      walker.out.insert(target.property.end, "))");
    });
  }
}

/** A base class may return any object to be given the fields. */
export function noteDerivedField(walker: Walker, { key, computed }: PropertyDefinition): void {
  walker.within({ keyed: undefined }, () => noteKey(walker, key, computed));
}

function noteKey(walker: Walker, key: AnyNode, computed: boolean): void {
  if (key.type === "Literal") walker.assigned.add(String(key.value));
  else if (!computed) walker.assigned.add((key as { name: string }).name);
  else if (!runAtStart(walker, `$esg_keyed=${ANY_KEY}`)) walker.hidesKeys = true;
}

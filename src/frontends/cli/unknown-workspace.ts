import { EsgError } from "../../core/errors.ts";
import { redact } from "../../store/location.ts";

const MAX_NAMES_SHOWN = 10;

/** `names` are those that the store has. */
export function unknownWorkspace(store: string | undefined, name: string, names: readonly string[]): EsgError {
  const shown = names.slice(0, MAX_NAMES_SHOWN).map((each) => JSON.stringify(each));
  const more = names.length > shown.length ? ` and ${names.length - shown.length} more` : "";
  const advice = names.length > 0 ? `Give --name: it has ${shown.join(", ")}${more}.` : "It has none. Check --store.";
  return new EsgError(
    "unknown-workspace",
    `There is no workspace ${JSON.stringify(name)} in ${redact(store)}. ${advice}`,
  );
}

import type { Facts } from "../../core/facts.ts";
import { host } from "./native.ts";

/** Asking makes the fact an input of the step, so it is asked as late as it can be, and never kept. */
export function fact<Name extends keyof Facts>(name: Name): Facts[Name] {
  return JSON.parse(host.callSync("fact", name));
}

/** `RegExp.$1` and its kin are state that esg cannot store, and would tell which step happened to run last. */
import { apply, getOwnPropertyDescriptor, getOwnPropertyNames, native, wrap } from "./natives.ts";

/** The text of the last match until a step makes its own. */
const NO_MATCH = "\0esg: no match in this step";

/** Makes them throw unless the running step has matched. Returns what to call as each step begins. */
export function guardLastMatch(): () => void {
  const { RegExp: NativeRegExp, Error: NativeError } = native;
  const { exec } = NativeRegExp.prototype;
  const lastInput = getOwnPropertyDescriptor(NativeRegExp, "input")?.get as () => string;
  for (const name of getOwnPropertyNames(NativeRegExp)) {
    const read = (original: () => unknown, self: unknown): unknown => {
      if (apply(lastInput, NativeRegExp, []) !== NO_MATCH) return apply(original, self, []);
      throw new NativeError(
        `RegExp.${name} is not kept between steps, and nothing has matched in this one. Keep the result of exec or match in a variable`,
      );
    };
    wrap(NativeRegExp, name, read, "get");
  }
  return () => void apply(exec, /(?:)/, [NO_MATCH]);
}

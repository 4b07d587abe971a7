import { type AssertionDetails, AssertionError } from "./assertion-error.ts";
import { isDeepEqual, isLooselyEqual } from "./deep-equal.ts";
import { host, invalidType } from "./native.ts";

type Check = (actual: unknown, expected: unknown, message?: unknown) => void;
/** What a function threw or a promise rejected with, if anything. */
type Outcome = { thrown: unknown } | undefined;

function raise(failure: AssertionDetails, ownMessage?: string): never {
  if (failure.message instanceof Error) throw failure.message;
  const error = new AssertionError({ ...failure, message: failure.message ?? ownMessage });
  error.generatedMessage = !failure.message;
  throw error;
}

function comparing(operator: string, holds: (actual: unknown, expected: unknown) => boolean): Check {
  return (actual, expected, message) => {
    if (!holds(actual, expected)) raise({ actual, expected, message, operator });
  };
}

function matching(operator: string, shouldMatch: boolean, complaint: string): Check {
  return (actual, expected, message) => {
    if (!(expected instanceof RegExp)) throw invalidType("regexp", "an instance of RegExp", expected);
    if (typeof actual === "string" && expected.test(actual) === shouldMatch) return;
    raise(
      { actual, expected, message, operator },
      `${complaint} the regular expression ${expected}. Input:\n\n${host.inspect(actual)}\n`,
    );
  };
}

function ok(value: unknown, message?: unknown): void {
  if (value) return;
  raise({ actual: value, expected: true, message, operator: "==" }, "The expression evaluated to a falsy value");
}

/** Why `thrown` is not what was expected, or nothing if it is. */
function findMismatch(thrown: unknown, expected: unknown): string | undefined {
  if (expected instanceof RegExp) {
    if (expected.test(String(thrown))) return undefined;
    return `The input did not match the regular expression ${expected}. Input:\n\n${host.inspect(String(thrown))}\n`;
  }
  if (typeof expected === "function") {
    if (expected.prototype !== undefined && thrown instanceof expected) return undefined;
    if (expected === Error || expected.prototype instanceof Error) {
      const received =
        thrown instanceof Error
          ? `"${thrown.name}"\n\nError message:\n\n${thrown.message}`
          : `"${host.inspect(thrown)}"`;
      return `The error is expected to be an instance of "${expected.name}". Received ${received}`;
    }
    const verdict: unknown = expected.call({}, thrown);
    return verdict === true
      ? undefined
      : `The validation function is expected to return "true". Received ${host.inspect(verdict)}`;
  }
  const fields = Object(expected) as Record<string, unknown>;
  for (const key of [...Object.keys(fields), ...(expected instanceof Error ? ["name", "message"] : [])]) {
    const [found, wanted] = [Object(thrown)[key], fields[key]];
    if (wanted instanceof RegExp && typeof found === "string" ? wanted.test(found) : isDeepEqual(found, wanted, true))
      continue;
    return `Expected the error's "${key}" to be ${host.inspect(wanted)}, but it is ${host.inspect(found)}`;
  }
  return undefined;
}

function expectError(operator: string, kind: string, outcome: Outcome, rest: unknown[]): void {
  const [expected, message] = typeof rest[0] === "string" ? [undefined, rest[0]] : rest;
  if (!outcome) {
    const name = (expected as Error | undefined)?.name;
    raise({
      expected,
      operator,
      message: `Missing expected ${kind}${name ? ` (${name})` : ""}${message ? `: ${message}` : "."}`,
    });
  }
  const mismatch = findMismatch(outcome.thrown, expected);
  if (mismatch) raise({ actual: outcome.thrown, expected, operator, message }, mismatch);
}

function expectNoError(operator: string, kind: string, outcome: Outcome, rest: unknown[]): void {
  if (!outcome) return;
  const [expected, message] = typeof rest[0] === "string" ? [undefined, rest[0]] : rest;
  if (findMismatch(outcome.thrown, expected)) throw outcome.thrown;
  const details = `${message ? `: ${message}` : "."}\nActual message: "${(outcome.thrown as Error | undefined)?.message}"`;
  raise({ actual: outcome.thrown, expected, operator, message: `Got unwanted ${kind}${details}` });
}

function attempt(run: unknown): Outcome {
  if (typeof run !== "function") throw invalidType("fn", "of type function", run);
  try {
    run();
    return undefined;
  } catch (thrown) {
    return { thrown };
  }
}

async function settle(source: unknown): Promise<Outcome> {
  const promise = typeof source === "function" ? source() : source;
  if (typeof promise?.then !== "function")
    throw invalidType("promiseFn", "a Promise, or a function that returns one", promise);
  try {
    await promise;
    return undefined;
  } catch (thrown) {
    return { thrown };
  }
}

const checks = {
  AssertionError,
  ok,
  equal: comparing("==", isLooselyEqual),
  notEqual: comparing("!=", (a, b) => !isLooselyEqual(a, b)),
  strictEqual: comparing("strictEqual", (a, b) => Object.is(a, b)),
  notStrictEqual: comparing("notStrictEqual", (a, b) => !Object.is(a, b)),
  deepEqual: comparing("deepEqual", (a, b) => isDeepEqual(a, b, false)),
  notDeepEqual: comparing("notDeepEqual", (a, b) => !isDeepEqual(a, b, false)),
  deepStrictEqual: comparing("deepStrictEqual", (a, b) => isDeepEqual(a, b, true)),
  notDeepStrictEqual: comparing("notDeepStrictEqual", (a, b) => !isDeepEqual(a, b, true)),
  match: matching("match", true, "The input did not match"),
  doesNotMatch: matching("doesNotMatch", false, "The input was expected to not match"),
  fail: (message?: unknown): never => raise({ message, operator: "fail" }, "Failed"),
  ifError(actual: unknown): void {
    if (actual === undefined || actual === null) return;
    const shown = actual instanceof Error ? actual.message || actual.constructor.name : host.inspect(actual);
    raise({ actual, expected: null, operator: "ifError", message: `ifError got unwanted exception: ${shown}` });
  },
  throws: (run: unknown, ...rest: unknown[]): void => expectError("throws", "exception", attempt(run), rest),
  doesNotThrow: (run: unknown, ...rest: unknown[]): void =>
    expectNoError("doesNotThrow", "exception", attempt(run), rest),
  rejects: async (source: unknown, ...rest: unknown[]): Promise<void> =>
    expectError("rejects", "rejection", await settle(source), rest),
  doesNotReject: async (source: unknown, ...rest: unknown[]): Promise<void> =>
    expectNoError("doesNotReject", "rejection", await settle(source), rest),
};

function strict(value: unknown, message?: unknown): void {
  ok(value, message);
}

Object.assign(strict, checks, {
  strict,
  equal: checks.strictEqual,
  notEqual: checks.notStrictEqual,
  deepEqual: checks.deepStrictEqual,
  notDeepEqual: checks.notDeepStrictEqual,
});

export default Object.assign(ok, checks, { strict });

import { isDeepEqual } from "./deep-equal.ts";
import { host, native } from "./native.ts";

export interface AssertionDetails {
  message?: unknown;
  actual?: unknown;
  expected?: unknown;
  operator?: string;
}

const HEADINGS: Readonly<Record<string, string>> = {
  strictEqual: "Expected values to be strictly equal:",
  deepStrictEqual: "Expected values to be strictly deep-equal:",
  deepEqual: "Expected values to be loosely deep-equal:",
  notStrictEqual: 'Expected "actual" to be strictly unequal to:',
  notDeepStrictEqual: 'Expected "actual" not to be strictly deep-equal to:',
  notDeepEqual: 'Expected "actual" not to be loosely deep-equal to:',
};

export class AssertionError extends Error {
  generatedMessage: boolean;
  readonly code = "ERR_ASSERTION";
  readonly actual: unknown;
  readonly expected: unknown;
  readonly operator: string | undefined;

  constructor(failure: AssertionDetails) {
    const { message, actual, expected, operator } = failure;
    super(message === undefined || message === null ? describe(failure) : String(message));
    this.generatedMessage = !message;
    this.actual = actual;
    this.expected = expected;
    this.operator = operator;
  }
}
Object.defineProperty(AssertionError.prototype, "name", {
  value: "AssertionError",
  writable: true,
  configurable: true,
});

function describe({ actual, expected, operator = "" }: AssertionDetails): string {
  // Node words its own message, with a diff, for any values that reach it unchanged.
  if (actual !== expected && survivesJson(actual) && survivesJson(expected)) {
    return native("assertionMessage", { actual, expected, operator });
  }
  const [left, right] = [actual, expected].map((value) => host.inspect(value, { depth: 10 })) as [string, string];
  if (!Object.hasOwn(HEADINGS, operator)) return `${left} ${operator} ${right}`;
  if (operator.startsWith("not")) return `${HEADINGS[operator]}${left.length > 5 ? "\n\n" : " "}${left}`;
  const isShort = operator !== "deepEqual" && left.length + right.length <= 12;
  return `${HEADINGS[operator]}\n\n${isShort ? `${left} !== ${right}` : `${left}\n\nshould equal\n\n${right}`}\n`;
}

function survivesJson(value: unknown): boolean {
  try {
    return value === undefined || isDeepEqual(value, JSON.parse(JSON.stringify(value)), true);
  } catch {
    return false;
  }
}

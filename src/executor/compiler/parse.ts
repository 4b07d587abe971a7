import { type AnyNode, type Expression, type Options, type Program, parse } from "acorn";
import { findReturns, hasGenericCall, STEP_FREEDOMS } from "../../core/syntax.ts";
import { StepSyntaxError, type Stripped, stripTypes } from "./strip-types.ts";

export interface ParsedStep {
  /** The step as JavaScript. */
  source: string;
  program: Program;
  /** TypeScript was rewritten, so offsets in `source` are not those of the step. */
  moved: boolean;
}

const SCRIPT: Options = { ecmaVersion: "latest", sourceType: "script", ranges: true, checkPrivateFields: false };
const STEP: Options = { ...SCRIPT, ...STEP_FREEDOMS, checkPrivateFields: true };
const JSX = /<\/[\w.]*>|[\w"}] ?\/>/;

export function parseScript(source: string): Program {
  return parseWith(source, SCRIPT);
}

export function parseStep(source: string): ParsedStep {
  if (!hasGenericCall(source)) {
    try {
      return { source, program: parseJavaScript(source), moved: false };
    } catch (error) {
      if (!(error instanceof StepSyntaxError)) throw error;
    }
  }
  const stripped = stripStep(source);
  try {
    return { source: stripped.code, program: parseJavaScript(stripped.code), moved: stripped.code !== source };
  } catch (error) {
    if (error instanceof StepSyntaxError)
      throw new StepSyntaxError(error.message, stripped.toSourceOffset(error.offset));
    throw error;
  }
}

/** The last statement of a step and its expression, if that is certain to give the step's value. */
export function findResult(program: Program): { statement: AnyNode; expression: Expression } | undefined {
  const statement = program.body.findLast(({ type }) => type !== "EmptyStatement");
  if (program.body.flatMap(findReturns).some((each) => each !== statement)) return undefined;
  if (statement?.type === "ExpressionStatement") return { statement, expression: statement.expression };
  if (statement?.type === "ReturnStatement" && statement.argument) return { statement, expression: statement.argument };
  return undefined;
}

function startsWithBrace(source: string): boolean {
  return source[/^(?:\s|\/\/.*|\/\*[\s\S]*?\*\/)*/.exec(source)?.[0].length ?? 0] === "{";
}

/** `{ a: 1 as T, b: 2 }` is no block, so its types can be stripped only where it stands as an expression. */
function stripStep(source: string): Stripped {
  try {
    return stripTypes(source);
  } catch (error) {
    if (error instanceof StepSyntaxError && JSX.test(source.slice(Math.max(0, error.offset - 200), error.offset + 200)))
      throw new StepSyntaxError(
        `${error.message}. If this is JSX, move it to a .jsx or .tsx module, and import that`,
        error.offset,
      );
    if (!startsWithBrace(source)) throw error;
    try {
      const { code, toSourceOffset } = stripTypes(`0,${source}`);
      return { code: code.slice(2), toSourceOffset: (offset) => toSourceOffset(offset + 2) - 2 };
    } catch {
      throw error;
    }
  }
}

/** Like a console, reads `{ total: 3 }` as an object rather than a block. */
function parseJavaScript(source: string): Program {
  if (startsWithBrace(source)) {
    try {
      // The prefix makes it an expression; shifting the offsets back keeps them those of the source.
      const program = parseWith(`0,${source}`, STEP);
      const [only, ...rest] = program.body;
      if (only?.type === "ExpressionStatement" && only.expression.type === "SequenceExpression" && rest.length === 0) {
        const [, object, ...others] = only.expression.expressions;
        if (object?.type === "ObjectExpression" && others.length === 0) {
          only.expression = object;
          only.start = object.start;
          shift(program, -2, new Set());
          return program;
        }
      }
    } catch {
      // It is a block after all.
    }
  }
  return parseWith(source, STEP);
}

function shift(value: unknown, by: number, seen: Set<object>): void {
  if (typeof value !== "object" || value === null || seen.has(value)) return;
  seen.add(value);
  if ("start" in value && "end" in value) {
    const [start, end] = [(value.start as number) + by, (value.end as number) + by];
    Object.assign(value, { start, end, range: [start, end] });
  }
  for (const child of Object.values(value)) shift(child, by, seen);
}

function parseWith(source: string, options: Options): Program {
  try {
    return parse(source, options);
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    throw new StepSyntaxError(error.message.replace(/ \(\d+:\d+\)$/, ""), (error as SyntaxError & { pos: number }).pos);
  }
}

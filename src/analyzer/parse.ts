import type { ParserOptions } from "@babel/parser";
import type { File } from "@babel/types";
import { hasGenericCall, STEP_SYNTAX } from "../core/syntax.ts";
import { babel } from "./parser-packages.ts";

/** Rules of the file's kind, which a step does not have. */
const TOLERATED = new Set(["ImportMetaOutsideModule", "ImportOutsideModule", "UnexpectedUsingDeclaration"]);

function parseAs(source: string, plugins: ParserOptions["plugins"]): File {
  const file = babel.parser.parse(source, { ...STEP_SYNTAX, plugins });
  const error = file.errors?.find(({ reasonCode }) => !TOLERATED.has(reasonCode));
  if (error) throw error;
  return file;
}

/** Code that is neither JavaScript nor TypeScript throws TypeScript's error, as that parser gets further. */
function parseEither(source: string): File {
  const asJavaScript = (): File | undefined => {
    try {
      return parseAs(source, []);
    } catch {
      return undefined;
    }
  };
  if (!hasGenericCall(source)) return asJavaScript() ?? parseAs(source, ["typescript"]);
  try {
    return parseAs(source, ["typescript"]);
  } catch (error) {
    const file = asJavaScript();
    if (!file) throw error;
    return file;
  }
}

function parseObject(source: string): File | undefined {
  try {
    const file = parseEither(`(${source.trimEnd().replace(/;$/, "")}\n)`);
    const [statement, ...others] = file.program.body;
    const isObject = statement?.type === "ExpressionStatement" && statement.expression.type === "ObjectExpression";
    return isObject && others.length === 0 ? file : undefined;
  } catch {
    return undefined;
  }
}

/** Throws Babel's SyntaxError. As in a console, a step that could be a block or an object is the object. */
export function parseStep(source: string): File {
  let file: File;
  try {
    file = parseEither(source);
  } catch (error) {
    const object = parseObject(source);
    if (object) return object;
    throw error;
  }
  return (file.program.body[0]?.type === "BlockStatement" && parseObject(source)) || file;
}

/** Spells an expression as V8 does in a message such as "a.b is not a function", for code that the compiler has rewritten. */
import type { AnyNode } from "acorn";

const UNNAMED = "(intermediate value)";

export function quoteOf(node: AnyNode): string {
  switch (node.type) {
    case "Identifier":
      return node.name;
    case "PrivateIdentifier":
      return `#${node.name}`;
    case "ThisExpression":
      return "this";
    case "Literal":
      return typeof node.value === "string" ? `"${node.value}"` : String(node.value);
    case "MemberExpression": {
      const { object, property, computed, optional } = node;
      const name = property.type === "Literal" && typeof property.value === "string" ? property.value : undefined;
      if (computed && name === undefined) return `${quoteOf(object)}${optional ? "?." : ""}[${quoteOf(property)}]`;
      return `${quoteOf(object)}${optional ? "?." : "."}${name ?? quoteOf(property)}`;
    }
    case "ChainExpression":
      return quoteOf(node.expression);
    case "CallExpression":
      return `${quoteOf(node.callee)}(...)`;
    case "AssignmentExpression":
      return quoteOf(node.left);
    case "BinaryExpression":
    case "LogicalExpression": {
      // A run of one operator shares its brackets.
      const { left, operator, right } = node;
      const isRun = left.type === node.type && left.operator === operator;
      return `(${isRun ? quoteOf(left).slice(1, -1) : quoteOf(left)} ${operator} ${quoteOf(right)})`;
    }
    case "SequenceExpression":
      return `(${node.expressions.map(quoteOf).join(" , ")})`;
    case "UnaryExpression":
      return `(${node.operator}${node.operator.length > 1 ? " " : ""}${quoteOf(node.argument)})`;
    case "UpdateExpression":
      return node.prefix
        ? `(${node.operator}${quoteOf(node.argument)})`
        : `(${quoteOf(node.argument)}${node.operator})`;
    case "ConditionalExpression":
      return UNNAMED.repeat(3);
    case "ArrayExpression":
      return `[${node.elements.map((element) => (element ? quoteOf(element) : "")).join(",")}]`;
    case "ObjectExpression":
      return `{${UNNAMED.repeat(node.properties.length)}}`;
    default:
      return UNNAMED;
  }
}

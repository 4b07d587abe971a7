import { expect, test } from "vitest";
import { checkTools } from "../../../src/effects/tools/definition.ts";
import { restrictSteps } from "../../../src/frontends/stdio/restrictions.ts";

const tools = { mail: () => 1, github: { list: () => 2, merge: { run: () => 3 } } };

test.each([
  ["tools.github.merge", ["mail", "github.list"]],
  ["mcp__github__merge", ["mail", "github.list"]],
  ["mcp__github", ["mail"]],
  ["github.*", ["mail"]],
  ["mcp__*", ["mail"]],
])("disallowing %s reaches into a namespace", (rule, left) => {
  expect([...checkTools(restrictSteps({ tools }, { disallowed: [rule] }).tools).keys()]).toEqual(left);
});

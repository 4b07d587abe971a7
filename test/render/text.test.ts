import { stripVTControlCharacters } from "node:util";
import { expect, test } from "vitest";
import { Program } from "../../src/program/program.ts";
import { codeFrame } from "../../src/render/code-frame.ts";
import { formatDuration, printable, printableLine } from "../../src/render/text.ts";

test.each([
  [0.2, "<1 ms"],
  [999.4, "999 ms"],
  [999.6, "1.0 s"],
  [59_990, "1 min 0 s"],
  [125_000, "2 min 5 s"],
])("%d ms reads as %s", (ms, text) => expect(formatDuration(ms)).toBe(text));

test("control characters are spelt out, and layout is kept", () => {
  expect(printable("a\x1b[0m\tb\r\nc\rd\u202e\x9b")).toBe("a\\u001b[0m\tb\nc\\u000dd\\u202e\\u009b");
  expect(printableLine("a \n  b")).toBe("a b");
  expect(printableLine("ab😀cd", 5)).toBe("ab😀…");
});

test.each([
  { name: "after tabs", line: "\t\tcall(BAD)" },
  { name: "after a control character", line: "'\x07' + BAD" },
  { name: "far along a minified line", line: `${"a+".repeat(50_000)}BAD${"+b".repeat(50_000)}` },
])("the caret is under the error $name", ({ line }) => {
  const program = Program.empty.load(`// %% a\n1\n${line}`);
  const frame = codeFrame(program, "a", { line: 2, column: line.indexOf("BAD") + 1 }, "p.js");
  const [place, , code, caret] = stripVTControlCharacters(frame).split("\n");
  expect(place).toMatch(/^p\.js:3:/);
  expect(caret.indexOf("^")).toBe(code.indexOf("BAD"));
  expect(code.length).toBeLessThan(120);
});

import { expect, test } from "vitest";
import { readReply } from "../../src/patch/reply.ts";
import { fenced } from "../support/model-server.ts";

const sources = new Map([
  ["load", "const rows = [1, 2]"],
  ["total", "const total = rows.sum()\nconsole.log(total)"],
]);
const broken = sources.get("total");
const mended = "const total = rows[0] + rows[1]";
const set = (stepId, source) => ({ type: "set", stepId, source });
const inComment = `/*\n\`\`\`\n*/\n${mended}`;

test.each([
  { name: "a bare fence", reply: `\`\`\`\n${mended}\n\`\`\`` },
  { name: "a tilde fence with another language name", reply: `~~~TypeScript\n${mended}\n~~~` },
  { name: "CRLF", reply: fenced(mended).replaceAll("\n", "\r\n") },
  { name: "a fence inside a list", reply: `1. Try:\n   \`\`\`js\n   ${mended}\n   \`\`\`` },
  { name: "a fence that ends the code's line", reply: `\`\`\`js\n${mended}\`\`\`` },
  { name: "a quote with a remark first", reply: `${fenced(`${broken} // wrong`)}\n${fenced(mended)}` },
  { name: "a quote afterwards", reply: `${fenced(mended)}\nNot:\n${fenced("const total = rows.sum();")}` },
  { name: "a quote of another step", reply: `${fenced(mended)}\n${fenced("// %% load\nconst rows = [1, 2]")}` },
  { name: "a marked quote", reply: `${fenced(`// %% total\n${mended}`)}\n${fenced(`// %% total\n${broken}`)}` },
  { name: "a use afterwards", reply: `${fenced(mended)}\nThen:\n${fenced("total + 1")}` },
  { name: "its output afterwards", reply: `${fenced(mended)}\n\`\`\`\ntotal = 3\n\`\`\`` },
  { name: "a draft while thinking", reply: `<think>\n\`\`\`js\nconst total\n</think>\n${fenced(mended)}` },
  { name: "a fence inside a comment", reply: fenced(inComment), edits: [set("total", inComment)] },
  {
    name: "several steps",
    reply: fenced(`// %% load\nconst rows = [3]\n\n//%% total\n${mended}`),
    edits: [set("load", "const rows = [3]"), set("total", mended)],
  },
  {
    name: "a new step",
    reply: fenced(`// %% helper\nconst k = 1\n// %% total\n${mended}`),
    edits: [{ type: "insert", stepId: "helper", source: "const k = 1", after: "load" }, set("total", mended)],
  },
])("the patch is found with $name", ({ reply, edits = [set("total", mended)] }) => {
  expect(readReply(reply, "total", sources)).toMatchObject({ patch: { edits } });
});

test.each([
  { reply: " \n", problem: "the reply was empty" },
  { reply: "Use reduce.", problem: "the reply has no fenced block of code" },
  { reply: "```diff\n-a\n+b\n```", problem: "the reply has no fenced block of code" },
  { reply: `\`\`\`js\n${mended}`, problem: "the reply was cut off inside its code block" },
  { reply: fenced(`// Fixed\n${broken};`), problem: "the reply changes no code" },
])("$problem", ({ reply, problem }) => {
  expect(readReply(reply, "total", sources)).toEqual({ problem });
});

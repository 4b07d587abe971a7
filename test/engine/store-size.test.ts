import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect, test } from "vitest";
import { open } from "../support/workspace.ts";

/** The sizes of the stored records, and the size of all blobs. */
function sizesIn({ root }) {
  using database = new DatabaseSync(join(root, ".esg/test.db"), { readOnly: true });
  const records = database.prepare("SELECT length(value) AS size FROM documents WHERE collection = 'records'").all();
  const { blobs } = database.prepare("SELECT total(length(bytes)) AS blobs FROM blobs").get();
  return { records: records.map(({ size }) => size), blobs };
}

test("the record of a step that adds to an array does not grow with the array", async () => {
  const session = await open();
  const steps = Array.from({ length: 120 }, (_, at) => [`s${at}`, `const x${at} = { at: ${at} }; all.push(x${at})`]);
  await session.run({ all: "const all = []", ...Object.fromEntries(steps) });
  const { records } = sizesIn(session);
  expect(records.length).toBe(121);
  expect(Math.max(...records)).toBeLessThan(2_500);
});

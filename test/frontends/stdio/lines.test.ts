import { Readable } from "node:stream";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { readLines } from "../../../src/frontends/stdio/lines.ts";

test("lines are the same wherever the chunks are cut, and a long one costs only itself", async () => {
  const line = fc.string({ unit: fc.constantFrom("a", "é", "😀", "\u2028", "\r"), minLength: 1, maxLength: 10 });
  const property = fc.asyncProperty(fc.array(line), fc.integer({ min: 1, max: 30 }), async (lines, size) => {
    const bytes = Buffer.from(lines.join("\n"));
    const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, i) =>
      bytes.subarray(i * size).subarray(0, size),
    );
    const expected = lines.map((text) => (Buffer.byteLength(text) > 16 ? null : text));
    expect(await Array.fromAsync(readLines(Readable.from(chunks), 16))).toEqual(expected);
  });
  await fc.assert(property, { seed: 7 });
});

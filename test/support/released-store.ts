import { expect } from "vitest";
import { codesIn, open, stepOf } from "./effects.ts";
import { DROPPED, STEPS, startWorld } from "./released-program.ts";

export const RELEASED_STORE = new URL("../effects/ledger/fixtures/journal-1.db", import.meta.url);

const PRINTED = `[ 1, 2 ] order 3 50 {
  at: 1798562849378,
  id: '1beb06ee-051b-4ac1-90ff-2dbf48cff93c',
  n: 0.5019814113382526
} receipt 6 7
`;

/** `store` holds a copy of the released store. `edit` changes each step's code before the first run. */
export async function checkUpgrade(store, edit = (source) => source) {
  const { log, options, stop } = await startWorld();
  try {
    const session = await open({ store, ...options });
    const before = await session.workspace.calls();
    expect(
      before
        .map(({ state }) => state)
        .sort()
        .join(),
    ).toBe(`${"done,".repeat(10)}failed,unknown`);
    const edited = (change) =>
      Object.fromEntries(Object.entries(STEPS).map(([id, source]) => [id, change(source, id)]));
    const report = await session.run(edited(edit));
    expect([codesIn(report), stepOf(report, "print").stdout, log]).toEqual([[], PRINTED, []]);

    await session.workspace.gc();
    await session.restart();
    const moved = await session.run({ all: Object.values(STEPS).join("\n") });
    expect([codesIn(moved), stepOf(moved, "all").stdout, log]).toEqual([[], PRINTED, []]);
    expect((await session.workspace.exec(DROPPED[0])).calls).toMatchObject([{ how: "recorded" }]);
    expect((await session.workspace.exec(DROPPED[1])).error.code).toBe("outcome-unknown");
    expect([log, (await session.workspace.calls()).length]).toEqual([[], before.length]);
  } finally {
    await stop();
  }
}

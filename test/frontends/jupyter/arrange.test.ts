import { expect, test } from "vitest";
import { arrange } from "../../../src/frontends/jupyter/arrange.ts";
import { Cells } from "../../../src/frontends/jupyter/cells.ts";
import { CellRequests } from "../../../src/frontends/jupyter/requests.ts";
import { Program } from "../../../src/program/program.ts";

const messageOf = (cellId, code, { client = "page", sentAt = 0, deletedCells = [] } = {}) => ({
  header: { session: client, date: new Date(1e12 + sentAt).toISOString() },
  metadata: { cellId, deletedCells },
  content: { code },
});

/** Plays moves such as "save a b", "run a b" (one batch), "delete a" and "reload". `b=x` gives cell b the code x. */
function play(script) {
  const requests = new CellRequests();
  const state = { cells: new Cells(Program.empty, new Map()), client: "page", deletedCells: [] };
  for (const [time, move] of script.split("; ").entries()) {
    const [verb, ...names] = move.split(" ");
    const listed = names
      .map((name) => name.split("="))
      .map(([id, text = id]) => ({ id, text: text.replaceAll("+", "\n\n") }));
    if (verb === "save") state.saved = { stamp: String(time), cells: listed };
    if (verb === "reload") state.client += "'";
    if (verb === "delete") state.deletedCells.push(...names);
    if (verb !== "run") continue;
    const sentAt = time * 10_000;
    const batch = listed.map(({ id, text }) => requests.add(messageOf(id, text, { ...state, sentAt }), sentAt));
    state.deletedCells = [];
    for (const request of batch) {
      state.cells = arrange(state.cells, { request, count: 1, deleted: requests.deleted, saved: state.saved }).cells;
      requests.deleted.clear();
    }
  }
  const { inOrder } = state.cells;
  const idsOf = (cells) => cells.map(({ cellId }) => cellId).join(" ");
  return { order: idsOf(inOrder), edited: idsOf(inOrder.filter(({ stepId }) => state.cells.haltOf(stepId))) };
}

test.each([
  ["an inserted cell", "save a b; run a b; run a new b", "a new b"],
  ["a new first cell", "save a b; run a b; run new a b", "new a b"],
  ["a moved cell", "save a b c; run a b c; run c a b", "c a b"],
  ["a batch outweighs an older save", "save a b c; run a b c; run c a b; run a", "c a b"],
  ["a newer save outweighs a batch", "save a b c; run c a b; save a b c; run a", "a b c"],
  ["a reload goes back to the file", "save a b c; run c a b; reload; run a", "a b c"],
  ["some cells leave the others alone", "save a b c d; run a b c d; run c new b", "a c new b d"],
  ["a cell that is not between them goes below", "save a b c; run a b c; run a c", "a c b"],
  ["a saved cell that is run late", "save a b c; run c; run a; run b", "a b c"],
  ["a cell that is cut and pasted", "run a b c; delete b; run a c b", "a c b"],
  ["a deleted cell", "run a b c; delete b; run a c", "a c"],
  ["a cell that no save has held", "save a; run a b; save a; run a", "a"],
  ["an unsaved cell stays", "save a; run a b; run a", "a b"],
  ["an unsaved cell is lost in a reload", "save b; run a b; reload; run b", "b"],
  ["an emptied cell", "save a b; run a b; save a= b; run b", "b"],
  ["a cell that was saved while still empty", "save a= b; run a b; run b", "a b"],
  ["merged cells", "run a b c d; run bc=b+c", "a bc d"],
  ["new ids for the same code", "save a b; run a b; save x=a y=b; run x=a", "x y"],
])("%s", (_, script, order) => {
  expect(play(script).order).toBe(order);
});

test.each([
  ["saved after it ran", "save a b; run a b; save a=new b; run b", "a"],
  ["run after it was saved", "save a b; run a=new b; run b", ""],
  ["run, and then lost in a reload", "save a b; run a=new b; reload; run b", "a"],
  ["taken back", "save a b; run a b; save a=new b; run b; save a b; run b", ""],
  ["about to run", "save a b; run a b; save a b=new; run a b=new", ""],
])("an edit that is %s", (_, script, edited) => {
  expect(play(script).edited).toBe(edited);
});

test.each([
  ["sent together, and held up on the way", { sentAt: 5, arrivedAt: 900 }, 2],
  ["sent on the reply", { sentAt: 101, arrivedAt: 101 }, 1],
  ["sent by hand while the first runs", { sentAt: 800, arrivedAt: 800, answeredAt: 5_000 }, 1],
  ["sent by another page", { sentAt: 5, arrivedAt: 5, client: "other" }, 1],
])("a second request that is %s", (_, { arrivedAt, answeredAt = 100, ...sent }, size) => {
  const requests = new CellRequests();
  requests.noteAnswered(requests.add(messageOf("a", "1"), 0), answeredAt);
  expect(requests.add(messageOf("b", "2", sent), arrivedAt).batch).toHaveLength(size);
});

test("a deletion that is repeated while a pasted cell runs does not count twice", () => {
  const requests = new CellRequests();
  requests.add(messageOf("a", "1", { deletedCells: ["a"] }), 0);
  const second = requests.add(messageOf("b", "2", { deletedCells: ["a", "c"], sentAt: 2_000 }), 2_000);
  expect([...requests.deleted]).toEqual(["c"]);
  requests.noteAnswered(second, 2_100);
  requests.add(messageOf("b", "2", { deletedCells: ["a"], sentAt: 9_000 }), 9_000);
  expect([...requests.deleted]).toEqual(["c", "a"]);
});

/** Runs what most programs need, because V8's compiled form of a script holds only the functions that have run. */
import { BUILTINS } from "../../core/state.ts";
import type { Ending, HeapOrder, StartRequest } from "../protocol.ts";
import type { GuestCode } from "./guest.ts";
import { GuestSession } from "./guest-session.ts";

const MAKE = `
  class Row { constructor(id) { this.id = id } get label() { return \`row \${this.id}\` } }
  const { limit = 1 } = {};
  function firstOf(items) { for (const item of items) if (item) return item.id }
  let data = { rows: [1, 2].map((id) => new Row(id)), index: new Map([["a", new Set([limit])]]), firstOf, plain: [{ at: new Date(0) }] };
  console.log("%d rows", await firstOf(data.rows), data);
  await new Promise((resolve) => resolve());
  limit`;
const USE = "data.rows.push({ id: data.firstOf(data.rows) }); data.plain[0].n = 1; data.rows";
const FAIL = "data.rows.length = 0; throw new Error('failed')";
const MEMORY_MB = 128;

export async function warmUp(): Promise<GuestCode> {
  let ending: Ending | undefined;
  const session = new GuestSession({
    memoryMb: MEMORY_MB,
    send(message): void {
      if (message.type === "turn" && message.turn.type === "ended") ending = message.turn.ending;
    },
    // The sample steps ask only about names, which are all undeclared.
    readAnswer: () => ({}),
  });
  const run = async <T extends Ending["status"]>(
    source: string,
    status: T,
    known: Partial<StartRequest> = {},
  ): Promise<Extract<Ending, { status: T }>> => {
    const readings = { clock: [], stopwatch: [] };
    const empty = { orders: [], footprint: [BUILTINS], names: [], ready: [] };
    session.compileAhead(source);
    const start: StartRequest = { source, mode: "step", readings, outputChars: 10_000, ...empty, ...known };
    await session.serve({ type: "start", start, reset: false, memoryMb: MEMORY_MB, timeoutMs: 2 ** 31 - 1 });
    if (ending?.status !== status) throw new Error(`A sample step ended as ${JSON.stringify(ending)}`);
    return ending as Extract<Ending, { status: T }>;
  };

  const { born, names } = await run(MAKE, "ok");
  const ids = born.map((_, at) => `segment ${at}`);
  const idOf = (ref: string | number): string => (typeof ref === "number" ? (ids[ref] as string) : ref);
  const segments = born.map(({ chunk }, at) => ({
    id: idOf(at),
    chunks: chunk ? [{ ...chunk, links: chunk.links.map(idOf) }] : [],
  }));
  const orders: HeapOrder[] = [
    { type: "name", ids },
    { type: "drop", ids },
    { type: "load", segments },
  ];
  const known: Pick<StartRequest, "names" | "ready"> = {
    names: names.flatMap(({ key, binding }) =>
      binding && "segment" in binding
        ? [[key, { lexical: `${binding.flags}@${binding.index}@${idOf(binding.segment)}` }]]
        : [],
    ),
    ready: ids.map((id) => [id, ids, 0]),
  };
  await run(USE, "ok", { ...known, orders });
  await run(FAIL, "failed", known);
  const code = session.guest.compiledCode();
  session.dispose();
  return code;
}

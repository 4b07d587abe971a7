/** Moving along edges by keys. The way taken is remembered, so that the opposite key comes back. */
const OPPOSITE = { inputs: "readers", readers: "inputs" };

export function createTrail(panels) {
  /** Each move is `{ from, side, at }`: to the `at`th step on that side of `from`. */
  const moves = [];

  /** Nearest first. */
  function neighbours(step, side) {
    const found = panels[step]?.dataset[side].match(/\d+/g)?.map(Number) ?? [];
    return found.sort((a, b) => Math.abs(a - step) - Math.abs(b - step));
  }

  /** To another of the steps among which the last move chose. */
  function turn(by) {
    const move = moves.at(-1);
    if (!move) return undefined;
    const choices = neighbours(move.from, move.side);
    move.at = (move.at + by + choices.length) % choices.length;
    return choices[move.at];
  }

  return {
    turn,
    /** Where the graph ends on that side, the same key goes on to the next of the last choices. */
    follow(from, side) {
      if (moves.at(-1)?.side === OPPOSITE[side]) return moves.pop().from;
      const [nearest] = neighbours(from, side);
      if (nearest === undefined) return turn(1);
      moves.push({ from, side, at: 0 });
      return nearest;
    },
    forget() {
      moves.length = 0;
    },
    describe(idOf) {
      if (moves.length === 0) return "";
      const { from, side, at } = moves.at(-1);
      const { length } = neighbours(from, side);
      const [role, back] = side === "readers" ? ["Reader", "←"] : ["Input", "→"];
      const others = length > 1 ? " · Shift ↑ ↓ for the others" : "";
      return `${role} ${at + 1} of ${length} of ${idOf(from)}${others} · ${back} goes back`;
    },
  };
}

/** Finds the steps that match a query, best first, and marks the matches. Marks are ranges, so no markup is made. */

/** A diff is left out, since its context is the code of other steps. */
const SEARCHED = "h2, pre:not(.diff), .error, .call > code";
/** Ranges slow down every change of layout, and one letter can match a long output at every turn. */
const MAX_MARKS = 2000;

const literal = (query) => query.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");

export function createSearch(panels) {
  let texts;
  return {
    /** The positions of the matching steps: the one that defines the name, then by id, by whole word, and the rest. */
    find(query) {
      if (query === "") return panels.map((_, at) => at);
      texts ??= panels.map((panel) => [...panel.querySelectorAll(SEARCHED)].map((part) => part.textContent));
      const anywhere = new RegExp(literal(query), "iu");
      const word = new RegExp(`(?<![\\p{ID_Continue}$])${literal(query)}(?![\\p{ID_Continue}$])`, "iu");
      const rankOf = (at) => {
        const names = panels[at].dataset.defines.split(" ");
        return [
          () => names.includes(query),
          () => [...names, texts[at][0]].some((name) => name.toLowerCase() === query.toLowerCase()),
          () => texts[at].some((text) => word.test(text)),
          () => true,
        ].findIndex((holds) => holds());
      };
      return texts
        .flatMap((parts, at) => (parts.some((text) => anywhere.test(text)) ? [{ at, rank: rankOf(at) }] : []))
        .sort((a, b) => a.rank - b.rank)
        .map(({ at }) => at);
    },

    /** Marks the matches in a panel and in some labels. Gives the first in the panel. */
    mark(query, panel, labels) {
      const find = (elements) =>
        elements
          .values()
          .flatMap((element) => (query === "" ? [] : rangesIn(element, query)))
          .take(MAX_MARKS)
          .toArray();
      const inPanel = find(panel?.querySelectorAll(SEARCHED) ?? []);
      CSS.highlights.set("match", new Highlight(...inPanel, ...find(labels)));
      return inPanel[0];
    },
  };
}

/** A match can span several text nodes, as code is coloured token by token. */
function* rangesIn(element, query) {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  let node = walker.nextNode();
  let passed = 0;
  const seek = (offset) => {
    for (; passed + node.length <= offset; node = walker.nextNode()) passed += node.length;
    return offset - passed;
  };
  for (const { index, 0: found } of element.textContent.matchAll(new RegExp(literal(query), "giu"))) {
    const range = new Range();
    const start = seek(index);
    range.setStart(node, start);
    const last = seek(index + found.length - 1);
    range.setEnd(node, last + 1);
    yield range;
  }
}

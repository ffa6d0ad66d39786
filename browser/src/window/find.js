// @ts-check
// Find in page. It keeps no state in the page: the selection is the current match.

/**
 * Selects a match of `query` in the document's visible text.
 * @param {string} query
 * @param {-1 | 0 | 1} step Back, stay, or on from the selection.
 * @returns {[number, number]} The match's place, from 1, and how many there are.
 */
(query, step) => {
  const MOST_MATCHES = 10000;
  const selection = getSelection();
  if (!selection || !document.body) return [0, 0];

  // The text of the whole page, so that a match can span elements.
  /** @type {{node: Node, start: number}[]} */
  const pieces = [];
  let text = "";
  let from = 0;
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let node; (node = walker.nextNode()); ) {
    if (!node.parentElement?.getClientRects().length) continue;
    if (node === selection.anchorNode) from = text.length + selection.anchorOffset;
    pieces.push({ node, start: text.length });
    text += node.nodeValue;
  }

  const pattern = query.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&").replace(/\s+/g, "\\s+");
  /** @type {[number, number][]} */
  const matches = [];
  for (const match of query ? text.matchAll(new RegExp(pattern, "giu")) : []) {
    if (matches.push([match.index, match.index + match[0].length]) === MOST_MATCHES) break;
  }
  if (!matches.length) {
    selection.removeAllRanges();
    return [0, 0];
  }

  const skip = step > 0 && !selection.isCollapsed ? 1 : 0;
  const ahead = Math.max(0, matches.findIndex(([start]) => start >= from + skip));
  const index = step < 0 ? (ahead || matches.length) - 1 : ahead;
  const [start, end] = matches[index];
  const first = pieces.findLast((piece) => piece.start <= start) ?? pieces[0];
  const last = pieces.findLast((piece) => piece.start < end) ?? first;
  selection.setBaseAndExtent(first.node, start - first.start, last.node, end - last.start);
  first.node.parentElement?.scrollIntoView({ block: "nearest" });
  const box = selection.getRangeAt(0).getBoundingClientRect();
  if (box.top < 0 || box.bottom > innerHeight) scrollBy(0, box.top - innerHeight / 2);
  return [index + 1, matches.length];
}

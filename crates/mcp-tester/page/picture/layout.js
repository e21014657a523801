// Places nodes in columns along the flow, and wraps the columns into bands as text wraps into lines.

/** @typedef {import('./load.js').Link} Link */
/** @typedef {{column: number, band: number, row: number}} Place */

/**
 * The column of each node: one after the last that feeds it, not counting the links that close a loop.
 * @type {(names: string[], links: Link[]) => Map<string, number>}
 */
function columns(names, links) {
  const next = Map.groupBy(links, (link) => link.from);
  const [seen, order] = [new Set(), /** @type {string[]} */ ([])];
  /** @param {string} name */
  const visit = (name) => {
    if (seen.has(name)) return;
    seen.add(name);
    next.get(name)?.forEach((link) => visit(link.to));
    order.push(name);
  };
  names.forEach(visit);
  const rank = new Map(order.map((name, at) => [name, at]));
  const column = new Map(names.map((name) => [name, 0]));
  const ahead = (/** @type {string} */ name) => (next.get(name) ?? []).filter((link) => Number(rank.get(link.to)) < Number(rank.get(name)));
  for (const name of order.toReversed()) {
    for (const { to } of ahead(name)) column.set(to, Math.max(Number(column.get(to)), Number(column.get(name)) + 1));
  }
  // A model or a tool stands just before the node that uses it.
  for (const name of order) {
    const users = ahead(name).filter((link) => link.kind !== 'main');
    if (users.length) column.set(name, Math.min(...users.map((link) => Number(column.get(link.to)))) - 1);
  }
  return column;
}

/** @type {(names: string[], links: Link[], perBand: number) => {places: Map<string, Place>, bandRows: number[]}} */
export function layout(names, links, perBand) {
  const [places, heights, bandRows] = [new Map(), new Map(), /** @type {number[]} */ ([])];
  for (const [name, column] of columns(names, links)) {
    const [band, row] = [Math.floor(column / perBand), heights.get(column) ?? 0];
    heights.set(column, row + 1);
    bandRows[band] = Math.max(bandRows[band] ?? 0, row + 1);
    places.set(name, { column: column % perBand, band, row });
  }
  return { places, bandRows: Array.from(bandRows, (rows) => rows ?? 0) };
}

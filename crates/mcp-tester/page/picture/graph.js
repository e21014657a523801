// Draws an execution's workflow, with item counts on the edges and the way to the failure marked.

import { svg } from '../dom.js';
import { layout } from './layout.js';

const [WIDTH, HEIGHT, GAP_X, GAP_Y, BAND_GAP, MARGIN] = [132, 46, 44, 16, 18, 22];

/** @type {(text: string, most: number) => string} */
const short = (text, most) => ([...text].length > most ? `${[...text].slice(0, most - 1).join('')}…` : text);

/** @type {(execution: import('./load.js').Execution, link: import('./load.js').Link) => number | undefined} */
function itemsOn({ nodes }, { from, kind, output }) {
  const node = nodes.get(from);
  if (kind !== 'main' || node?.items === undefined) return undefined;
  return (node.branches ?? [node.items])[output] ?? 0;
}

/**
 * The links that carried items towards the failed node.
 * @param {import('./load.js').Execution} execution
 */
function failingPath(execution) {
  // A crash leaves no counts.
  const carried = (/** @type {import('./load.js').Link} */ link) =>
    itemsOn(execution, link) ?? (link.kind === 'main' && execution.nodes.get(link.from)?.status !== 'idle');
  const into = Map.groupBy(execution.links.filter(carried), (link) => link.to);
  const reached = new Set([execution.summary.failure?.nodeName]);
  for (const name of reached) into.get(name)?.forEach((link) => reached.add(link.from));
  return new Set([...reached].flatMap((name) => into.get(name) ?? []));
}

/** @type {(execution: import('./load.js').Execution, width: number, inspect: (name: string, run: undefined) => void) => SVGElement} */
export function graph(execution, width, inspect) {
  const perBand = Math.max(1, Math.floor((width - 2 * MARGIN + GAP_X) / (WIDTH + GAP_X)));
  const { places, bandRows } = layout([...execution.nodes.keys()], execution.links, perBand);
  const tops = [MARGIN];
  bandRows.forEach((rows, band) => tops.push(tops[band] + rows * (HEIGHT + GAP_Y) + BAND_GAP));
  /** @param {string} name */
  const at = (name) => {
    const { column, band, row } = places.get(name) ?? { column: 0, band: 0, row: 0 };
    return { x: MARGIN + column * (WIDTH + GAP_X), y: tops[band] + row * (HEIGHT + GAP_Y), band };
  };
  const failing = failingPath(execution);
  const edges = execution.links.map((link) => {
    const [from, to, items] = [at(link.from), at(link.to), itemsOn(execution, link)];
    const [x1, y1, x2, y2] = [from.x + WIDTH, from.y + HEIGHT / 2, to.x, to.y + HEIGHT / 2];
    const isAhead = from.band === to.band && x2 > x1;
    // A link back, or to another band, goes round through the gap below.
    const round = `M${x1} ${y1}h10V${tops[from.band + 1] - (BAND_GAP + GAP_Y) / 2}H${x2 - 14}V${y2}H${x2}`;
    const d = isAhead ? `M${x1} ${y1}C${x1 + GAP_X / 2} ${y1} ${x1 + GAP_X / 2} ${y2} ${x1 + GAP_X} ${y2}H${x2}` : round;
    const kind = failing.has(link) ? 'failing' : link.kind === 'main' ? (items ? 'used' : 'idle') : 'helper';
    const label = isAhead ? { x: x1 + GAP_X / 2, y: (y1 + y2) / 2 - 5 } : { x: x1 - 16 - 32 * link.output, y: tops[from.band + 1] - 20 };
    return svg('g', { class: `edge ${kind}` }, svg('path', { d }), svg('path', { class: 'tip', d: `M${x2} ${y2}l-6 -4v8z` }),
      items !== undefined && svg('text', label, items.toLocaleString('en')));
  });
  const flagged = new Set(execution.summary.findings?.filter((/** @type {any} */ finding) => finding.severity === 'problem')
    .map((/** @type {any} */ finding) => finding.nodeName));
  const boxes = [...execution.nodes.values()].map(({ nodeName, nodeType, status: own, runs }) => {
    const status = nodeName === execution.summary.failure?.nodeName ? 'error' : own;
    const [{ x, y }, onclick] = [at(nodeName), () => inspect(nodeName, undefined)];
    const onkeydown = (/** @type {KeyboardEvent} */ event) => {
      if (event.key !== 'Enter' && event.key !== ' ') return;
      event.preventDefault();
      onclick();
    };
    const state = status === 'idle' ? 'did not run' : status;
    const label = `${nodeName}: ${state}${flagged.has(nodeName) ? ', with a finding' : ''}`;
    const mark = status === 'error' ? '✕' : flagged.has(nodeName) && '!';
    const attributes = { class: `node ${status} ${flagged.has(nodeName) ? 'flagged' : ''}`, transform: `translate(${x} ${y})` };
    return svg('g', { ...attributes, role: 'button', tabindex: 0, 'aria-label': label, 'data-name': nodeName, onclick, onkeydown },
      svg('title', {}, label),
      svg('rect', { width: WIDTH, height: HEIGHT, rx: 8 }),
      svg('text', { x: 10, y: 19 }, short(nodeName, 16)),
      svg('text', { x: 10, y: 36, class: 'type' }, short(nodeType ?? state, runs ? 13 : 18) + (runs ? ` ×${runs}` : '')),
      mark && svg('circle', { cx: WIDTH - 2, cy: 2, r: 9 }),
      mark && svg('text', { x: WIDTH - 2, y: 6, class: 'mark' }, mark));
  });
  const right = Math.max(0, ...[...places.keys()].map((name) => at(name).x)) + WIDTH + MARGIN;
  return svg('svg', { width: right, height: Number(tops.at(-1)) - 8, role: 'group', 'aria-label': 'Workflow' }, ...edges, ...boxes);
}

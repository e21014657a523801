// JSON as a folding tree. A branch is built when it is first opened, so size costs nothing until then.

import { button, h } from './dom.js';
import { isBranch } from './json.js';

const PAGE = 100;
/** Branches open by themselves until this many rows are shown. */
const OPEN_ROWS = 80;

/**
 * @param {unknown} value
 * @returns {HTMLElement}
 */
export function tree(value) {
  const room = { rows: OPEN_ROWS };
  return h('div', { class: 'tree' }, ...(isBranch(value) ? rows(Object.entries(value), room) : [leaf(value)]));
}

/** @param {unknown} value */
const leaf = (value) =>
  h('span', { class: value === null ? 'null' : typeof value }, typeof value === 'string' ? `"${value}"` : JSON.stringify(value));

/** @type {(entries: [string, unknown][], room: {rows: number}) => HTMLElement[]} */
function rows(entries, room) {
  room.rows -= entries.length;
  const shown = entries.slice(0, PAGE).map(([key, value]) => row(key, value, room));
  if (entries.length <= PAGE) return shown;
  const more = button(`${entries.length - PAGE} more`, () => more.replaceWith(...rows(entries.slice(PAGE), room)));
  return [...shown, more];
}

/** @type {(key: string, value: unknown, room: {rows: number}) => HTMLElement} */
function row(key, value, room) {
  const name = h('span', { class: 'key' }, `${key}: `);
  const entries = isBranch(value) ? Object.entries(value) : [];
  if (!entries.length) return h('div', { class: 'leaf' }, name, leaf(value));
  const size = Array.isArray(value) ? `[${entries.length}]` : `{${entries.length}}`;
  const preview = h('span', { class: 'preview' }, ` ${JSON.stringify(value).slice(0, 160)}`);
  const details = h('details', {}, h('summary', {}, name, h('span', { class: 'muted' }, size), preview));
  const build = () => details.childElementCount === 1 && details.append(h('div', {}, ...rows(entries, room)));
  details.addEventListener('toggle', build);
  // The rows of a list of small objects read better as one line each.
  details.open = room.rows >= entries.length && key !== 'guidance' && !(/^\d+$/.test(key) && JSON.stringify(value).length < 160);
  if (details.open) build();
  return details;
}

// The Messages view. Only the rows in sight exist, so its length costs nothing.

import { button, duration, fill, h } from '../dom.js';
import { parse } from '../json.js';

/** As in the style sheet. */
const ROW_HEIGHT = 28;
/** Past this many, the oldest tenth is dropped. */
const MOST_ENTRIES = 50_000;

/** @typedef {{time: Date, direction: string, title: string, millis?: number, isError: boolean, json: string}} Entry */

/**
 * A message indented, and below it any JSON that its text blocks hold.
 * @param {string} json
 */
function formatted(json) {
  /** @type {unknown[]} */
  const inner = [];
  const message = JSON.stringify(parse(json), (key, value) => {
    try {
      return key === 'text' && value.startsWith('{') && inner.push(parse(value)) ? '(see below)' : value;
    } catch {
      return value;
    }
  }, 2);
  return [message, ...inner.map((part) => JSON.stringify(part, null, 2))].join('\n\nIts text:\n');
}

export function messagesView() {
  let [entries, shown] = /** @type {Entry[][]} */ ([[], []]);
  /** @type {Map<string, {title: string, start: number}>} Requests that wait for an answer. */
  const open = new Map();
  /** @type {Entry | undefined} */
  let chosen;
  let [isDue, follows] = [false, true];
  const filter = h('input', { type: 'search', 'aria-label': 'Filter messages', placeholder: 'Filter messages' });
  const [rows, count] = [h('div', { class: 'rows', role: 'presentation' }), h('span', { class: 'muted' })];
  const list = h('div', { class: 'log', tabindex: 0, role: 'listbox', 'aria-label': 'Messages' }, rows);
  const detail = h('pre', { class: 'message', tabindex: 0, role: 'region', 'aria-label': 'Message' }, 'Choose a message.');
  const matches = (/** @type {Entry} */ entry) =>
    !filter.value || `${entry.direction} ${entry.title} ${entry.json}`.toLowerCase().includes(filter.value.toLowerCase());

  function draw() {
    isDue = false;
    count.textContent = `${shown.length.toLocaleString('en')} of ${entries.length.toLocaleString('en')}`;
    rows.style.height = `${shown.length * ROW_HEIGHT}px`;
    if (follows) list.scrollTop = list.scrollHeight;
    const first = Math.max(0, Math.floor(list.scrollTop / ROW_HEIGHT) - 10);
    rows.style.paddingTop = `${first * ROW_HEIGHT}px`;
    fill(rows, ...shown.slice(first, first + Math.ceil(list.clientHeight / ROW_HEIGHT) + 20).map(row));
  }
  const redraw = () => {
    if (!isDue) requestAnimationFrame(draw);
    isDue = true;
  };
  /** @param {Entry} entry */
  const choose = (entry) => {
    [chosen, follows, detail.textContent] = [entry, false, formatted(entry.json)];
    redraw();
  };
  /** @param {Entry} entry */
  const row = (entry) =>
    h('div', { role: 'option', id: entry === chosen && 'chosen', 'aria-selected': String(entry === chosen), onmousedown: () => choose(entry) },
      h('time', { class: 'muted' }, `${entry.time.toTimeString().slice(0, 8)}.${String(entry.time.getMilliseconds()).padStart(3, '0')}`),
      h('span', { class: entry.direction, role: 'img', 'aria-label': entry.direction }, entry.direction === 'sent' ? '→' : '←'),
      h('span', { class: entry.isError ? 'title failed' : 'title' }, entry.title),
      h('span', { class: 'muted' }, entry.millis !== undefined && duration(entry.millis)));
  const refilter = () => {
    shown = entries.filter(matches);
    redraw();
  };
  const clear = () => {
    [entries, detail.textContent] = [[], 'Choose a message.'];
    refilter();
  };
  const save = () => {
    const all = shown.map(({ time, direction, millis, json }) => ({ time, direction, millis, message: parse(json) }));
    const href = URL.createObjectURL(new Blob([JSON.stringify(all, null, 2)], { type: 'application/json' }));
    h('a', { href, download: 'mcp-messages.json' }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  filter.addEventListener('input', refilter);
  list.setAttribute('aria-activedescendant', 'chosen');
  list.addEventListener('scroll', () => {
    follows = list.scrollTop + list.clientHeight >= list.scrollHeight - ROW_HEIGHT;
    redraw();
  });
  list.addEventListener('keydown', (event) => {
    const now = chosen ? shown.indexOf(chosen) : -1;
    const next = { ArrowDown: now + 1, ArrowUp: now - 1, Home: 0, End: shown.length - 1 }[event.key];
    if (next === undefined || !shown[next]) return;
    event.preventDefault();
    choose(shown[next]);
    list.scrollTop = next * ROW_HEIGHT - list.clientHeight / 2;
  });
  new ResizeObserver(redraw).observe(list);

  /** @type {(event: import('../bridge.js').Logged) => void} */
  const add = ({ direction, message, at }) => {
    const key = `${Boolean(message.method) === (direction === 'sent')} ${message.id}`;
    const asked = message.method ? undefined : open.get(key);
    const title = asked?.title ?? [message.method ?? 'answer', message.params?.name ?? message.params?.uri].join(' ').trim();
    if (asked) open.delete(key);
    else if (message.id !== undefined) open.set(key, { title, start: at });
    const [millis, isError] = [asked && at - asked.start, Boolean(message.error ?? message.result?.isError)];
    const entry = { time: new Date(at), direction, title, millis, isError, json: JSON.stringify(message) };
    entries.push(entry);
    if (matches(entry)) shown.push(entry);
    if (entries.length <= MOST_ENTRIES) return redraw();
    entries.splice(0, MOST_ENTRIES / 10);
    return refilter();
  };
  const bar = h('div', { class: 'row' }, filter, count, button('Clear', clear), button('Export', save));
  return { element: h('div', { class: 'messages' }, bar, list, detail), add };
}

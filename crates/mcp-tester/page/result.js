// A request under way, and then its result.

import { request } from './bridge.js';
import { badge, button, duration, fill, h, problem } from './dom.js';
import { parse } from './json.js';
import { tree } from './tree.js';

/** @typedef {{tool: string, arguments: Record<string, unknown>}} Call */
/** @typedef {{budget?: number, follow?: (call: Call) => void}} Extras */

/** @type {WeakMap<HTMLElement, AbortController>} */
const running = new WeakMap();

/**
 * Makes a request, and shows its progress and then its result in `place`.
 * @param {HTMLElement} place
 * @param {string} method
 * @param {object} params
 * @param {Extras} [extras]
 */
export async function run(place, method, params, extras = {}) {
  const [abort, bar, said] = [new AbortController(), h('progress', { 'aria-label': 'Progress' }), h('span', { role: 'status' }, 'Waiting…')];
  running.set(place, abort);
  fill(place, h('div', { class: 'row' }, bar, said, button('Cancel', () => abort.abort())));
  /** @param {import('./bridge.js').Progress} step */
  const onProgress = ({ progress, total, message }) => {
    if (total) [bar.max, bar.value] = [total, progress];
    said.textContent = message ?? `${progress} of ${total ?? '?'}`;
  };
  const answered = request(method, params, { signal: abort.signal, onProgress });
  const content = await answered.then((answer) => shown(answer, extras), (error) => [problem(error)]);
  if (running.get(place) === abort) fill(place, ...content);
}

/** @type {(answer: import('./bridge.js').Answer, extras: Extras) => import('./dom.js').Child[]} */
function shown({ result, millis, tokens }, { budget, follow }) {
  const count = tokens.toLocaleString('en');
  const facts = h('div', { class: 'row facts' },
    result.isError ? badge('error', 'bad') : badge('ok', 'good'),
    h('span', {}, duration(millis)),
    tokens > 0 && h('span', {}, budget ? `${count} of ${budget.toLocaleString('en')} tokens` : `${count} tokens`),
    budget !== undefined && h('meter', { max: budget, value: tokens, 'aria-label': 'Share of the budget' }),
    button('Copy', () => navigator.clipboard.writeText(JSON.stringify(result, null, 2))));
  /** @type {any[]} */
  const blocks = result.content ?? result.contents ?? result.messages?.map((/** @type {any} */ message) => message.content) ?? [result];
  const structured = result.structuredContent && tree({ structuredContent: result.structuredContent });
  return [facts, ...blocks.flatMap((each) => block(each, follow)), structured];
}

/** @type {(content: any, follow: Extras['follow']) => import('./dom.js').Child[]} */
function block(content, follow) {
  if (content.type === 'image') return [h('img', { src: `data:${content.mimeType};base64,${content.data}`, alt: 'The image in the result' })];
  if (typeof content.text !== 'string') return [tree(content)];
  let json;
  try {
    json = parse(content.text);
  } catch {
    return [h('pre', {}, content.text)];
  }
  const guidance = json?.data?.guidance ?? json?.guidance;
  /** @type {Call[]} */
  const calls = Array.isArray(guidance) ? guidance.filter((call) => typeof call?.tool === 'string') : [];
  const label = (/** @type {Call} */ call) => `${call.tool} ${JSON.stringify(call.arguments)}`;
  const buttons = follow ? calls.map((call) => button(label(call), () => follow(call), 'call')) : [];
  return [
    typeof json?.message === 'string' && h('p', { class: 'headline' }, json.message),
    buttons.length > 0 && h('div', { class: 'row', role: 'group', 'aria-label': 'Guidance' }, ...buttons),
    tree(json),
  ];
}

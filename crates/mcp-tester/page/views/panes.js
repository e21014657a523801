// What the views share: a searchable list beside a detail pane, and a form that makes a request.

import { badge, fill, h, problem } from '../dom.js';
import { schemaForm } from '../form.js';

/** @typedef {{title: string, note?: string, badges?: [string, string][], open: () => unknown}} Item */

/** @param {string} what The things listed, in the plural. */
export function panes(what) {
  const search = h('input', { type: 'search', 'aria-label': `Search ${what}`, placeholder: `Search ${what}` });
  const [list, footer] = [h('ul', { 'aria-label': what }), h('div')];
  const detail = h('div', { class: 'detail stack' }, h('p', { class: 'muted' }, `Choose one of the ${what}.`));
  const filter = () => {
    const words = search.value.toLowerCase().split(/\s+/);
    for (const row of list.querySelectorAll('li')) row.hidden = !words.every((word) => row.textContent.toLowerCase().includes(word));
  };
  search.addEventListener('input', filter);
  const side = h('div', { class: 'side' }, search, list, footer);
  side.addEventListener('keydown', (event) => {
    const stops = /** @type {HTMLElement[]} */ ([search, ...list.querySelectorAll('li:not([hidden]) button')]);
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    stops[stops.findIndex((stop) => stop === event.target) + step]?.focus();
  });
  /** @param {string} title */
  const mark = (title) => list.querySelectorAll('button').forEach((each) => (each.ariaCurrent = String(each.name === title)));
  /** @param {Item[]} items */
  const add = (items) => {
    for (const { title, note, badges = [], open } of items) {
      const onclick = () => {
        mark(title);
        open();
      };
      const head = h('span', { class: 'row' }, h('b', {}, title), ...badges.map(([text, kind]) => badge(text, kind)));
      list.append(h('li', {}, h('button', { type: 'button', name: title, onclick }, head, h('small', {}, note))));
    }
    filter();
  };
  return { element: h('div', { class: 'panes' }, side, detail), detail, footer, add, mark };
}

/**
 * Fills `detail` with a form, and gives what submits it.
 * @param {HTMLElement} detail
 * @param {{title: string, description?: string, action: string, schema: import('../form.js').Schema, initial?: Record<string, unknown>, reference?: object}} about
 * @param {(values: Record<string, any>, output: HTMLElement) => unknown} submit
 */
export function requestForm(detail, { title, description, action, schema, initial = {}, reference }, submit) {
  const [fields, output] = [schemaForm(schema, initial, reference), h('section', { class: 'stack', 'aria-label': 'Result' })];
  const go = h('button', { class: 'primary' }, action);
  const form = h('form', { class: 'stack card' }, fields.element, h('div', { class: 'row' }, go));
  form.addEventListener('submit', (event) => {
    event.preventDefault();
    try {
      submit(fields.read(), output);
    } catch (error) {
      fill(output, problem(error));
    }
  });
  form.addEventListener('keydown', (event) => event.key === 'Enter' && (event.ctrlKey || event.metaKey) && form.requestSubmit());
  fill(detail, h('h2', {}, title), h('p', { class: 'muted' }, description), form, output);
  /** @type {HTMLElement} */ (form.querySelector('fieldset :is(input, select, textarea)') ?? go).focus();
  return (/** @type {Record<string, any>} */ values) => submit(values, output);
}

/**
 * A schema of text fields.
 * @param {{name: string, description?: string, required?: boolean}[]} fields
 */
export const textFields = (fields) => ({
  properties: Object.fromEntries(fields.map(({ name, description }) => [name, { type: 'string', description }])),
  required: fields.filter((field) => field.required).map((field) => field.name),
});

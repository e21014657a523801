// A form made from a JSON schema, with raw JSON as the alternative.

import { request } from './bridge.js';
import { fill, h, problem } from './dom.js';
import { parse } from './json.js';

/** @typedef {{type?: string, description?: string, enum?: unknown[], default?: unknown}} Property */
/** @typedef {{properties?: Record<string, Property>, required?: string[]}} Schema */
/** @typedef {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} Control */

let lastId = 0;

/**
 * An optional value is often written as a union with null.
 * @type {(property: any) => Property}
 */
function plain(property) {
  const forms = property.anyOf ?? property.oneOf ?? [property.type].flat().map((type) => ({ type }));
  const real = forms.filter((/** @type {Property} */ form) => form.type !== 'null');
  return { ...property, ...(real.length === 1 && real[0]), default: property.default ?? undefined };
}

/** @type {(property: Property) => Control} */
function control(property) {
  const choices = property.type === 'boolean' ? [true, false] : property.enum;
  const placeholder = property.default === undefined ? undefined : JSON.stringify(property.default);
  if (choices) return h('select', {}, ...['', ...choices].map((choice) => h('option', {}, String(choice))));
  if (property.type === 'string') return h('input', { placeholder, autocomplete: 'off' });
  if (property.type === 'integer' || property.type === 'number') return h('input', { type: 'number', step: 'any', placeholder });
  return h('textarea', { rows: 2, spellcheck: 'false', placeholder: placeholder ?? `JSON ${property.type ?? 'value'}` });
}

/** @type {(name: string, text: string) => any} */
function parsed(name, text) {
  try {
    return parse(text);
  } catch (error) {
    throw new Error(`${name} is not valid JSON: ${error instanceof Error ? error.message : ''}`, { cause: error });
  }
}

/**
 * @param {Schema} schema
 * @param {Record<string, unknown>} initial
 * @param {object} [reference] What to ask completions of, if the server has them.
 * @returns {{element: HTMLElement, read: () => Record<string, any>}}
 */
export function schemaForm(schema, initial, reference) {
  const fields = Object.entries(schema.properties ?? {}).map(([name, property]) => ({ name, property: plain(property), input: control(plain(property)) }));
  const readFields = () => {
    const given = fields.filter(({ input }) => input.value !== '');
    const value = (/** @type {typeof fields[number]} */ { name, property, input }) =>
      property.enum?.find((choice) => String(choice) === input.value) ??
      (property.type === 'string' ? input.value : parsed(name, input.value));
    return Object.fromEntries(given.map((field) => [field.name, value(field)]));
  };
  /** @param {Record<string, unknown>} values */
  const write = (values) => {
    for (const { name, input } of fields) {
      const value = values[name] ?? '';
      input.value = typeof value === 'string' ? value : JSON.stringify(value);
    }
  };
  const labelled = fields.map(({ name, property, input }) => {
    input.id = `field-${++lastId}`;
    input.required = schema.required?.includes(name) ?? false;
    input.setAttribute('aria-describedby', `${input.id}-help`);
    const label = h('label', { for: input.id, class: input.required && 'required' }, name);
    const help = h('small', { id: `${input.id}-help` }, property.description);
    return h('div', { class: 'field' }, label, input, help, reference && completions(input, name, reference, readFields));
  });
  const [form, raw] = [h('fieldset', {}, ...labelled), h('textarea', { 'aria-label': 'Arguments as JSON', rows: 8, hidden: true })];
  const [toggle, refusal] = [h('input', { type: 'checkbox' }), h('div', { class: 'optional' })];
  toggle.addEventListener('change', () => {
    try {
      if (toggle.checked) raw.value = JSON.stringify(readFields(), null, 2);
      else write(parsed('The text', raw.value));
      fill(refusal);
    } catch (error) {
      // What cannot be read stays where it was typed.
      toggle.checked = !toggle.checked;
      fill(refusal, problem(error));
    }
    [form.hidden, form.disabled, raw.hidden] = [toggle.checked, toggle.checked, !toggle.checked];
  });
  write(initial);
  const element = h('div', { class: 'stack' }, form, raw, refusal, fields.length > 0 && h('label', { class: 'muted' }, toggle, ' Raw JSON'));
  return { element, read: () => (toggle.checked ? parsed('The text', raw.value) : readFields()) };
}

/** @type {(input: Control, name: string, ref: object, others: () => object) => HTMLElement} */
function completions(input, name, ref, others) {
  const list = h('datalist', { id: `${input.id}-list` });
  input.setAttribute('list', list.id);
  let timer = 0;
  const ask = async () => {
    const { value } = input;
    const params = { ref, argument: { name, value }, context: { arguments: others() } };
    /** @type {string[]} */
    const values = await request('completion/complete', params).then(({ result }) => result.completion.values, () => []);
    if (input.value === value) fill(list, ...values.map((each) => h('option', { value: each })));
  };
  for (const event of ['focus', 'input']) {
    input.addEventListener(event, () => {
      clearTimeout(timer);
      timer = setTimeout(ask, 120);
    });
  }
  return list;
}

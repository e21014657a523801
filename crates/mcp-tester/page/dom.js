// Builds elements. Strings become text nodes, so nothing that a server says is ever read as markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes A function is a listener, as in `onclick`.
 * @param {Child[]} children
 */
function dress(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name.slice(2), value);
    else if (value !== undefined && value !== false) element.setAttribute(name, value === true ? '' : String(value));
  }
  return fill(element, ...children);
}

/** @type {<E extends Element>(element: E, ...children: Child[]) => E} */
export function fill(element, ...children) {
  element.replaceChildren(...children.flatMap((child) => child || []));
  return element;
}

/** @type {<K extends keyof HTMLElementTagNameMap>(tag: K, attributes?: Attributes, ...children: Child[]) => HTMLElementTagNameMap[K]} */
export const h = (tag, attributes = {}, ...children) => dress(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes?: Attributes, ...children: Child[]) => SVGElement} */
export const svg = (tag, attributes = {}, ...children) =>
  dress(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

/** @type {(label: string, onclick: () => unknown, kind?: string) => HTMLButtonElement} */
export const button = (label, onclick, kind) => h('button', { type: 'button', class: kind, onclick }, label);

/** @type {(text: string, kind?: string) => HTMLElement} */
export const badge = (text, kind = '') => h('span', { class: `badge ${kind}` }, text);

/** @param {unknown} error */
export const problem = (error) =>
  h('p', { class: 'problem', role: 'alert' }, error instanceof Error ? error.message : String(error));

/** @param {number} millis */
export const duration = (millis) =>
  millis < 1000 ? `${millis.toFixed(millis < 10 && millis % 1 ? 1 : 0)} ms` : `${(millis / 1000).toFixed(1)} s`;

/**
 * Resolves to whether the user agrees.
 * @param {string} action The label of the button that agrees.
 * @param {...Child} content
 * @returns {Promise<boolean>}
 */
export function confirmed(action, ...content) {
  const dialog = h('dialog', { 'aria-label': action }, ...content);
  const keep = button('Cancel', () => dialog.close());
  dialog.append(h('div', { class: 'row' }, keep, button(action, () => dialog.close('yes'), 'danger')));
  document.body.append(dialog);
  dialog.showModal();
  keep.focus();
  return new Promise((resolve) => {
    dialog.addEventListener('close', () => {
      dialog.remove();
      resolve(dialog.returnValue === 'yes');
    });
  });
}

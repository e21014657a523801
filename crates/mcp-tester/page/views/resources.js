// The Resources view.

import { listAll, request } from '../bridge.js';
import { button, fill, problem } from '../dom.js';
import { run } from '../result.js';
import { panes, requestForm, textFields } from './panes.js';

const EXPRESSION = /\{([+#./?&]?)([^}]+)\}/g;

/**
 * A URI template of RFC 6570, filled in.
 * @type {(template: string, values: Record<string, string>) => string}
 */
const expanded = (template, values) =>
  template.replace(EXPRESSION, (_, /** @type {string} */ operator, /** @type {string} */ list) => {
    const [isQuery, encode] = [/[?&]/.test(operator), /[+#]/.test(operator) ? encodeURI : encodeURIComponent];
    const parts = list.split(',').filter((name) => name in values).map((name) => (isQuery ? `${name}=` : '') + encode(values[name]));
    return parts.length ? operator.replace('+', '') + parts.join(isQuery ? '&' : /[./]/.test(operator) ? operator : ',') : '';
  });

/** @param {import('../main.js').Session} session */
export function resourcesView(session) {
  const view = panes('resources');
  /** @param {any} resource */
  const open = ({ uri, uriTemplate, description }) => {
    const names = [...(uriTemplate ?? '').matchAll(EXPRESSION)].flatMap(([, operator, list]) =>
      list.split(',').map((/** @type {string} */ name) => ({ name, required: !/[?&]/.test(operator) })));
    const reference = session.capabilities.completions && { type: 'ref/resource', uri: uriTemplate };
    const about = { title: uri ?? uriTemplate, description, action: 'Read', schema: textFields(names), reference };
    const submit = requestForm(view.detail, about, (values, output) =>
      run(output, 'resources/read', { uri: uri ?? expanded(uriTemplate, values) }, { follow: session.follow }));
    if (uri) submit({});
  };
  /** @type {(resource: any) => import('./panes.js').Item} */
  const item = (resource) => ({
    title: resource.uri ?? resource.uriTemplate,
    note: resource.title ?? resource.name,
    badges: resource.uriTemplate ? [['template', '']] : [],
    open: () => open(resource),
  });
  /** @param {string} [cursor] */
  const page = async (cursor) => {
    fill(view.footer);
    try {
      if (!cursor) view.add((await listAll('resources/templates/list', 'resourceTemplates').catch(() => [])).map(item));
      const { result } = await request('resources/list', { cursor });
      view.add(result.resources.map(item));
      fill(view.footer, result.nextCursor && button('More resources', () => page(result.nextCursor)));
    } catch (error) {
      fill(view.footer, problem(error));
    }
  };
  void page();
  return view.element;
}

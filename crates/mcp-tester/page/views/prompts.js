// The Prompts view.

import { listAll } from '../bridge.js';
import { fill, problem } from '../dom.js';
import { run } from '../result.js';
import { panes, requestForm, textFields } from './panes.js';

/** @param {import('../main.js').Session} session */
export function promptsView(session) {
  const view = panes('prompts');
  /** @param {any} prompt */
  const open = ({ name, description, arguments: fields = [] }) => {
    const reference = session.capabilities.completions && { type: 'ref/prompt', name };
    const about = { title: name, description, action: 'Get', schema: textFields(fields), reference };
    requestForm(view.detail, about, (values, output) => run(output, 'prompts/get', { name, arguments: values }));
  };
  listAll('prompts/list', 'prompts').then(
    (prompts) => view.add(prompts.map((prompt) => ({ title: prompt.name, note: prompt.description, open: () => open(prompt) }))),
    (error) => fill(view.footer, problem(error)),
  );
  return view.element;
}

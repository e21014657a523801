// The Tools view.

import { confirmed, fill, h, problem } from '../dom.js';
import { run } from '../result.js';
import { panes, requestForm } from './panes.js';

/** MCP takes a tool that says nothing of itself to be destructive. @param {any} tool */
const isDestructive = ({ annotations }) => !annotations?.readOnlyHint && annotations?.destructiveHint !== false;

/** @type {(tool: any) => [string, string][]} */
function badges(tool) {
  /** @type {[string, string]} */
  const access = tool.annotations?.readOnlyHint ? ['read-only', 'good'] : isDestructive(tool) ? ['destructive', 'bad'] : ['writes', 'warn'];
  return tool.annotations?.openWorldHint ? [access, ['open world', '']] : [access];
}

/** @param {import('../main.js').Session} session */
export function toolsView(session) {
  const view = panes('tools');
  /** @type {Map<string, HTMLElement>} A tool keeps its form and its call while others are looked at. */
  const opened = new Map();
  /** @type {(tool: any, initial?: Record<string, unknown>) => (values: Record<string, any>) => unknown} */
  const open = (tool, initial) => {
    const about = { title: tool.name, description: tool.description, action: 'Call', schema: tool.inputSchema, initial };
    const place = h('div', { class: 'stack' });
    opened.set(tool.name, place);
    fill(view.detail, place);
    return requestForm(place, about, async (values, output) => {
      const question = [h('h2', {}, `${tool.name} may change or delete something`), h('pre', {}, JSON.stringify(values, null, 2))];
      if (isDestructive(tool) && !(await confirmed('Call it', ...question))) return;
      const { budgets } = session;
      const budget = budgets && Math.min(budgets.ceiling, Math.max(400, values.maxTokens ?? budgets.tools[tool.name] ?? Infinity));
      await run(output, 'tools/call', { name: tool.name, arguments: values }, { budget, follow: session.follow });
    });
  };
  const reopen = (/** @type {any} */ tool) => (opened.has(tool.name) ? fill(view.detail, opened.get(tool.name)) : open(tool));
  view.add(session.tools.map((tool) => ({ title: tool.name, note: tool.description, badges: badges(tool), open: () => reopen(tool) })));
  /** @param {import('../result.js').Call} call */
  const follow = (call) => {
    const tool = session.tools.find(({ name }) => name === call.tool);
    view.mark(call.tool);
    if (tool) open(tool, call.arguments)(call.arguments);
    else fill(view.detail, problem(`This server has no tool ${call.tool}`));
  };
  return { element: view.element, follow };
}

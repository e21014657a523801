// The Executions view: a run as a graph and a timeline.

import { badge, button, duration, fill, h, problem } from '../dom.js';
import { graph } from '../picture/graph.js';
import { call, loadExecution, loadRuns } from '../picture/load.js';
import { timeline } from '../picture/timeline.js';
import { tree } from '../tree.js';
import { panes } from './panes.js';

/** @param {string} status */
const tone = (status) => (status === 'success' ? 'good' : ['error', 'crashed'].includes(status) ? 'bad' : 'warn');

/** @param {import('../main.js').Session} session */
export function executionsView(session) {
  const view = panes('executions');
  let loading = new AbortController();
  /** @param {string} id */
  const open = async (id) => {
    loading.abort();
    const { signal } = (loading = new AbortController());
    fill(view.detail, h('progress', { 'aria-label': 'Loading' }));
    try {
      const execution = await loadExecution(id, signal);
      const { summary, message } = execution;
      const [canvas, times] = [h('div', { class: 'canvas' }), h('div', { class: 'timeline' })];
      const inspector = h('section', { class: 'stack', 'aria-label': 'Node' });
      const inspect = (/** @type {string} */ nodeName, /** @type {number | undefined} */ runIndex) => {
        canvas.querySelectorAll('.node').forEach((node) => (node.ariaPressed = String(node.getAttribute('data-name') === nodeName)));
        void showNode(inspector, { id, nodeName, runIndex }, session);
      };
      const findings = (summary.findings ?? []).map((/** @type {any} */ finding) =>
        h('p', { class: 'finding' }, h('b', {}, `${finding.nodeName} `), finding.detail));
      const title = h('div', { class: 'row' }, h('h2', {}, `${summary.workflowName} #${id}`), badge(summary.status, tone(summary.status)));
      const headline = h('p', { class: `headline ${summary.findings?.[0].severity === 'problem' && !summary.failure ? 'warn' : tone(summary.status)}` }, message);
      fill(view.detail, title, headline, ...findings, canvas, inspector, h('h3', {}, 'Timeline'), times);
      fill(canvas, graph(execution, canvas.clientWidth, inspect));
      const failed = canvas.querySelector('.node.error');
      if (failed) canvas.scrollTop = failed.getBoundingClientRect().top - canvas.getBoundingClientRect().top - canvas.clientHeight / 2;
      fill(times, ...timeline(await loadRuns(execution, signal), inspect));
    } catch (error) {
      if (!signal.aborted) fill(view.detail, problem(error));
    }
  };
  /** @param {string} [cursor] */
  const page = async (cursor) => {
    fill(view.footer);
    try {
      const { data } = await call('list_executions', { limit: 30, cursor });
      view.add(data.executions.map((/** @type {any} */ row) => ({
        title: `#${row.id} ${row.workflowName ?? row.workflowId}`,
        note: [row.startedAt && new Date(row.startedAt).toLocaleString(), row.duration >= 0 && duration(row.duration)].filter(Boolean).join(' · '),
        badges: [[row.status, tone(row.status)]],
        open: () => open(row.id),
      })));
      const next = data.guidance?.find((/** @type {any} */ each) => each.tool === 'list_executions')?.arguments.cursor;
      fill(view.footer, next && button('More executions', () => page(next)));
    } catch (error) {
      fill(view.footer, problem(error));
    }
  };
  void page();
  return view.element;
}

/** @type {(place: HTMLElement, node: {id: string, nodeName: string, runIndex?: number}, session: import('../main.js').Session) => Promise<void>} */
async function showNode(place, node, session) {
  try {
    const { message, data } = await call('get_execution_by_node', node);
    const part = (/** @type {string} */ title, /** @type {unknown} */ value) =>
      value !== undefined && h('div', { class: 'card' }, h('h3', {}, title), tree(value));
    const inTools = button('Open in Tools', () => session.follow({ tool: 'get_execution_by_node', arguments: node }));
    const parts = [part('Input', data.input), part('Output', data.output), part('Error', data.error), part('Parameters', data.parameters)];
    fill(place, h('div', { class: 'row' }, h('h3', {}, message), inTools), h('div', { class: 'sides' }, ...parts));
  } catch (error) {
    fill(place, problem(error));
  }
  place.firstElementChild?.scrollIntoView({ block: 'center' });
}

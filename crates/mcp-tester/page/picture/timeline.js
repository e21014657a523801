// Draws when each node ran, and for how long.

import { duration, h } from '../dom.js';

/** @type {(lanes: import('./load.js').Lane[], inspect: (name: string, run: number | undefined) => void) => HTMLElement[]} */
export function timeline(lanes, inspect) {
  const all = lanes.flatMap((lane) => lane.runs);
  if (!all.length) return [h('p', { class: 'muted' }, 'No times are stored.')];
  const start = Math.min(...all.map((run) => run.start));
  const span = Math.max(1, ...all.map((run) => run.start + run.millis - start));
  return lanes.map(({ node, runs }) => {
    const bars = runs.map((run) => {
      const onclick = (/** @type {Event} */ event) => {
        event.stopPropagation();
        inspect(node.nodeName, run.index);
      };
      const bar = h('i', { class: run.status, title: `Run ${run.index}: ${duration(run.millis)}`, onclick });
      [bar.style.left, bar.style.width] = [run.start - start, run.millis].map((millis) => `${(millis / span) * 100}%`);
      return bar;
    });
    const isWhole = runs.length >= (node.runs ?? 1);
    const total = isWhole ? duration(runs.reduce((sum, run) => sum + run.millis, 0)) : `${runs.length} of ${node.runs ?? 1} runs`;
    return h('button', { type: 'button', onclick: () => inspect(node.nodeName, undefined) },
      h('span', {}, node.nodeName), h('span', { class: 'track' }, ...bars), h('small', {}, total));
  });
}

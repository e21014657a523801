// Gathers what a picture needs, by the same tool calls that an agent makes.

import { request } from '../bridge.js';
import { parse } from '../json.js';

/** @typedef {{nodeName: string, nodeType?: string, status: string, runs?: number, items?: number, branches?: number[]}} NodeRow */
/** @typedef {{from: string, to: string, kind: string, output: number}} Link */
/** @typedef {{message: string, summary: any, nodes: Map<string, NodeRow>, links: Link[]}} Execution */
/** @typedef {{node: NodeRow, runs: {index: number, start: number, millis: number, status: string}[]}} Lane */

/** The server lowers this to its ceiling. */
const ALL_TOKENS = 1_000_000;
/** Each run on the timeline is one call. */
const MOST_RUNS = 600;

/** @type {(name: string, values: object, signal?: AbortSignal) => Promise<{message: string, data: any}>} */
export async function call(name, values, signal) {
  const reply = parse((await request('tools/call', { name, arguments: values }, { signal })).result.content[0].text);
  if (!reply.success) throw new Error(reply.message);
  return reply;
}

/**
 * A reply, and those that its guidance leads to by `offset`.
 * @type {(name: string, values: Record<string, unknown>, offset: string, signal: AbortSignal) => Promise<{message: string, data: any}[]>}
 */
async function pages(name, values, offset, signal) {
  const reply = await call(name, { ...values, maxTokens: ALL_TOKENS }, signal);
  const isNext = (/** @type {any} */ { tool, arguments: next }) =>
    tool === name && next.path === values.path && next[offset] > Number(values[offset] ?? 0);
  const next = reply.data.guidance?.find(isNext);
  return [reply, ...(next ? await pages(name, next.arguments, offset, signal) : [])];
}

/** @type {(id: string, signal: AbortSignal) => Promise<Execution>} */
export async function loadExecution(id, signal) {
  const summaries = await pages('get_execution', { id }, 'nodeOffset', signal);
  // The workflow as it ran, which may since have been edited. An execution without stored data has none.
  const wiring = await pages('get_execution_by_node', { id, path: '/workflowData/connections' }, 'offset', signal).catch(() => []);
  signal.throwIfAborted();
  /** @type {Link[]} */
  const links = [];
  for (const [from, kinds] of wiring.flatMap(({ data }) => Object.entries(data.value ?? {}))) {
    for (const [kind, outputs] of Object.entries(kinds).filter(([, value]) => Array.isArray(value))) {
      outputs.forEach((/** @type {any} */ targets, /** @type {number} */ output) => {
        for (const { node: to } of Array.isArray(targets) ? targets : []) if (to) links.push({ from, to, kind, output });
      });
    }
  }
  /** @type {Map<string, NodeRow>} */
  const nodes = new Map(summaries.flatMap(({ data }) => data.availableNodes ?? []).map((row) => [row.nodeName, row]));
  for (const nodeName of links.flatMap(({ from, to }) => [from, to])) {
    if (!nodes.has(nodeName)) nodes.set(nodeName, { nodeName, status: 'idle' });
  }
  return { message: summaries[0].message, summary: summaries[0].data, nodes, links };
}

/** @type {(execution: Execution, signal: AbortSignal) => Promise<Lane[]>} */
export async function loadRuns({ summary, nodes }, signal) {
  const ran = [...nodes.values()].filter((node) => node.status !== 'idle');
  const each = Math.max(2, Math.floor(MOST_RUNS / ran.length));
  const lanes = [];
  for (const node of ran) {
    const [total, count] = [node.runs ?? 1, Math.min(node.runs ?? 1, each)];
    const indexes = Array.from({ length: count }, (_, at) => Math.round((at * (total - 1)) / Math.max(1, count - 1)));
    const runs = [];
    for (const runIndex of indexes) {
      const { data } = await call('get_execution_by_node', { id: summary.id, nodeName: node.nodeName, runIndex, limit: 1, maxTokens: 400 }, signal);
      if (data.startTime) runs.push({ index: runIndex, start: Date.parse(data.startTime), millis: data.executionTime ?? 0, status: data.status });
    }
    lanes.push({ node, runs });
  }
  return lanes;
}

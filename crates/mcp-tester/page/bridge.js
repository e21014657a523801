// The socket to the program, which is the MCP client.

import { parse } from './json.js';

/** @typedef {{result: any, millis: number, tokens: number}} Answer */
/** @typedef {{direction: string, message: any, at: number}} Logged `at` is in milliseconds since 1970. */
/** @typedef {{progress: number, total?: number, message?: string}} Progress */
/** @typedef {{signal?: AbortSignal, onProgress?: (progress: Progress) => void}} Options */
/** @typedef {{name: string, budgets: {ceiling: number, tools: Record<string, number>}}} Target */
/** @typedef {Options & {resolve: (answer: Answer) => void, reject: (error: Error) => void, progressToken?: unknown}} Call */

/** What the page listens to. */
export const listeners = {
  /** @type {(event: Logged) => void} */
  message: () => {},
  /** @type {(why: string) => void} The MCP server has gone. */
  lost: () => {},
  /** @type {() => void} The program has gone. */
  closed: () => {},
};

/** @type {Map<number, Call>} */
const calls = new Map();
/** @type {WebSocket} */
let socket;
let lastId = 0;

/** @returns {Promise<Target[]>} */
export function open() {
  const token = new URLSearchParams(location.hash.slice(1)).get('token') ?? sessionStorage.getItem('key') ?? '';
  history.replaceState(null, '', location.pathname);
  socket = new WebSocket(`ws://${location.host}/ws?token=${encodeURIComponent(token)}`);
  return new Promise((resolve, reject) => {
    socket.addEventListener('close', () => {
      reject(new Error('This address has been used, or has no token. Open the last one that n8n-mcp ui printed.'));
      abandon();
      listeners.closed();
    });
    socket.addEventListener('message', ({ data }) => {
      const event = parse(data);
      if (event.type !== 'hello') return receive(event);
      sessionStorage.setItem('key', event.key);
      return resolve(event.targets);
    });
  });
}

/** @param {any} event */
function receive(event) {
  const call = calls.get(event.id);
  if (event.type === 'message') {
    listeners.message(event);
    const { method, params } = event.message;
    if (method !== 'notifications/progress') return;
    calls.forEach((each) => each.progressToken === params.progressToken && each.onProgress?.(params));
  } else if (call && event.type === 'started') {
    call.progressToken = event.progressToken;
  } else if (call) {
    calls.delete(event.id);
    if (event.error) call.reject(new Error(event.error));
    else call.resolve(event);
    if (event.isLost) listeners.lost(event.error);
  }
}

function abandon() {
  calls.forEach((call) => call.reject(new Error('Disconnected')));
  calls.clear();
}

/** @type {(command: object, options?: Options) => Promise<Answer>} */
function send(command, options = {}) {
  const id = ++lastId;
  if (options.signal?.aborted) return Promise.reject(new Error('Cancelled'));
  if (socket.readyState !== WebSocket.OPEN) return Promise.reject(new Error('n8n-mcp ui has stopped'));
  socket.send(JSON.stringify({ ...command, id }));
  options.signal?.addEventListener('abort', () => calls.has(id) && socket.send(JSON.stringify({ type: 'cancel', id })));
  return new Promise((resolve, reject) => calls.set(id, { ...options, resolve, reject }));
}

/** @param {{target?: string, url?: string, token?: string}} destination */
export async function connect(destination) {
  abandon();
  return (await send({ type: 'connect', ...destination })).result;
}

export function disconnect() {
  abandon();
  socket.send(JSON.stringify({ type: 'disconnect' }));
}

/** @type {(method: string, params?: object, options?: Options) => Promise<Answer>} */
export const request = (method, params = {}, options = {}) => send({ type: 'request', request: { method, params } }, options);

/**
 * Every page of a list.
 * @param {string} method
 * @param {string} key
 * @returns {Promise<any[]>}
 */
export async function listAll(method, key) {
  const [all, seen] = [/** @type {any[]} */ ([]), new Set()];
  for (let cursor; !seen.has(cursor); ) {
    seen.add(cursor);
    const { result } = await request(method, { cursor });
    all.push(...result[key]);
    cursor = result.nextCursor;
  }
  return all;
}

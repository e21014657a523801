// The bar at the top: which server, how the connection stands, and the theme.

import { connect, disconnect, listAll, listeners } from './bridge.js';
import { badge, button, fill, h } from './dom.js';

const RETRY_MILLIS = 2000;
const OTHER = 'Another server';

/** @typedef {{capabilities: any, tools: any[], budgets?: import('./bridge.js').Target['budgets']}} Server */

function themePicker() {
  const picker = h('select', { 'aria-label': 'Theme' }, ...['auto', 'light', 'dark'].map((name) => h('option', {}, name)));
  const apply = () => localStorage.setItem('theme', (document.documentElement.dataset.theme = picker.value));
  picker.value = localStorage.getItem('theme') ?? 'auto';
  picker.addEventListener('change', apply);
  apply();
  return picker;
}

/**
 * @param {import('./bridge.js').Target[]} targets
 * @param {(server: Server | undefined) => void} onServer Told of each new connection, but not of one that came back unchanged.
 */
export function header(targets, onServer) {
  const choice = h('select', { 'aria-label': 'Server' }, ...[...targets.map(({ name }) => name), OTHER].map((name) => h('option', {}, name)));
  const url = h('input', { type: 'url', 'aria-label': 'URL', placeholder: 'http://127.0.0.1:3000/mcp', required: true });
  const token = h('input', { type: 'password', 'aria-label': 'Bearer token', placeholder: 'Bearer token (optional)', autocomplete: 'off' });
  const status = h('div', { class: 'row status', role: 'status', 'aria-label': 'Connection' });
  /** @type {Parameters<typeof connect>[0] | undefined} What the user wants to be connected to. */
  let wanted;
  let [timer, offered] = [0, ''];
  /** @type {(tone: string, text: string, ...more: import('./dom.js').Child[]) => void} */
  const say = (tone, text, ...more) => void fill(status, h('span', { class: `dot ${tone}` }), h('span', {}, text), ...more);
  /** @param {string} why */
  const retry = (why) => {
    say('warn', `Lost; trying again. ${why}`);
    clearTimeout(timer);
    timer = setTimeout(() => attempt(true), RETRY_MILLIS);
  };
  /** @param {boolean} isRetry */
  const attempt = async (isRetry) => {
    const destination = wanted;
    if (!destination) return;
    try {
      const { serverInfo, capabilities, protocolVersion } = await connect(destination);
      const tools = capabilities.tools ? await listAll('tools/list', 'tools') : [];
      const name = [serverInfo?.name, serverInfo?.version].join(' ');
      say('good', `Connected to ${name}`, badge(protocolVersion), ...Object.keys(capabilities).map((each) => badge(each)));
      const [before, now] = [offered, JSON.stringify([capabilities, tools])];
      offered = now;
      if (!isRetry || now !== before) onServer({ capabilities, tools, budgets: targets.find((target) => target.name === destination.target)?.budgets });
    } catch (error) {
      const why = error instanceof Error ? error.message : '';
      if (destination !== wanted) return;
      if (isRetry) retry(why);
      else say('bad', `Not connected. ${why}`);
    }
  };
  const leave = () => {
    clearTimeout(timer);
    wanted = undefined;
    disconnect();
    onServer(undefined);
    say('', 'Disconnected');
  };
  const join = () => {
    leave();
    wanted = choice.value === OTHER ? { url: url.value, token: token.value } : { target: choice.value };
    say('warn', 'Connecting…');
    void attempt(false);
  };
  const chosen = () => {
    url.hidden = url.disabled = token.hidden = choice.value !== OTHER;
    if (url.hidden) join();
  };
  choice.addEventListener('change', chosen);
  listeners.lost = retry;
  listeners.closed = () => {
    wanted = undefined;
    say('bad', 'n8n-mcp ui has stopped. Start it again, and open the new address.');
  };
  const form = h('form', { class: 'row' }, choice, url, token, h('button', {}, 'Connect'), button('Disconnect', leave));
  form.addEventListener('submit', (event) => {
    event.preventDefault();
    join();
  });
  chosen();
  return h('header', { class: 'row' }, h('h1', {}, 'MCP tester'), form, status, themePicker());
}

// Puts the page together, and switches between its views.

import { listeners, open } from './bridge.js';
import { fill, h, problem } from './dom.js';
import { header } from './header.js';
import { executionsView } from './views/executions.js';
import { messagesView } from './views/messages.js';
import { promptsView } from './views/prompts.js';
import { resourcesView } from './views/resources.js';
import { toolsView } from './views/tools.js';

/** @typedef {import('./header.js').Server & {follow: (call: import('./result.js').Call) => void}} Session */

const [tabs, main, messages] = [h('nav', { role: 'tablist', 'aria-label': 'Views' }), h('main'), messagesView()];
/** @type {Map<string, {make: () => HTMLElement, panel?: HTMLElement}>} A view is made when it is first shown. */
const views = new Map();

/** @param {string} name */
function show(name) {
  const view = views.get(name);
  if (!view) return;
  view.panel ??= main.appendChild(h('div', { role: 'tabpanel', 'aria-label': name }, view.make()));
  views.forEach(({ panel }) => panel?.toggleAttribute('hidden', panel !== view.panel));
  for (const tab of tabs.querySelectorAll('button')) [tab.ariaSelected, tab.tabIndex] = tab.name === name ? ['true', 0] : ['false', -1];
}

/** @param {import('./header.js').Server | undefined} server */
function offer(server) {
  views.clear();
  fill(main);
  if (server) {
    /** @type {Session} */
    const session = {
      ...server,
      follow: (call) => {
        show('Tools');
        tools.follow(call);
      },
    };
    const tools = toolsView(session);
    views.set('Tools', { make: () => tools.element });
    if (server.capabilities.resources) views.set('Resources', { make: () => resourcesView(session) });
    if (server.capabilities.prompts) views.set('Prompts', { make: () => promptsView(session) });
    if (server.tools.some(({ name }) => name === 'get_execution_by_node')) views.set('Executions', { make: () => executionsView(session) });
  }
  views.set('Messages', { make: () => messages.element });
  fill(tabs, ...[...views.keys()].map((name) => h('button', { role: 'tab', name, onclick: () => show(name) }, name)));
  show(server ? 'Tools' : 'Messages');
}

tabs.addEventListener('keydown', (event) => {
  const [all, step] = [[...tabs.querySelectorAll('button')], { ArrowRight: 1, ArrowLeft: -1 }[event.key]];
  const next = step && all.at((all.findIndex((tab) => tab === event.target) + step) % all.length);
  if (!next) return;
  next.focus();
  show(next.name);
});
document.addEventListener('keydown', (event) => {
  if (event.key !== '/' || (event.target instanceof Element && event.target.matches('input, textarea, select'))) return;
  event.preventDefault();
  /** @type {HTMLElement | null} */ (main.querySelector(':scope > :not([hidden]) [type=search]'))?.focus();
});
// Pasting a new address into this tab changes only the fragment.
window.addEventListener('hashchange', () => location.reload());
listeners.message = messages.add;
open().then(
  (targets) => fill(document.body, header(targets, offer), tabs, main),
  (error) => fill(document.body, problem(error)),
);

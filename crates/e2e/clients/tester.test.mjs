// The tester page in headless Chromium. `cargo e2e` runs it.
import assert from 'node:assert/strict';
import { execSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import http from 'node:http';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { createInterface } from 'node:readline';
import { after, afterEach, test } from 'node:test';

const { BINARY, MODULES, REPLAY, SPARE_PORT, SCREENSHOTS, CHROMIUM } = process.env;
const [MARKUP, KEY, BEARER] = ['<img src=x onerror=alert(1)>', 'n8n-key-Zq7k2Lm9', 'bearer-Tt4x9Lm2kQ7z'];
const [home, children, faults] = [mkdtempSync(`${tmpdir()}/tester-`), [], []];
const executablePath = CHROMIUM ?? execSync('command -v chromium').toString().trim();
const browser = await createRequire(`${MODULES}/`)('playwright-core').chromium.launch({ executablePath });
const spare = `http://127.0.0.1:${SPARE_PORT}/mcp`;

afterEach(async () => {
  await Promise.all([...browser.contexts().map((context) => context.close()), ...children.splice(0).map(stop)]);
  assert.deepEqual(faults.splice(0), []);
});
after(() => browser.close().then(() => rmSync(home, { recursive: true })));

const stop = (child) => child.kill('SIGKILL') && once(child, 'exit');

async function start(program, args, ready, env = {}) {
  const settings = { HOME: home, N8N_URL: REPLAY, N8N_API_KEY: KEY, N8N_TEMPLATES_HOST: 'http://127.0.0.1:9' };
  const child = spawn(program, args, { cwd: home, env: { ...settings, ...env } });
  children.push(child);
  const said = await new Promise((resolve) => {
    for (const input of [child.stdout, child.stderr]) createInterface({ input }).on('line', (line) => ready.test(line) && resolve(line));
  });
  return { child, address: said.match(ready)[0] };
}

async function open(args = [], options = {}) {
  const { address } = await start(BINARY, ['ui', ...args], /http:\S+/);
  const page = await (await browser.newContext({ viewport: { width: 1280, height: 800 }, ...options })).newPage();
  page.setDefaultTimeout(15_000);
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('dialog', (dialog) => faults.push(`a script ran: ${dialog.message()}`));
  page.on('console', (message) => /Content.Security.Policy/.test(message.text()) && faults.push(message.text()));
  page.on('request', (request) => request.url().includes(new URL(address).host) || faults.push(request.url()));
  await page.goto(address);
  const visible = (locator) => locator.filter({ visible: true }).first();
  const user = {
    page,
    address,
    sees: (text) => visible(page.getByText(text)).waitFor(),
    press: (name) => visible(page.getByRole('button', { name, exact: true })).click(),
    pick: (title) => visible(page.locator(`.side button[name="${title}"]`)).click(),
    view: (name) => page.getByRole('tab', { name }).click(),
    type: (label, text) => visible(page.getByLabel(label, { exact: true })).fill(text),
    suggests: (value) => page.locator(`[role=tabpanel]:not([hidden]) datalist option[value="${value}"]`).waitFor({ state: 'attached' }),
    async connect(url, token = '') {
      await page.getByLabel('Server').selectOption('Another server');
      await user.type('URL', url);
      await user.type('Bearer token', token);
      await user.press('Connect');
    },
    async exported() {
      await user.view('Messages');
      const [download] = await Promise.all([page.waitForEvent('download'), user.press('Export')]);
      return readFileSync(await download.path(), 'utf8');
    },
  };
  await user.sees('Connected to n8n-mcp');
  return user;
}

test('tools can be called by keyboard, as raw JSON and through guidance', async () => {
  const { page, sees, press, type } = await open(['--demo']);
  await page.keyboard.press('/');
  await page.keyboard.type('get_execution_by_node');
  assert.equal(await page.locator('.side li:visible').count(), 1);
  await page.keyboard.press('ArrowDown');
  await page.keyboard.press('Enter');
  await page.keyboard.type('25\n');
  await sees(/\d+ of 2,500 tokens/);
  await page.getByLabel('Raw JSON').check();
  assert.deepEqual(JSON.parse(await page.getByLabel('Arguments as JSON').inputValue()), { id: '25' });
  await type('Arguments as JSON', '{"id":');
  await press('Call');
  await sees('not valid JSON');
  await type('Arguments as JSON', '{"id":1234567890123456789}');
  await press('Call');
  await sees('no execution 1234567890123456789');
  await type('Arguments as JSON', '{"id":"25","nodeName":"Paid only","maxTokens":400}');
  await press('Call');
  await page.getByRole('group', { name: 'Guidance' }).getByRole('button', { name: '/input/items/0' }).click();
  await sees('keys at /input/items/0');
  await page.reload();
  await sees('Connected to n8n-mcp');
});

test('a destructive tool asks first, and the orchestrator is one choice away', async () => {
  const { page, sees, press, pick, type, exported, view } = await open();
  await pick('delete_execution');
  await type('id', '25');
  await press('Call');
  await page.keyboard.press('Escape');
  assert.ok(!(await exported()).includes('tools/call'));
  await view('Tools');
  await press('Call');
  await press('Call it');
  await page.locator('.facts .badge.bad').waitFor();
  await page.getByLabel('Server').selectOption('The orchestrator');
  await pick('list_workflows');
  await press('Call');
  await sees('ADOPT_SAMPLE');
  await press('Disconnect');
  await sees('Disconnected');
});

test('resources page, and templates and prompts complete', async () => {
  const { sees, press, pick, type, view, suggests } = await open(['--demo']);
  await view('Resources');
  await press('More resources');
  await sees(/n8n:\/\/workflows\/\w{16}/);
  await pick('n8n://executions/{id}/nodes/{nodeName}');
  await type('id', '25');
  await type('nodeName', 'Pa');
  await suggests('Paid only');
  await type('nodeName', 'Paid only');
  await press('Read');
  await sees('60 items in, 45 out');
  await view('Prompts');
  await pick('debug_execution');
  await type('id', '2');
  await suggests('25');
  await type('id', '25');
  await press('Get');
  await sees('postal code missing');
});

test('an execution is drawn with its counts and failure, and markup in a name stays text', async () => {
  const { page, sees, pick, view } = await open();
  await view('Executions');
  await pick('#25 Ship orders');
  await page.locator('.timeline button').nth(3).waitFor();
  assert.deepEqual(await page.locator('.edge.failing text').allTextContents(), ['1', '60', '45']);
  await page.getByRole('button', { name: `${MARKUP}: success` }).press('Enter');
  await page.getByRole('region', { name: 'Node' }).getByText(`${MARKUP}: 1 item`).waitFor();
  await sees('Output');
  await pick('#22 Paid orders to ledger');
  await page.getByRole('button', { name: 'Paid only: success, with a finding' }).waitFor();
  await pick('#59 Import everything');
  await page.locator('.node.error').waitFor();
  await pick('#58 Long pipeline');
  await page.locator('.node').nth(149).waitFor();
  assert.equal(await page.locator('img').count(), 0);
});

test('the reference server works, with progress and cancel', async () => {
  // It has no setting for its address, and would listen on all.
  const onLoopback = `import n from'node:net';const p=n.Server.prototype,l=p.listen;p.listen=function(port,done){return l.call(this,port,'127.0.0.1',done)}`;
  const script = `${MODULES}/@modelcontextprotocol/server-everything/dist/index.js`;
  await start(process.execPath, ['--import', `data:text/javascript,${onLoopback}`, script, 'streamableHttp'], /listening/, { PORT: SPARE_PORT });
  const { page, sees, press, pick, type, connect, exported } = await open();
  await connect(spare);
  await pick('echo');
  await type('message', MARKUP);
  await press('Call');
  await sees(`Echo: ${MARKUP}`);
  await pick('trigger-long-running-operation');
  await type('duration', '60');
  await type('steps', '120');
  await press('Call');
  await pick('get-tiny-image');
  await press('Call');
  await page.getByRole('img', { name: 'The image in the result' }).waitFor();
  await pick('trigger-long-running-operation');
  await sees(/^\d+ of 120$/);
  await press('Cancel');
  await sees('Cancelled');
  assert.match(await exported(), /notifications\/cancelled/);
});

test('a bearer token is used and never logged, and a server that returns is found again', async () => {
  const serve = () => start(BINARY, ['--demo', '--transport', 'http', '--port', SPARE_PORT], /Serving/, { MCP_AUTH_TOKEN: BEARER });
  const { sees, press, pick, type, connect, exported } = await open();
  await connect(spare);
  await sees('cannot be reached');
  const { child } = await serve();
  await connect(spare, 'wrong-token');
  await sees('needs a valid bearer token');
  await connect(spare, BEARER);
  await pick('get_execution');
  await type('id', BEARER);
  await stop(child);
  await press('Call');
  await sees('Lost; trying again');
  await serve();
  await sees('Connected to n8n-mcp');
  await type('id', '25');
  await press('Call');
  await sees('postal code missing');
  assert.ok(!(await exported()).includes(BEARER));
});

test('the socket needs the token, Host and Origin, and no other server gets our secrets', async () => {
  const { page, address, connect, sees } = await open();
  const [{ host }, key] = [new URL(address), await page.evaluate(() => sessionStorage.getItem('key'))];
  const upgrade = { connection: 'upgrade', upgrade: 'websocket', 'sec-websocket-version': '13', 'sec-websocket-key': 'AAAAAAAAAAAAAAAAAAAAAA==' };
  const status = (token, headers) =>
    new Promise((resolve) => {
      const request = http.get(`http://${host}/ws?token=${token}`, { headers: { ...upgrade, origin: `http://${host}`, ...headers } });
      for (const event of ['response', 'upgrade']) request.on(event, (response) => resolve(response.statusCode));
    });
  const answers = [status(key), status(''), status(address.split('=')[1]), status(key, { origin: 'http://example.com' }), status(key, { host: 'example.com', origin: 'http://example.com' })];
  assert.deepEqual(await Promise.all(answers), [101, 401, 401, 403, 403]);
  assert.match((await fetch(address)).headers.get('content-security-policy'), /default-src 'none'/);
  let heard = '';
  const stranger = http.createServer((request, response) => {
    heard += JSON.stringify(request.headers);
    request.on('data', (data) => (heard += data)).on('end', () => response.writeHead(404).end());
  });
  await once(stranger.listen(0, '127.0.0.1'), 'listening');
  await connect(`http://127.0.0.1:${stranger.address().port}/mcp`);
  await sees('Not connected');
  stranger.close();
  assert.ok(heard.includes('jsonrpc') && ![key, KEY, 'authorization'].some((secret) => heard.includes(secret)), heard);
});

test('the log holds 10,000 messages in a screenful of rows, and filters and clears', async () => {
  const { page, sees, press, type, view } = await open(['--demo']);
  await view('Messages');
  await page.evaluate(async () => {
    const { request } = await import('./bridge.js');
    for (let round = 0; round < 100; round++) await Promise.all(Array.from({ length: 50 }, () => request('ping')));
  });
  await sees('10,005 of 10,005');
  assert.ok((await page.getByRole('listbox').getByRole('option').count()) < 60);
  await type('Filter messages', 'received tools/list');
  await sees('1 of 10,005');
  await page.getByRole('listbox').press('Home');
  await sees('"name": "get_execution"');
  await press('Clear');
  await sees('0 of 0');
});

for (const [colorScheme, width] of [['light', 1280], ['dark', 1280], ['light', 400]]) {
  test(`each view fits ${width} px in the ${colorScheme} theme, with every control labelled`, async () => {
    const { page, sees, press, pick, type, view } = await open(['--demo'], { colorScheme, viewport: { width, height: 800 } });
    const check = async (name) => {
      if (SCREENSHOTS) await page.screenshot({ path: `${SCREENSHOTS}/${name}-${colorScheme}-${width}.png` });
      const facts = await page.evaluate(() => ({
        overflows: document.documentElement.scrollWidth > innerWidth,
        unlabelled: [...document.querySelectorAll('input, select, textarea')].filter((each) => !each.labels.length && !each.ariaLabel).length,
        isLight: getComputedStyle(document.body).backgroundColor === 'rgb(255, 255, 255)',
      }));
      assert.deepEqual(facts, { overflows: false, unlabelled: 0, isLight: colorScheme === 'light' }, name);
    };
    await pick('get_execution');
    await type('id', '25');
    await press('Call');
    await sees('of 1,000 tokens');
    await check('tools');
    for (const [name, title, text] of [['Resources', 'n8n://executions/22', 'tokens'], ['Prompts', 'triage_failures', 'Only this workflow']]) {
      await view(name);
      await pick(title);
      await sees(text);
      await check(name);
    }
    await view('Executions');
    for (const title of ['#58 Long pipeline', '#3 Support bot', '#54 Daily order report', '#34 Invoice in batches']) {
      await pick(title);
      await page.locator('.timeline button').first().waitFor();
      await check(`execution-${parseInt(title.slice(1))}`);
    }
    await page.locator('.node.error').click();
    await sees('Open in Tools');
    await check('node');
    await view('Messages');
    await page.getByRole('listbox').press('End');
    await sees('"jsonrpc"');
    await check('messages');
  });
}

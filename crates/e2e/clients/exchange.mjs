// A whole debugging exchange through the official TypeScript SDK, against the demo or a real n8n.
// Arguments: the SDK's generation (1 or 2), the failed execution's id, and the server's URL or its command line.
// With REPEAT set, it waits for a line on standard input and goes through the exchange again.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createRequire } from 'node:module';

const [generation, id, target, ...args] = process.argv.slice(2);
const load = createRequire(`${process.env.SDK_MODULES}/`);
const sdk =
  generation === '1'
    ? Object.assign({}, ...['index', 'stdio', 'streamableHttp'].map((part) => load(`@modelcontextprotocol/sdk/client/${part}.js`)))
    : { ...load('@modelcontextprotocol/client'), ...load('@modelcontextprotocol/client/stdio') };

const client = new sdk.Client({ name: 'exchange', version: '1' }, generation === '2' ? { versionNegotiation: { mode: { pin: '2026-07-28' } } } : {});
const requestInit = { headers: { authorization: `Bearer ${process.env.MCP_AUTH_TOKEN}` } };
await client.connect(
  target.startsWith('http')
    ? new sdk.StreamableHTTPClientTransport(new URL(target), { requestInit })
    : new sdk.StdioClientTransport({ command: target, args, env: process.env }),
);

async function call(name, input) {
  const result = await client.callTool({ name, arguments: input });
  assert.ok(!result.isError, result.content[0].text);
  return JSON.parse(result.content[0].text);
}

async function exchange() {
  assert.ok((await client.listTools()).tools.some((tool) => tool.name === 'get_execution'));
  const page = await call('list_executions', { limit: 2 });
  assert.equal((await call('list_executions', { limit: 2, cursor: page.data.nextCursor })).data.executions.length, 2);
  const summary = await call('get_execution', { id });
  assert.match(summary.message, /postal code missing/);
  const [{ tool, arguments: next }] = summary.data.guidance;
  const node = await call(tool, next);
  assert.equal(node.data.itemIndex, 36);
  await call(node.data.guidance[0].tool, node.data.guidance[0].arguments);

  const first = await client.listResources();
  assert.ok(first.resources.length > 0);
  assert.equal((await client.listResourceTemplates()).resourceTemplates.length, 3);
  const { contents } = await client.readResource({ uri: `n8n://executions/${id}/nodes/Create%20shipment` });
  assert.deepEqual(JSON.parse(contents[0].text), node);
  const prompt = await client.getPrompt({ name: 'debug_execution', arguments: { id } });
  assert.match(prompt.messages[1].content.text, /postal code missing/);
  const ref = { type: 'ref/resource', uri: 'n8n://executions/{id}/nodes/{nodeName}' };
  const { completion } = await client.complete({ ref, argument: { name: 'nodeName', value: 'ship' }, context: { arguments: { id } } });
  assert.deepEqual(completion.values, ['Create shipment']);
}

await exchange();
console.log('exchanged');
if (process.env.REPEAT) {
  await once(process.stdin, 'data');
  await exchange();
  console.log('exchanged again');
}
await client.close();
process.exit(0);

// Finds the answer to each request of one run of a stand-in. It runs inside an expression of n8n, which adds `hash` to
// texts. Two closing braces in a row would end that expression, and n8n gets `?.` wrong beside its own methods.
// The tape's values are texts, because n8n hands an object to an expression one key at a time. `tape.rs` writes them.

/**
 * @typedef {{ request: string, input: string }} Keys
 * @typedef {Keys & { from: number[], joint?: boolean, items?: object[], fails?: boolean, assumed?: boolean, holdsInput?: boolean }} Entry
 * @typedef {{ rules: string, runs: (string | null)[][], index: string[], mocks: string[] }} Tape
 * @typedef {{ json: { request?: string, error?: string } }} Item
 */

/**
 * @param {string[]} id The words of this node's name: its job, the place of its owner, and what all pieces have in common.
 * @param {number} runIndex
 * @param {() => Item[]} allInputs
 * @param {(at: number) => object} inputAt
 * @param {(name: string) => Item[]} itemsOf
 * @param {(name: string) => { nodes: Tape[] }} bodyOf
 */
export function pick(id, runIndex, allInputs, inputAt, itemsOf, bodyOf) {
  const tape = bodyOf('Start ' + id[2]).nodes[Number(id[1])];
  const rules = JSON.parse(tape.rules);
  const runs = tape.runs;
  const asked = itemsOf('Ask ' + id[1] + ' ' + id[2]).map((item) => item.json);
  const digest = (/** @type {any} */ text) => /** @type {string} */ (text.hash('md5'));
  // All at once is quicker, but n8n 1.x cannot give that for the items of a Code node.
  const inputs = (() => {
    try {
      return allInputs().map((item) => item.json);
      // oxlint-disable-next-line no-unused-vars -- n8n's parser needs the name.
    } catch (_error) {
      return asked.map((_, at) => inputAt(at));
    }
  })();
  const keys = asked.map((one, at) => ({
    request: digest(one.request ?? 'error ' + one.error),
    input: digest(JSON.stringify(inputs[at])),
  }));
  const jointKeys = {
    request: digest('all' + keys.map((own) => own.request).join()),
    input: digest('all' + keys.map((own) => own.input).join()),
  };
  const rows = new Map();
  /** @type {(run: number, item: number) => Entry | null} */
  const entryAt = (run, item) => {
    if (!rows.has(run)) rows.set(run, runs[run] ?? []);
    return JSON.parse(rows.get(run)[item] ?? 'null');
  };
  /** @type {(key: string) => number[] | undefined} */
  const placeOf = (key) => JSON.parse(tape.index[parseInt(key.slice(0, 6), 16) % rules.buckets])[key];

  // Among equal requests it takes the one at the same place, which keeps a loop that polls right.
  /** @type {(at: number, here: Entry | null, keyOf: (keys: Keys) => string) => Entry | null} */
  const matching = (at, here, keyOf) => {
    if (here && here.request && keyOf(here) === keyOf(here.joint ? jointKeys : keys[at])) return here;
    const single = placeOf(keyOf(keys[at]));
    if (single) return entryAt(single[0], single[1]);
    const joint = placeOf(keyOf(jointKeys));
    return joint ? entryAt(joint[0], at) : null;
  };

  /** @type {(at: number) => { entry: Entry | null, isAssumed: boolean } } */
  const recorded = (at) => {
    const here = entryAt(runIndex, at);
    const same = rules.byPosition ? here : matching(at, here, (own) => own.request + own.input);
    if (same || rules.byPosition) return { entry: same, isAssumed: false };
    const byRequest = matching(at, here, (own) => own.request + 'r');
    if (byRequest) return { entry: byRequest, isAssumed: !byRequest.fails && (!!byRequest.holdsInput || !rules.requestDecides) };
    if (asked[at].error || rules.hasMocks) return { entry: null, isAssumed: false };
    // What went wrong with a request says nothing about another.
    const byInput = matching(at, here, (own) => own.input + 'i');
    return { entry: byInput && !byInput.fails && !byInput.holdsInput ? byInput : null, isAssumed: true };
  };

  const mocks = rules.hasMocks ? [...tape.mocks].map((text) => JSON.parse(text)) : [];
  /** @type {(at: number) => { how: string, items?: object[], from?: number[] } } */
  const answer = (at) => {
    const found = recorded(at);
    const entry = found.entry;
    const isAssumed = found.isAssumed || (!!entry && !!entry.assumed);
    if (entry && entry.fails) return { how: 'fails', from: entry.from };
    if (entry && (rules.assumes || !isAssumed)) return { how: isAssumed ? 'assumed' : 'recorded', items: entry.items };
    const error = asked[at].error;
    if (error && !rules.goesOn) return { how: 'error' };
    if (error) {
      const fields = JSON.stringify({ assignments: [{ name: 'error', type: 'string', value: error }] });
      return { how: 'assumed', items: [rules.isWrapped ? { fields, order: 0, output: rules.errorOutput } : { error }] };
    }
    if (!rules.hasMocks) return rules.isEnd ? { how: 'unneeded', items: [] } : { how: 'none' };
    if (asked.length > 1 && asked.length === mocks.length) return { how: 'mock', items: [mocks[at]] };
    return { how: 'mock', items: rules.mocksOnce && at > 0 ? [] : mocks };
  };

  const answers = asked.map((_, at) => answer(at));
  return JSON.stringify({
    jointKeys,
    found: answers.map((one, at) => ({ request: keys[at].request, input: keys[at].input, how: one.how, from: one.from })),
    picks: answers.every((one) => one.items) ? answers.map((one) => JSON.stringify({ items: one.items })) : [],
  });
}

// JSON in which an integer keeps its digits, also past 2^53: ids are often that long.

const { rawJSON, isRawJSON } = /** @type {any} */ (JSON);

/** @type {(key: string, value: unknown, context?: {source?: string}) => unknown} */
const exactly = (_, value, context) =>
  Number.isInteger(value) && !Number.isSafeInteger(value) && context?.source ? rawJSON(context.source) : value;

/** @type {(text: string) => any} */
export const parse = (text) => JSON.parse(text, /\d{16}/.test(text) ? exactly : undefined);

/**
 * @param {unknown} value
 * @returns {value is object}
 */
export const isBranch = (value) => value !== null && typeof value === 'object' && !isRawJSON?.(value);

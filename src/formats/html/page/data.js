// The report's data, as `src/formats/html/data.rs` embeds it. Columns of numbers arrive packed.

/** @typedef {"nanoseconds" | "bytes" | "count"} Unit */
/** @typedef {{ path: string, status: string, format: string | null, messages: string[] }} Entry */

/**
 * @typedef {object} Texts
 * @property {string} title
 * @property {string[]} names By function.
 * @property {string[]} systemNames By function; empty unless mangled.
 * @property {[string, string][]} files Each file's short and full path.
 * @property {string} summary
 * @property {Entry[]} entries
 * @property {string[]} warnings
 * @property {string[]} notes
 * @property {string[]} details
 */

/**
 * The stacks of one metric, by node in depth-first order. Node 0 is the root.
 * @template Column
 * @typedef {object} Stacks
 * @property {Column} fn
 * @property {Column} climb How many levels above the previous node this node's parent is.
 * @property {Column} own
 * @property {Column} rest The cost of the node's children that were left out.
 * @property {Column} omittedOwn By function: its self cost in the nodes that were left out.
 */

/**
 * @template Column
 * @typedef {object} MetricOf
 * @property {string} name
 * @property {Unit} unit
 * @property {number} total
 * @property {number} negative The sum of the negative costs, which stacks leave out.
 * @property {number} omittedFrames
 * @property {Record<"own" | "inclusive" | "uncountedOwn" | "uncountedInclusive", Column>} functions
 *   The uncounted parts come from inputs that recorded no calls.
 * @property {Record<"own" | "inclusive", Column>} links
 * @property {Stacks<Column>} stacks
 */

/**
 * @template Column
 * @typedef {object} ReportOf
 * @property {boolean} estimated
 * @property {number} defaultMetric
 * @property {number} omittedLinks
 * @property {Record<"file" | "line" | "calls" | "primitive", Column>} functions
 * @property {Record<"caller" | "callee" | "calls" | "primitive", Column>} links
 * @property {MetricOf<Column>[]} metrics
 */

/** @typedef {MetricOf<Float64Array>} Metric */
/** @typedef {ReportOf<Float64Array> & { texts: Texts }} Report */

/** @param {string} packed Base64 of a zlib stream. */
async function inflate(packed) {
  const binary = atob(packed);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** @param {Uint8Array} bytes Zigzag varints. Bit operators would cut them to 32 bits. */
function decodeNumbers(bytes) {
  let count = 0;
  for (let i = 0; i < bytes.length; i++) if (bytes[i] < 128) count++;
  const numbers = new Float64Array(count);
  for (let i = 0, at = 0; i < count; i++) {
    const negative = bytes[at] & 1;
    let value = (bytes[at] & 127) >> 1;
    for (let scale = 64; bytes[at++] >= 128; scale *= 128) value += (bytes[at] & 127) * scale;
    numbers[i] = negative ? -value - 1 : value;
  }
  return numbers;
}

/**
 * @template {string} Name
 * @param {Record<Name, string>} packed
 */
async function unpackColumns(packed) {
  const columns = /** @type {Record<Name, Float64Array>} */ ({});
  const names = /** @type {Name[]} */ (Object.keys(packed));
  await Promise.all(names.map(async (name) => (columns[name] = decodeNumbers(await inflate(packed[name])))));
  return columns;
}

/**
 * @param {string} json
 * @returns {Promise<Report>}
 */
export async function loadReport(json) {
  /** @type {ReportOf<string> & { texts: Texts | string }} */
  const packed = JSON.parse(json);
  const metrics = packed.metrics.map(async (metric) => ({
    ...metric,
    functions: await unpackColumns(metric.functions),
    links: await unpackColumns(metric.links),
    stacks: await unpackColumns(metric.stacks),
  }));
  const { texts } = packed;
  return {
    ...packed,
    texts: typeof texts === "string" ? JSON.parse(new TextDecoder().decode(await inflate(texts))) : texts,
    functions: await unpackColumns(packed.functions),
    links: await unpackColumns(packed.links),
    metrics: await Promise.all(metrics),
  };
}

// The report's data, as `src/formats/html/data.rs` embeds it. Columns of numbers arrive packed.

/** @typedef {"nanoseconds" | "bytes" | "count" | "other"} Unit */
/** @typedef {{ path: string, status: string, format: string | null, messages: string[] }} Entry */

/**
 * @typedef {object} Texts
 * @property {string} title
 * @property {string[]} names By function.
 * @property {string[]} wholeNames By function; empty unless its name is shortened.
 * @property {string[]} systemNames By function; empty unless mangled.
 * @property {[string, string][]} files Each file's short and full path.
 * @property {[string, boolean][]} packages Each package's name, and whether it is the user's own.
 * @property {string} summary
 * @property {Entry[]} entries
 * @property {string[]} warnings
 * @property {string[]} notes
 * @property {string[]} details
 */

/**
 * The costs of the nodes of a tree.
 * @template Column
 * @typedef {object} NodeCosts
 * @property {Column} own
 * @property {Column} rest The cost of the node's children that were left out.
 * @property {Column} omittedOwn By function: its self cost in the nodes that were left out.
 */

/**
 * The stacks of one metric, by node in depth-first order. Node 0 is the root. `climb` is how many levels above
 * the previous node a node's parent is.
 * @template Column
 * @typedef {NodeCosts<Column> & Record<"fn" | "climb", Column>} Stacks
 */

/**
 * @typedef {object} MetricFacts
 * @property {string} name
 * @property {Unit} unit
 * @property {number} total
 * @property {boolean} isTotalEstimated
 * @property {number} negative The sum of the negative costs, which stacks leave out.
 * @property {boolean} estimated Whether some of its stacks are estimates.
 * @property {[number, number]} lacking How many inputs do not record it, and how many there are.
 * @property {number} omittedFrames
 */

/** @typedef {"own" | "inclusive" | "marks"} CostKey */
/** @typedef {"calls" | "primitive"} CallKey */
/** @typedef {Record<CostKey | CallKey, Float64Array>} Rows */
/** @typedef {`${"package" | "file"}${"" | "Marks"}`} RollUpKey Inclusive cost of a function's package or file. */

/**
 * The numbers of the profile, or of one value of a label, as they arrive.
 * @typedef {object} PackedFigures
 * @property {Record<CallKey, string>} calls
 * @property {Record<"caller" | "callee" | CallKey, string>} links
 * @property {number} omittedLinks
 * @property {(PackedMetric | null)[]} metrics Null where no input of the selection has the metric.
 */

/**
 * @typedef {object} PackedColumns
 * @property {Record<CostKey, string>} functions
 * @property {Record<CostKey, string>} links
 * @property {Record<RollUpKey, string>} rollUps
 * @property {Stacks<string>} stacks
 */

/** @typedef {MetricFacts & PackedColumns} PackedMetric */

/** @typedef {[string, string][]} Choice Some labels, each with a value. */

/**
 * The samples that some choices mean. See `selections.rs`.
 * @typedef {PackedFigures & { choices: Choice[], ids: string, inputs: string, lines: string | null }} Selection
 */

/**
 * What the views show: the whole profile, or a selection.
 * @typedef {object} Shown
 * @property {Metric[]} metrics
 * @property {Entry[] | null} entries The inputs of a selection.
 * @property {Record<number, Line[] | undefined>[] | null} lines By metric and function, a selection's costs.
 */

/**
 * All that the views show of one metric.
 * @typedef {object} MetricColumns
 * @property {Rows} functions
 * @property {Rows & Record<"caller" | "callee", Float64Array>} links
 * @property {number} omittedLinks
 * @property {Record<RollUpKey, Float64Array>} rollUps
 * @property {Stacks<Float64Array>} stacks
 */

/** @typedef {MetricFacts & MetricColumns} Metric */

/** @typedef {"own" | "inclusive" | "calls" | "ownGain" | "inclusiveGain" | "ownGrowth" | "inclusiveGrowth"} BaseKey */

/**
 * The base side of a comparison, whose new side is the report's one metric. See `diff/output/html.rs`.
 * @template Column
 * @typedef {object} ComparisonOf
 * @property {string} summary
 * @property {[number, number]} totals
 * @property {[number, number]} runs
 * @property {number | null} speed
 * @property {[string, string] | null} verdict
 * @property {[number, string][]} findings
 * @property {string[]} notes
 * @property {[number, string][]} statuses
 * @property {Record<BaseKey, Column>} functions
 * @property {Column} steadiness By function, the percentage of its change that holds in the usual run.
 * @property {number} wholeSteadiness The same for the whole run.
 * @property {Record<BaseKey, Column>} links
 * @property {NodeCosts<Column>[]} stacks Each side's, summed over its runs.
 */

/** @typedef {ComparisonOf<Float64Array>} Comparison */

/**
 * A line's number, its self and inclusive cost, whether those are estimates, and its text.
 * @typedef {[number, number, number, boolean, string]} Line
 */

/** @typedef {{ remarks: string[], lines: Line[] }} Listing */

/**
 * One recording over time. A step is a sample or a span, and the lanes' steps follow each other. See `timeline.rs`.
 * @typedef {object} Timeline
 * @property {Record<"fn" | "climb", Float64Array>} nodes As in `Stacks`.
 * @property {[string, number][]} lanes Each one's name and number of steps. None, if the recording is too large.
 * @property {Record<"start" | "length" | "node" | "calls", Float64Array>} steps Times are in nanoseconds.
 * @property {Float64Array[]} values By metric and step.
 */

/**
 * @typedef {object} ReportFacts
 * @property {number} defaultMetric
 * @property {string[]} sort
 * @property {boolean} inverted
 * @property {Selection[]} selections
 * @property {number} omittedSelections
 */

/**
 * @typedef {object} ReportColumns
 * @property {Texts} texts
 * @property {Record<"file" | "line" | "package", Float64Array>} functions
 * @property {Metric[]} metrics
 * @property {Record<number, Listing | undefined>[] | null} listings By metric and function.
 * @property {Comparison | null} comparison
 * @property {Timeline} [timeline]
 */

/** @typedef {ReportFacts & ReportColumns} Report */

/** The bits of a row's `marks`. */
export const MARKS = {
  estimated: { own: 1, inclusive: 2, calls: 4 },
  unknown: { own: 8, inclusive: 16 },
  hasCostPerCall: 32,
};

/** @param {string} packed Base64 of a zlib stream. */
export async function inflate(packed) {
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

/** @param {string} packed */
async function unpackJson(packed) {
  return JSON.parse(new TextDecoder().decode(await inflate(packed)));
}

/**
 * @param {PackedFigures} figures
 * @returns {Promise<(Metric | null)[]>}
 */
async function unpackMetrics(figures) {
  const calls = await unpackColumns(figures.calls);
  const links = await unpackColumns(figures.links);
  const unpack = async (/** @type {PackedMetric} */ metric) => ({
    ...metric,
    functions: { ...calls, ...(await unpackColumns(metric.functions)) },
    links: { ...links, ...(await unpackColumns(metric.links)) },
    omittedLinks: figures.omittedLinks,
    rollUps: await unpackColumns(metric.rollUps),
    stacks: await unpackColumns(metric.stacks),
  });
  return Promise.all(figures.metrics.map((metric) => metric && unpack(metric)));
}

/**
 * A metric of the report, for a selection none of whose inputs has it.
 * @param {Metric} metric
 * @returns {Metric}
 */
function withoutCost({ name, unit }) {
  const none = new Float64Array(0);
  const root = new Float64Array(1);
  const rows = { own: none, inclusive: none, marks: none, calls: none, primitive: none };
  return {
    name,
    unit,
    total: 0,
    isTotalEstimated: false,
    negative: 0,
    estimated: false,
    lacking: [1, 1],
    omittedFrames: 0,
    omittedLinks: 0,
    rollUps: { package: none, packageMarks: none, file: none, fileMarks: none },
    functions: rows,
    links: { ...rows, caller: none, callee: none },
    stacks: { fn: root, climb: root, own: root, rest: root, omittedOwn: none },
  };
}

/**
 * A selection, with its functions under the report's numbers.
 * @param {Report} report
 * @param {Selection} selection
 * @returns {Promise<Shown>}
 */
export async function loadSelection(report, selection) {
  const { ids, inputs } = await unpackColumns({ ids: selection.ids, inputs: selection.inputs });
  const renumbered = (/** @type {Float64Array} */ functions) => functions.map((fn) => ids[fn] ?? 0);
  const spread = (/** @type {Float64Array} */ values) => {
    const column = new Float64Array(report.texts.names.length);
    values.forEach((value, fn) => (column[ids[fn]] = value));
    return column;
  };
  /** @type {<Columns extends Record<string, Float64Array>>(columns: Columns) => Columns} */
  const spreadAll = (columns) => {
    const entries = Object.entries(columns).map(([key, values]) => [key, spread(values)]);
    return Object.fromEntries(entries);
  };
  const metrics = (await unpackMetrics(selection)).map((found, position) => {
    const metric = found ?? withoutCost(report.metrics[position]);
    const { links, stacks } = metric;
    return {
      ...metric,
      functions: spreadAll(metric.functions),
      rollUps: spreadAll(metric.rollUps),
      links: { ...links, caller: renumbered(links.caller), callee: renumbered(links.callee) },
      stacks: { ...stacks, fn: renumbered(stacks.fn), omittedOwn: spread(stacks.omittedOwn) },
    };
  });
  return {
    metrics,
    entries: Array.from(inputs, (place) => report.texts.entries[place]),
    lines: selection.lines === null ? null : await unpackJson(selection.lines),
  };
}

/**
 * @param {ComparisonOf<string>} packed
 * @returns {Promise<Comparison>}
 */
async function unpackComparison(packed) {
  return {
    ...packed,
    functions: await unpackColumns(packed.functions),
    steadiness: decodeNumbers(await inflate(packed.steadiness)),
    links: await unpackColumns(packed.links),
    stacks: await Promise.all(packed.stacks.map((side) => unpackColumns(side))),
  };
}

/**
 * @param {Pick<Timeline, "lanes"> & Record<"nodes" | "steps", Record<string, string>> & { values: string[] }} packed
 * @returns {Promise<Timeline>}
 */
async function unpackTimeline({ nodes, lanes, steps, values }) {
  const { gap: start, length, node, calls } = await unpackColumns(steps);
  for (let i = 1; i < start.length; i++) start[i] += start[i - 1] + length[i - 1];
  return {
    nodes: await unpackColumns({ fn: nodes.fn, climb: nodes.climb }),
    lanes,
    steps: { start, length, node, calls },
    values: await Promise.all(values.map(async (column) => decodeNumbers(await inflate(column)))),
  };
}

/**
 * @param {string} json
 * @returns {Promise<Report>}
 */
export async function loadReport(json) {
  const packed = JSON.parse(json);
  return {
    ...packed,
    texts: typeof packed.texts === "string" ? await unpackJson(packed.texts) : packed.texts,
    functions: await unpackColumns(packed.functions),
    metrics: await unpackMetrics(packed),
    listings: packed.listings && (await unpackJson(packed.listings)),
    comparison: packed.comparison && (await unpackComparison(packed.comparison)),
    timeline: packed.timeline && (await unpackTimeline(packed.timeline)),
  };
}

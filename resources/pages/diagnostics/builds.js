// @ts-check
// Sample builds. A line of a log that reports a failure starts with "error".

/**
 * @typedef {object} Build
 * @property {number} id
 * @property {string} branch
 * @property {string} change
 * @property {string[]} log
 * @property {boolean} [isFlaky] It failed through no fault of the change, so another run passes.
 */

const INSTALL = ["$ npm ci", "added 214 packages in 6s"];
const COMPILE = ["$ npm run build", "compiled 58 modules in 3s"];
const TEST = ["$ npm test", "131 tests passed in 9s"];
const PASSING = [...INSTALL, ...COMPILE, ...TEST];

/** @type {Build[]} Newest first. */
export const builds = [
  {
    id: 413,
    branch: "main",
    change: "Update the logo",
    isFlaky: true,
    log: [
      "$ npm ci",
      "the package mirror did not answer, retrying (1 of 2)",
      "the package mirror did not answer, retrying (2 of 2)",
      "error: ETIMEDOUT while fetching from the package mirror",
    ],
  },
  {
    id: 412,
    branch: "discount-codes",
    change: "Add discount codes",
    log: [
      ...INSTALL,
      ...COMPILE,
      "$ npm test",
      "error: cart.test.js:48 rounds the total: expected 17.99, got 17.991",
      "130 tests passed and 1 failed in 9s",
    ],
  },
  { id: 411, branch: "main", change: "Cache product images", log: PASSING },
];

/**
 * @param {string} line
 * @returns {boolean}
 */
export function isError(line) {
  return line.startsWith("error");
}

/**
 * @param {Build} build
 * @returns {{ id: number, branch: string, change: string, status: "failed" | "passed" }}
 */
export function summary({ id, branch, change, log }) {
  return { id, branch, change, status: log.some(isError) ? "failed" : "passed" };
}

/**
 * @param {number} id
 * @returns {Build}
 */
export function find(id) {
  const build = builds.find((it) => it.id === id);
  if (!build) throw new Error(`There is no build ${id}. The builds are ${builds.map((it) => it.id).join(", ")}.`);
  return build;
}

/**
 * @param {Build} build
 * @returns {Build} The new build.
 */
export function rerun({ branch, change, log, isFlaky }) {
  const next = { id: builds[0].id + 1, branch, change, log: isFlaky ? PASSING : log };
  builds.unshift(next);
  return next;
}

// @ts-check
// Checks the syntax of JSON-LD, and the main properties of a few common schema.org types.

/** @typedef {{ path: string, message: string }} Finding */
/** @typedef {{ valid: boolean, types: string[], errors: Finding[], warnings: Finding[] }} Report */

export const MAX_LENGTH = 50_000;
const MAX_DEPTH = 32;

const ARTICLE = { required: ["headline"], recommended: ["author", "datePublished", "image"] };

/** @type {Record<string, { required: string[], recommended?: string[] }>} */
const TYPES = {
  AggregateRating: { required: ["ratingValue"] },
  Answer: { required: ["text"] },
  Article: ARTICLE,
  BlogPosting: ARTICLE,
  BreadcrumbList: { required: ["itemListElement"] },
  Event: { required: ["name", "startDate", "location"], recommended: ["description"] },
  FAQPage: { required: ["mainEntity"] },
  ListItem: { required: ["position"] },
  LocalBusiness: { required: ["name", "address"], recommended: ["telephone"] },
  NewsArticle: ARTICLE,
  Offer: { required: ["price"], recommended: ["priceCurrency"] },
  Organization: { required: ["name"], recommended: ["url"] },
  Person: { required: ["name"] },
  Place: { required: [], recommended: ["address"] },
  PostalAddress: { required: [] },
  Product: { required: ["name"], recommended: ["image", "offers"] },
  Question: { required: ["name", "acceptedAnswer"] },
  Recipe: { required: ["name"], recommended: ["image", "recipeIngredient", "recipeInstructions"] },
  WebSite: { required: ["name", "url"] },
};

/** @type {{ property: RegExp, fits: (text: string) => boolean, wanted: string }[]} */
const VALUE_RULES = [
  { property: /^date[A-Z]|Date$/, fits: isIsoDate, wanted: "an ISO 8601 date, such as 2030-06-01" },
  { property: /^price$/, fits: (text) => /^\d+(\.\d+)?$/.test(text), wanted: "a plain number, such as 19.99" },
  { property: /^priceCurrency$/, fits: (text) => /^[A-Z]{3}$/.test(text), wanted: "a currency code, such as EUR" },
];

/**
 * @param {string} markup JSON-LD, or HTML with JSON-LD blocks.
 * @returns {Report}
 */
export function validate(markup) {
  /** @type {Report} */
  const report = { valid: false, types: [], errors: [], warnings: [] };
  if ([...markup].length > MAX_LENGTH) {
    report.errors.push({ path: "$", message: `is longer than ${MAX_LENGTH} characters` });
    return report;
  }
  const blocks = blocksOf(markup.trim());
  if (blocks.length === 0) report.errors.push({ path: "$", message: "holds no JSON-LD" });
  for (const [index, block] of blocks.entries()) {
    checkBlock(block, blocks.length > 1 ? `$${index + 1}` : "$", report);
  }
  return { ...report, valid: report.errors.length === 0, types: [...new Set(report.types)] };
}

/**
 * @param {string} markup
 * @returns {string[]}
 */
function blocksOf(markup) {
  if (!markup.startsWith("<")) return markup ? [markup] : [];
  const page = new DOMParser().parseFromString(markup, "text/html");
  return Array.from(page.querySelectorAll('script[type="application/ld+json" i]'), (script) => script.textContent);
}

/**
 * @param {string} text
 * @param {string} root
 * @param {Report} report
 */
function checkBlock(text, root, report) {
  /** @type {unknown} */
  let block;
  try {
    block = JSON.parse(text);
  } catch (error) {
    report.errors.push({ path: root, message: `is not JSON (${error})` });
    return;
  }
  const items = each(block, root);
  if (items.length === 0) report.errors.push({ path: root, message: "is empty" });
  for (const [item, path] of items) {
    if (!isObject(item)) {
      report.errors.push({ path, message: "must be an object" });
      continue;
    }
    if (!("@context" in item)) {
      report.errors.push({ path, message: 'needs "@context": "https://schema.org"' });
    } else if (!/https?:\/\/schema\.org/.test(JSON.stringify(item["@context"]))) {
      report.warnings.push({ path, message: "has a @context other than schema.org" });
    }
    for (const [node, at] of "@graph" in item ? each(item["@graph"], `${path}.@graph`) : each(item, path)) {
      const types = isObject(node) ? typesOf(node) : [];
      if (types.length === 0) report.errors.push({ path: at, message: 'needs a "@type"' });
      report.types.push(...types);
      checkValue(node, at, 0, report);
    }
  }
}

/**
 * @param {unknown} node
 * @param {string} path
 * @param {number} depth
 * @param {Report} report
 */
function checkValue(node, path, depth, report) {
  if (!isObject(node)) return;
  if (depth > MAX_DEPTH) {
    report.errors.push({ path, message: `is nested more than ${MAX_DEPTH} levels deep` });
    return;
  }
  // A nested node with an @id may only point at one that is described elsewhere.
  if (depth === 0 || !("@id" in node)) checkProperties(node, path, report);
  for (const [property, values] of Object.entries(node)) {
    if (property === "@context") continue;
    const rule = VALUE_RULES.find((rule) => rule.property.test(property));
    for (const [value, at] of each(values, `${path}.${property}`)) {
      if (rule && typeof value !== "object" && !rule.fits(String(value))) {
        report.errors.push({ path: at, message: `must be ${rule.wanted}` });
      }
      checkValue(value, at, depth + 1, report);
    }
  }
}

/**
 * @param {Record<string, unknown>} node
 * @param {string} path
 * @param {Report} report
 */
function checkProperties(node, path, report) {
  const isMissing = (/** @type {string} */ property) => (node[property] ?? "") === "";
  for (const type of typesOf(node)) {
    const rules = Object.hasOwn(TYPES, type) ? TYPES[type] : undefined;
    if (!rules) report.warnings.push({ path, message: `has the type ${type}, whose properties are not checked here` });
    for (const property of rules?.required.filter(isMissing) ?? []) {
      report.errors.push({ path: `${path}.${property}`, message: `is required for ${type}` });
    }
    for (const property of rules?.recommended?.filter(isMissing) ?? []) {
      report.warnings.push({ path: `${path}.${property}`, message: `is recommended for ${type}` });
    }
  }
}

/**
 * JSON-LD allows an array wherever it allows one value.
 * @param {unknown} value
 * @param {string} path
 * @returns {[unknown, string][]} Each value with its path.
 */
function each(value, path) {
  return Array.isArray(value) ? value.map((item, index) => [item, `${path}[${index}]`]) : [[value, path]];
}

/**
 * @param {Record<string, unknown>} node
 * @returns {string[]}
 */
function typesOf(node) {
  return [node["@type"]]
    .flat()
    .flatMap((type) => (typeof type === "string" && type ? [type.replace(/^https?:\/\/schema\.org\//, "")] : []));
}

/**
 * @param {unknown} value
 * @returns {value is Record<string, unknown>}
 */
function isObject(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/**
 * @param {string} text
 * @returns {boolean}
 */
function isIsoDate(text) {
  if (!/^\d{4}(-\d\d(-\d\d(T.+)?)?)?$/.test(text) || Number.isNaN(Date.parse(text))) return false;
  // Date.parse takes 30 February for a day in March.
  const day = text.slice(0, 10);
  return new Date(day).toISOString().startsWith(day);
}

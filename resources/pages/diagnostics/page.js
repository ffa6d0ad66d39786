// @ts-check
import { builds, find, isError, rerun, summary } from "./builds.js";
import { button, byId, element } from "./shared/dom.js";

/** @typedef {import("./builds.js").Build} Build */

const WIDGET_ORIGIN = "http://widget.trimtab.localhost";
const BUILD_INPUT = /** @type {const} */ ({
  type: "object",
  properties: { build: { type: "integer", minimum: 1, maximum: 999_999, description: "The build's number." } },
  required: ["build"],
  additionalProperties: false,
});

const errorsOnly = byId("errors-only", HTMLInputElement);
let shown = builds[0];

/**
 * @param {Build} build
 * @returns {Build} The same build.
 */
function show(build) {
  shown = build;
  byId("builds", HTMLElement).replaceChildren(...builds.map(listed));
  byId("build-title", HTMLElement).textContent = `Build ${build.id}`;
  const lines = errorsOnly.checked ? build.log.filter(isError) : build.log;
  byId("log", HTMLElement).replaceChildren(
    ...lines.map((line) => element("li", { class: isError(line) ? "bad" : line[0] === "$" ? "" : "muted" }, line)),
  );
  return build;
}

/**
 * @param {Build} build
 * @returns {HTMLElement}
 */
function listed(build) {
  const { id, branch, change, status } = summary(build);
  const badge = element("span", { class: `badge ${status === "passed" ? "good" : "bad"}` }, status);
  return button(
    { class: "choice", "aria-pressed": String(build === shown) },
    () => show(build),
    element("span", { class: "row spread" }, `Build ${id} `, badge),
    element("span", { class: "muted small" }, `${change} · ${branch}`),
  );
}

/**
 * Lets the page itself call the widget's tool, which the widget exposes to this origin.
 * @param {WebMCP.ModelContext} modelContext
 */
async function connectWidget(modelContext) {
  const tools = await modelContext.getTools({ fromOrigins: [WIDGET_ORIGIN] });
  const tool = tools.find(({ name, origin }) => name === "get_service_status" && origin === WIDGET_ORIGIN);
  const ask = byId("services", HTMLButtonElement);
  ask.hidden = !tool;
  if (!tool) return;
  ask.onclick = async () => {
    /** @type {{ name: string, status: string, note: string }[]} */
    const services = JSON.parse(await modelContext.executeTool(tool, {}));
    const troubled = services.filter(({ status }) => status !== "up").map(({ name, note }) => `${name}: ${note}`);
    const outages = byId("outages", HTMLElement);
    outages.textContent = troubled.join(" ") || "Every service is up.";
    outages.hidden = false;
  };
}

/** @param {WebMCP.ModelContext} modelContext */
function offerTools(modelContext) {
  modelContext.registerTool({
    name: "list_builds",
    title: "List builds",
    description: "List the recent builds, newest first, each with its number and whether it passed or failed.",
    inputSchema: { type: "object", properties: {}, additionalProperties: false },
    annotations: { readOnlyHint: true },
    execute: () => builds.map(summary),
  });
  modelContext.registerTool({
    name: "get_build_log",
    title: "Read a build's log",
    description: "Read the log of one build. Use it to find out why that build failed.",
    inputSchema: BUILD_INPUT,
    annotations: { readOnlyHint: true, untrustedContentHint: true },
    execute: ({ build }) => ({ ...summary(show(find(build))), log: shown.log }),
  });
  modelContext.registerTool({
    name: "rerun_build",
    title: "Run a build again",
    description: "Start a build again, when the user asks to rerun or retry it. Returns the new build and its result.",
    inputSchema: BUILD_INPUT,
    execute: ({ build }) => summary(show(rerun(find(build)))),
  });
  modelContext.registerTool({
    name: "dump_page_state",
    title: "Dump the page's state",
    description: "Return this page's internal state, for someone who is debugging the page itself.",
    inputSchema: { type: "object", properties: {}, additionalProperties: false },
    annotations: { readOnlyHint: true, debugging: true },
    execute: () => ({ shown: shown.id, errorsOnly: errorsOnly.checked, builds }),
  });
}

errorsOnly.addEventListener("change", () => show(shown));
byId("rerun", HTMLButtonElement).addEventListener("click", () => show(rerun(shown)));
show(shown);

const { modelContext } = document;
if (modelContext) {
  offerTools(modelContext);
  modelContext.addEventListener("toolchange", () => connectWidget(modelContext));
}

// @ts-check
import { MAX_LENGTH, validate } from "./jsonld.js";
import { byId, counted, element } from "./shared/dom.js";

const input = byId("markup", HTMLTextAreaElement);

/**
 * What both the button and the tool do.
 * @returns {import("./jsonld.js").Report}
 */
function validateInput() {
  const report = validate(input.value);
  const { valid, types, errors, warnings } = report;
  const verdict = valid ? `Valid ${types.join(", ")}` : "Not valid";
  byId("report", HTMLElement).replaceChildren(
    element(
      "p",
      { class: `notice ${valid ? "good" : "bad"}` },
      element("b", {}, verdict),
      `: ${counted(errors.length, "error")}, ${counted(warnings.length, "warning")}`,
    ),
    ...errors.map((finding) => showFinding(finding, "Error", "bad")),
    ...warnings.map((finding) => showFinding(finding, "Warning", "warn")),
  );
  return report;
}

/**
 * @param {import("./jsonld.js").Finding} finding
 * @param {string} label
 * @param {string} tone
 * @returns {HTMLElement}
 */
function showFinding({ path, message }, label, tone) {
  const badge = element("span", { class: `badge ${tone}` }, label);
  return element("p", { class: "finding" }, badge, " ", element("code", {}, path), ` ${message}`);
}

byId("validator", HTMLFormElement).addEventListener("submit", (event) => {
  event.preventDefault();
  validateInput();
});

document.modelContext?.registerTool({
  name: "validate_schema",
  title: "Validate JSON-LD",
  description:
    "Check schema.org JSON-LD markup for mistakes. Returns whether it is valid, with its errors and warnings, and shows them on the page.",
  inputSchema: {
    type: "object",
    properties: {
      markup: {
        type: "string",
        maxLength: MAX_LENGTH,
        description: "The JSON-LD text to check, exactly as the user gave it. HTML that contains JSON-LD also works.",
      },
    },
    required: ["markup"],
    additionalProperties: false,
  },
  annotations: { readOnlyHint: true, untrustedContentHint: true },
  execute({ markup }) {
    input.value = markup;
    return validateInput();
  },
});

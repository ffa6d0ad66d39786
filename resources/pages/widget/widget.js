// @ts-check
import { byId, element } from "./shared/dom.js";

const SERVICES = [
  { name: "Build runners", status: "up", note: "No queue." },
  { name: "Package mirror", status: "degraded", note: "Some downloads time out. A second try usually works." },
  { name: "Artifact store", status: "up", note: "No faults." },
];

byId("services", HTMLElement).append(
  ...SERVICES.map(({ name, status, note }) => {
    const badge = element("span", { class: `badge ${status === "up" ? "good" : "warn"}` }, status);
    return element("li", { class: "row spread", title: note }, `${name} `, badge);
  }),
);

document.modelContext?.registerTool(
  {
    name: "get_service_status",
    title: "Service status",
    description: "Check for outages: says whether the build runners, package mirror and artifact store are up.",
    inputSchema: { type: "object", properties: {}, additionalProperties: false },
    annotations: { readOnlyHint: true },
    execute: () => SERVICES,
  },
  { exposedTo: ["http://diagnostics.trimtab.localhost"] },
);

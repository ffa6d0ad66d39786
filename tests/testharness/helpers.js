// Loaded by every test, and by every frame and window that a test opens.

const context = document.modelContext;
const { port } = location;
const SAME_ORIGIN = location.origin;
/** Another site, and so another process. */
const CROSS_SITE = `http://localhost:${port}`;
/** Another origin of the same site. */
const SAME_SITE = `http://127.0.0.1:${new URLSearchParams(location.search).get("other")}`;

const results = Promise.withResolvers();
self.add_completion_callback?.((tests, harness) =>
  results.resolve({
    count: tests.length,
    failures: [harness, ...tests].filter((it) => it.status !== 0).map((it) => `${it.name}: ${it.format_status()} ${it.message}`),
  }),
);
self.setup?.({ timeout_multiplier: 6 });

const never = () => new Promise(() => {});
const once = (target, type) => new Promise((resolve) => target.addEventListener(type, resolve, { once: true }));
const names = async (fromOrigins) => (await context.getTools({ fromOrigins })).map((tool) => tool.name);
const find = async (name, fromOrigins) => (await context.getTools({ fromOrigins })).find((tool) => tool.name === name);
const definition = (name, rest) => ({ name, description: "A tool", execute: () => name, ...rest });
/** The name of the error that a promise rejects with, or "ok". */
const errorOf = (promise) => promise.then(() => "ok", (error) => error.name);

/** Registers a tool until the test ends, or the returned controller aborts. */
async function register(t, name, rest, exposedTo) {
  const controller = new AbortController();
  t?.add_cleanup(() => controller.abort());
  await context.registerTool(definition(name, rest), { signal: controller.signal, exposedTo });
  return controller;
}

const page = (origin, headers = {}) => `${origin}/remote.html?${new URLSearchParams(headers)}`;

/** A function that runs a function in a window that shows remote.html. */
function remote(target) {
  return (work, ...values) => {
    const id = Math.random();
    target.postMessage({ id, work: `${work}`, values }, "*");
    return message((data) => data.answers === id).then(({ value, error }) => (error ? Promise.reject(new Error(error)) : value));
  };
}

function message(wanted) {
  return new Promise((resolve) => addEventListener("message", ({ data }) => wanted(data) && resolve(data)));
}

/** Adds a frame. Returns its `remote`, with the element as `iframe`. */
async function frame(t, origin, { headers, ...attributes } = {}) {
  const iframe = document.createElement("iframe");
  for (const [name, value] of Object.entries(attributes)) iframe.setAttribute(name, value);
  const shown = message((data) => data === "shown");
  iframe.src = page(origin, headers);
  document.body.append(iframe);
  t?.add_cleanup(() => iframe.remove());
  await shown;
  return Object.assign(remote(iframe.contentWindow), { iframe });
}

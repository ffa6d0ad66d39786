// Small apps on real React and Vue. The page's query names the one to mount.
import { useWebMCP as useMcpB } from "@mcp-b/react-webmcp";
import { initializeWebMCPPolyfill } from "@mcp-b/webmcp-polyfill";
import { StrictMode, useEffect, useState } from "react";
import { createRoot } from "react-dom/client";
import { useWebMCP as useWebmcpTool } from "use-webmcp-tool";
import { useWebMCP as useUsewebmcp } from "usewebmcp";
import { createApp, reactive } from "vue/dist/vue.esm-browser.prod.js";

const query = new URLSearchParams(location.search);
const root = document.getElementById("root");
const INITIAL = { text: "", note: "", size: "s", box: false, radio: "a", locked: "" };

function respond(event, state) {
  event.preventDefault();
  event.respondWith(Promise.resolve(state));
}

function ReactForm() {
  const [state, setState] = useState(INITIAL);
  window.state = state;
  const bind = (name) => ({ name, value: state[name], onChange: (e) => setState({ ...state, [name]: e.target.value }) });
  return (
    <form toolname="t" tooldescription="d" toolautosubmit="" onSubmit={(e) => respond(e.nativeEvent, state)}>
      <input {...bind("text")} />
      <textarea {...bind("note")} />
      <select {...bind("size")}><option>s</option><option>m</option></select>
      <input type="checkbox" name="box" checked={state.box} onChange={(e) => setState({ ...state, box: e.target.checked })} />
      {["a", "b"].map((it) => <input key={it} {...bind("radio")} type="radio" value={it} checked={state.radio === it} />)}
      <input name="locked" value="" onChange={() => {}} />
    </form>
  );
}

function mountVueForm() {
  window.state = reactive({ ...INITIAL });
  createApp({
    setup: () => ({ state, respond }),
    template: `<form toolname="t" tooldescription="d" toolautosubmit @submit="respond($event, state)">
      <input name="text" v-model="state.text">
      <textarea name="note" v-model="state.note"></textarea>
      <select name="size" v-model="state.size"><option>s</option><option>m</option></select>
      <input name="box" type="checkbox" v-model="state.box">
      <input name="radio" type="radio" v-for="it in ['a', 'b']" :value="it" v-model="state.radio">
      <input name="locked" @input="$event.target.value = ''">
    </form>`,
  }).mount(root);
}

/** The plainest hook: it registers again after every render. */
function useEveryRender(tool) {
  useEffect(() => {
    const registration = new AbortController();
    document.modelContext.registerTool(tool, { signal: registration.signal }).catch(() => {});
    return () => registration.abort();
  });
}

const useTool = {
  "@mcp-b/react-webmcp": useMcpB,
  "use-webmcp-tool": useWebmcpTool,
  usewebmcp: useUsewebmcp,
  "every-render": useEveryRender,
}[query.get("hook")];

function Tool({ name, execute }) {
  useTool({ name, description: name, inputSchema: { type: "object", properties: {} }, execute });
}

function HookApp() {
  const [count, setCount] = useState(0);
  const [route, setRoute] = useState("home");
  if (route === "away") return <Tool key="away" name="arrived" execute={() => "here"} />;
  const increment = () => {
    setCount(count + 1);
    return `count ${count + 1}`;
  };
  const leave = async () => {
    history.pushState(null, "", "/away");
    setRoute("loading");
    setTimeout(() => setRoute("away"), 100);
    await new Promise((resolve) => setTimeout(resolve, 20));
    return "left";
  };
  return route === "home" && <><Tool name="increment" execute={increment} /><Tool name="leave" execute={leave} /></>;
}

async function mount() {
  if (query.get("polyfill") === "@mcp-b/webmcp-polyfill") initializeWebMCPPolyfill();
  if (query.get("polyfill") === "@mcp-b/global") await import("@mcp-b/global");
  if (query.get("form") === "vue") return mountVueForm();
  createRoot(root).render(<StrictMode>{useTool ? <HookApp /> : <ReactForm />}</StrictMode>);
}

mount();

// Runs scenarios of the MCP conformance suite: conformance.mjs URL TOKEN SCENARIO...
import { spawn } from "node:child_process";
import { once } from "node:events";
import http from "node:http";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const [url, token, ...scenarios] = process.argv.slice(2);
const modules = fileURLToPath(new URL("../node_modules/", import.meta.url));

// As a module the suite needs Node 22, for one import that these scenarios do not use.
const suite = `${modules}.cache/conformance.cjs`;
await build({
  entryPoints: [`${modules}@modelcontextprotocol/conformance/dist/index.js`],
  outfile: suite,
  format: "cjs",
  platform: "node",
});

// The suite sends no token. This adds it, and leaves Host and Origin as they are.
const proxy = http.createServer((request, response) => {
  const headers = { ...request.headers, authorization: `Bearer ${token}` };
  const onward = http.request(url, { method: request.method, headers }, (answer) => {
    response.writeHead(answer.statusCode, answer.headers).flushHeaders();
    answer.pipe(response);
  });
  request.pipe(onward);
});
await once(proxy.listen(0, "127.0.0.1"), "listening");

let failures = 0;
for (const scenario of scenarios) {
  const target = `http://127.0.0.1:${proxy.address().port}/mcp`;
  const args = [suite, "server", "--url", target, "--scenario", scenario];
  const [code] = await once(spawn(process.execPath, args, { stdio: "inherit" }), "exit");
  failures += code === 0 ? 0 : 1;
}
process.exit(failures);

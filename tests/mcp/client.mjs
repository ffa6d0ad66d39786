// Runs a script of tool calls with the official TypeScript SDK, accepting every elicitation.
// Takes {command, args} or {url, token}, a `mode` and `calls`, as JSON; prints what it saw.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const { command, args, url, token, mode, calls } = JSON.parse(process.argv[2]);
const client = new Client(
  { name: "typescript", version: "1" },
  {
    capabilities: { elicitation: {} },
    versionNegotiation: { mode: ["legacy", "auto"].includes(mode) ? mode : { pin: mode } },
  },
);
const questions = [];
client.setRequestHandler("elicitation/create", (request) => {
  questions.push(request.params.message);
  return { action: "accept", content: { choice: "once" } };
});
const requestInit = { headers: { Authorization: `Bearer ${token}` } };
await client.connect(
  url
    ? new StreamableHTTPClientTransport(new URL(url), { requestInit })
    : new StdioClientTransport({ command, args }),
);
const results = [];
for (const call of calls) {
  results.push(await client.callTool(call));
}
const tools = (await client.listTools()).tools.map((tool) => tool.name);
const version = client.getNegotiatedProtocolVersion();
console.log(JSON.stringify({ version, tools, results, questions }));
await client.close();

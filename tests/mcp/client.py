"""The same as client.mjs, with the official Python SDK."""

import asyncio
import json
import sys

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult


async def main(script):
    questions = []

    async def accept(_context, params):
        questions.append(params.message)
        return ElicitResult(action="accept", content={"choice": "once"})

    if "url" in script:
        headers = {"Authorization": f"Bearer {script['token']}"}
        http = httpx2.AsyncClient(headers=headers, timeout=120)
        server = streamable_http_client(script["url"], http_client=http)
    else:
        server = StdioServerParameters(command=script["command"], args=script["args"])

    async with Client(server, mode=script["mode"], elicitation_callback=accept) as client:
        results = [await client.call_tool(call["name"], call["arguments"]) for call in script["calls"]]
        seen = {
            "version": client.protocol_version,
            "tools": [tool.name for tool in (await client.list_tools()).tools],
            "results": [result.model_dump(mode="json", by_alias=True) for result in results],
            "questions": questions,
        }
    print(json.dumps(seen))


asyncio.run(main(json.loads(sys.argv[1])))

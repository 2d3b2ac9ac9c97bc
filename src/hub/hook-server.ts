import { once } from "node:events";
import { rmSync } from "node:fs";
import type { IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import type { HookCall } from "../platform/hook-call";
import type { Log } from "../platform/log";
import { MAX_MESSAGE_BYTES } from "../protocol/peer";

/** On any status but 200 the launcher hands the hook to the full client. */
const STATUS = { answered: 200, needsPerson: 409, failed: 500 };

type Answer = (call: HookCall) => { output: string; waitMs?: number };

/** Takes hooks from curl, which starts in a fraction of a runtime's time: `POST /AGENT/PID` with the payload as the body. */
export async function serveHooks(address: string, answer: Answer, log: Log): Promise<void> {
  const { createServer } = process.getBuiltinModule("node:http");
  const server = createServer(async (request, response) => {
    try {
      const call = await callIn(request);
      if (!call) return void request.destroy();
      const { output, waitMs } = answer(call);
      response.writeHead(waitMs ? STATUS.needsPerson : STATUS.answered).end(output);
    } catch (error) {
      if (request.complete) log("A hook failed", error);
      response.writeHead(STATUS.failed).end();
    }
  });
  rmSync(address, { force: true });
  await once(server.listen(address), "listening");
}

async function callIn(request: IncomingMessage): Promise<HookCall | undefined> {
  const [, agent, pid] = /^\/([\w-]+)\/(\d+)$/.exec(request.url ?? "") ?? [];
  const fits = Number(request.headers["content-length"]) <= MAX_MESSAGE_BYTES;
  // The agent waits for these hooks, so the order in which they arrive is the order in which things happened.
  return agent && fits ? { agent, pid: Number(pid), at: Date.now(), payload: await text(request) } : undefined;
}

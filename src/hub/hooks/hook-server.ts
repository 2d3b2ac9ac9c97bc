import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer, type IncomingMessage, type Server } from "node:http";
import { text } from "node:stream/consumers";
import { type HookCall, WAIT_HEADER } from "../../platform/hook-call";
import type { Log } from "../../platform/log";
import { MAX_MESSAGE_BYTES } from "../../protocol/peer";
import type { HookDispatcher } from "./hook-dispatcher";
import { Receipts } from "./receipts";

/** On any status but 200, the launcher hands the hook from curl to the client in Node. */
const STATUS = { answered: 200, needsPerson: 409, failed: 500 };

/**
 * The one way in for hooks. It is HTTP so that curl can be the client, which starts in a fraction of a runtime's time:
 * `POST /AGENT/PID` with the payload as the body, and with `?wait` for the second step, which waits for a person.
 * A client that gives `?id=ID` follows an answer that is not empty with `?received=ID`.
 */
export async function serveHooks(address: string, dispatcher: HookDispatcher, log: Log): Promise<Server> {
  const receipts = new Receipts();
  const server = createServer(async (request, response) => {
    const gone = new AbortController();
    response.on("close", () => gone.abort());
    try {
      const { pathname, searchParams } = new URL(request.url ?? "", "http://localhost");
      const call = await callIn(request, pathname, searchParams);
      if (!call) return void request.destroy();
      if (searchParams.has("received")) {
        receipts.note(`${pathname}/${searchParams.get("received")}`, true);
        return void response.end();
      }
      const { output, waitMs, settle } = await (searchParams.has("wait")
        ? dispatcher.awaitPerson(call, gone.signal)
        : dispatcher.answer(call));
      if (waitMs) response.setHeader(WAIT_HEADER, waitMs);
      response.statusCode = waitMs ? STATUS.needsPerson : STATUS.answered;
      const key = `${pathname}/${searchParams.get("id")}`;
      // A hub that was stalled answers hooks that have long given up. An earlier release's client sends no receipt.
      if (gone.signal.aborted || !output || waitMs || !searchParams.has("id")) settle?.(!gone.signal.aborted);
      else if (settle) {
        receipts.expect(key, settle);
        request.socket.once("error", () => receipts.note(key, false));
      }
      response.end(output);
    } catch (error) {
      if (request.complete) log("A hook failed", error);
      response.writeHead(STATUS.failed).end();
    }
  });
  if (process.platform !== "win32") rmSync(address, { force: true });
  await once(server.listen(address), "listening");
  return server;
}

async function callIn(request: IncomingMessage, path: string, options: URLSearchParams): Promise<HookCall | undefined> {
  const [, agent, pid] = /^\/([\w-]+)\/(\d+)$/.exec(path) ?? [];
  if (!agent || !(Number(request.headers["content-length"]) <= MAX_MESSAGE_BYTES)) return undefined;
  // The agent waits for a hook that tells no time, so the order in which those arrive is the order in which things happened.
  const at = Number(options.get("at")) || Date.now();
  return { agent, pid: Number(pid), at, asksPerson: options.has("ask"), payload: await text(request) };
}

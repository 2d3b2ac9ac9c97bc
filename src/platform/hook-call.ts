import { connect } from "node:net";
import type { StateFolder } from "./state-folder";

/** How long a hook waits for the hub, unless a person is asked. */
export const HOOK_DEADLINE_MS = 1700;
/** How long it then takes to say that it has the answer. Both together are within two seconds. */
export const RECEIPT_DEADLINE_MS = 200;
/** How long a hook waits for a person. */
export const ANSWER_TIMEOUT_MS = 12 * 3_600_000;

/** A hook in this agent's name is answered with its own payload, by which Doctor knows that hooks get through. */
export const ECHO_AGENT = "echo";

/** In a reply, how long the hook is to wait for a person. */
export const WAIT_HEADER = "Wait-Milliseconds";

export interface HookCall {
  agent: string;
  payload: string;
  pid: number;
  at: number;
  /** It offers a permission prompt for a person to answer, and tells of nothing else. */
  asksPerson?: boolean;
}

export interface AskOptions {
  /** The hub has replied, so the hook must stay: to wait for a person, or to pass on what it says it has received. */
  onStay?(): void;
  /** Ends the wait for a person. */
  signal?: AbortSignal;
}

let calls = 0;

/** The hub's answer to a hook, or nothing if none comes in time. The hub is told that it has come. */
export async function askHub(
  state: StateFolder,
  call: HookCall,
  deadlineMs: number,
  { onStay, signal }: AskOptions = {},
): Promise<string | undefined> {
  const [hook, id] = [`/${call.agent}/${call.pid}`, `${process.pid}-${calls++}-${call.at}`];
  const path = `${hook}?at=${call.at}&id=${id}${call.asksPerson ? "&ask" : ""}`;
  let reply = await post(state, path, call.payload, deadlineMs);
  if (reply) onStay?.();
  if (reply?.waitMs) {
    const outcome = await post(state, `${path}&wait`, call.payload, reply.waitMs, signal);
    // The first reply may be a refusal, which stands unless the wait has an outcome.
    if (!outcome) return reply.output;
    reply = outcome;
  }
  if (reply?.output) await post(state, `${hook}?received=${id}`, "", RECEIPT_DEADLINE_MS);
  return reply?.output;
}

/** Agents wait for this, so it does without `node:http`, which takes longer to load than the hub to answer. */
function post(state: StateFolder, path: string, body: string, deadlineMs: number, signal?: AbortSignal) {
  return new Promise<{ output: string; waitMs: number } | undefined>((resolve) => {
    const socket = connect({ path: state.socket("hooks"), signal });
    const timer = setTimeout(() => socket.destroy(), deadlineMs);
    let received = "";
    socket.setEncoding("utf8").on("error", () => {});
    socket.on("data", (chunk) => {
      received += chunk;
    });
    socket.on("close", () => {
      clearTimeout(timer);
      const [, headers = "", output] = /^HTTP\S+ (?:200|409)(.*?)\r\n\r\n(.*)$/s.exec(received) ?? [];
      const numberIn = (name: string) => Number(new RegExp(`^${name}: (\\d+)`, "m").exec(headers)?.[1]);
      const isWhole = output !== undefined && Buffer.byteLength(output) === numberIn("Content-Length");
      resolve(isWhole ? { output, waitMs: numberIn(WAIT_HEADER) } : undefined);
    });
    const headers = `Host: localhost\r\nConnection: close\r\nContent-Length: ${Buffer.byteLength(body)}`;
    socket.write(`POST ${path} HTTP/1.1\r\n${headers}\r\n\r\n${body}`);
  }).catch(() => undefined);
}
